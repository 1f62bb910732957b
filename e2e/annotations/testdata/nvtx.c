// Pushes NVTX ranges in the way that the argument names, and prints what each call returns.
#include <nvToolsExt.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <wchar.h>

#define SHOW(call) printf("%d\n", call)

static void offload(void) {
  int value = 0;
#pragma omp target map(tofrom : value)
  value++;
}

static nvtxEventAttributes_t event(int type, nvtxMessageValue_t message) {
  return (nvtxEventAttributes_t){.version = NVTX_VERSION,
                                 .size = NVTX_EVENT_ATTRIB_STRUCT_SIZE,
                                 .messageType = type,
                                 .message = message};
}

static void push_in(nvtxDomainHandle_t domain, const char *name) {
  nvtxEventAttributes_t e = event(NVTX_MESSAGE_TYPE_ASCII, (nvtxMessageValue_t){.ascii = name});
  SHOW(nvtxDomainRangePushEx(domain, &e));
}

static void *on_a_thread(void *unused) {
  SHOW(nvtxRangePop()); // the main thread's range must stay open
  SHOW(nvtxRangePushA("thread"));
  offload();
  SHOW(nvtxRangePop());
  return unused;
}

static void forms(void) {
  SHOW(nvtxRangePushA("solve"));
  pthread_t thread;
  pthread_create(&thread, NULL, on_a_thread, NULL);
  pthread_join(thread, NULL);

  SHOW(nvtxRangePushW(L"wide é€\U0001f600"));
  offload();
  SHOW(nvtxRangePop());

  nvtxDomainHandle_t library = nvtxDomainCreateA("library");
  char reused[] = "registered";
  nvtxEventAttributes_t events[] = {
      event(NVTX_MESSAGE_TYPE_ASCII, (nvtxMessageValue_t){.ascii = "narrow event"}),
      event(NVTX_MESSAGE_TYPE_UNICODE, (nvtxMessageValue_t){.unicode = L"wide event"}),
      event(NVTX_MESSAGE_TYPE_REGISTERED,
            (nvtxMessageValue_t){.registered = nvtxDomainRegisterStringA(NULL, reused)}),
      event(NVTX_MESSAGE_TYPE_REGISTERED,
            (nvtxMessageValue_t){.registered = nvtxDomainRegisterStringW(NULL, L"registered é")}),
      event(NVTX_MESSAGE_UNKNOWN, (nvtxMessageValue_t){0}),
  };
  strcpy(reused, "changed");
  for (size_t i = 0; i < sizeof events / sizeof *events; i++) {
    SHOW(nvtxRangePushEx(&events[i]));
    SHOW(nvtxRangePop());
  }

  SHOW(nvtxDomainRangePop(library)); // it has no range yet, so "solve" must stay open
  push_in(library, "halo");
  offload();
  SHOW(nvtxDomainRangePop(nvtxDomainCreateW(L"library")));
  offload();
  SHOW(nvtxRangePop());
  offload();
}

static void overlap(void) {
  nvtxDomainHandle_t io = nvtxDomainCreateA("io");
  SHOW(nvtxRangePushA("compute"));
  push_in(io, "write");
  offload();
  SHOW(nvtxRangePop());
  offload();
  SHOW(nvtxDomainRangePop(io));
  offload();
}

static void extremes(void) {
  wchar_t long_name[1000] = {0};
  wmemset(long_name, L'€', 999);
  nvtxRangePushW(long_name);
  nvtxRangePushA(NULL);
  for (int i = 0; i < 300; i++) {
    nvtxRangePushA("deep");
  }
  for (int i = 0; i < 301; i++) {
    nvtxRangePop();
  }
  offload();
  nvtxRangePop();
}

int main(int argc, char **argv) {
  const char *what = argc > 1 ? argv[1] : "forms";
  if (strcmp(what, "overlap") == 0) {
    overlap();
  } else if (strcmp(what, "extremes") == 0) {
    extremes();
  } else {
    forms();
  }
}
