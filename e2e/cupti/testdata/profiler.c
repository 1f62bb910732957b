// A library that profiles with CUPTI, in the order of PyTorch's profiler. It prints what it got.
#include <cupti.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static _Alignas(8) uint8_t buffers[16][1 << 14];
static _Atomic int lent, kernels, on_the_wall_clock, other_records, foreign_buffers;

static void lend(uint8_t **buffer, size_t *bytes, size_t *max_records) {
  *buffer = buffers[lent++], *bytes = sizeof *buffers, *max_records = 0;
}

static void take(CUcontext context, uint32_t stream, uint8_t *buffer, size_t bytes, size_t used) {
  foreign_buffers += (uintptr_t)buffer - (uintptr_t)buffers >= sizeof buffers;
  for (CUpti_Activity *record = NULL;
       cuptiActivityGetNextRecord(buffer, used, &record) == CUPTI_SUCCESS;) {
    if (record->kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) {
      kernels++;
      on_the_wall_clock +=
          labs(time(NULL) - (long)(((CUpti_ActivityKernel9 *)record)->start / 1000000000)) < 1000;
    } else {
      other_records++;
    }
  }
}

static void ignore(void *data, CUpti_CallbackDomain domain, CUpti_CallbackId id, const void *info) {
}

void profiler_start(void) {
  CUpti_SubscriberHandle subscriber;
  if (getenv("SUBSCRIBE") != NULL && cuptiSubscribe(&subscriber, ignore, NULL) != CUPTI_SUCCESS) {
    puts("CUPTI is taken");
    return;
  }
  cuptiActivityRegisterCallbacks(lend, take);
  cuptiActivityEnable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL);
}

void profiler_stop(void) {
  cuptiActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
  printf("%d kernels, %d on the wall clock, %d other records, %d foreign buffers\n", kernels,
         on_the_wall_clock, other_records, foreign_buffers);
}
