// A user's own NVTX tool, which prints the ranges.
#include <nvToolsExt.h>
#include <stdio.h>

static int push(const char *name) {
  printf("their tool saw %s\n", name);
  return 0;
}

int InitializeInjectionNvtx2(NvtxGetExportTableFunc_t get_export) {
  const NvtxExportTableCallbacks *callbacks = get_export(NVTX_ETID_CALLBACKS);
  NvtxFunctionTable table;
  callbacks->GetModuleFunctionTable(NVTX_CB_MODULE_CORE, &table, NULL);
  *table[NVTX_CBID_CORE_RangePushA] = (NvtxFunctionPointer)push;
  return 1;
}
