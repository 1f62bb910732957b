repo:
  namespace: omptel
  api: v2.0
