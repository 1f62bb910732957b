// Another OMPT tool, which asks for no callback.
static int initialize(void) { return 1; }
static void finalize(void) {}

void *ompt_start_tool(unsigned version, const char *runtime) {
  static void *tool[3] = {initialize, finalize};
  return tool;
}
