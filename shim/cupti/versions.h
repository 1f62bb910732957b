// The releases of CUPTI whose records are known, and the structs through which they are read.
//
// CUPTI always writes the newest struct of its own release. So far each has only added members to
// the last, and the compiler confirms that here for every one that the headers declare.
#ifndef OMPTEL_CUPTI_VERSIONS_H
#define OMPTEL_CUPTI_VERSIONS_H

#include <cupti_activity.h>
#include <cupti_version.h>
#include <stdbool.h>
#include <stddef.h>

typedef CUpti_ActivityKernel9 cupti_kernel;
typedef CUpti_ActivityMemcpy5 cupti_copy;
typedef CUpti_ActivityMemcpyPtoP4 cupti_peer_copy;
typedef CUpti_ActivityMemset4 cupti_memset;

#define SAME_MEMBER(a, b, member)                                                                  \
  (offsetof(a, member) == offsetof(b, member) &&                                                   \
   sizeof(((a *)0)->member) == sizeof(((b *)0)->member))
#define SAME_WORK(a, b)                                                                            \
  (SAME_MEMBER(a, b, start) && SAME_MEMBER(a, b, end) && SAME_MEMBER(a, b, deviceId) &&            \
   SAME_MEMBER(a, b, streamId) && SAME_MEMBER(a, b, correlationId))
#define READS_AS_KERNEL(a)                                                                         \
  _Static_assert(                                                                                  \
      SAME_WORK(a, cupti_kernel) && SAME_MEMBER(a, cupti_kernel, name) &&                          \
          SAME_MEMBER(a, cupti_kernel, registersPerThread) &&                                      \
          SAME_MEMBER(a, cupti_kernel, gridX) && SAME_MEMBER(a, cupti_kernel, gridY) &&            \
          SAME_MEMBER(a, cupti_kernel, gridZ) && SAME_MEMBER(a, cupti_kernel, blockX) &&           \
          SAME_MEMBER(a, cupti_kernel, blockY) && SAME_MEMBER(a, cupti_kernel, blockZ) &&          \
          SAME_MEMBER(a, cupti_kernel, staticSharedMemory) &&                                      \
          SAME_MEMBER(a, cupti_kernel, dynamicSharedMemory),                                       \
      #a " has moved a member")
#define READS_AS_COPY(a)                                                                           \
  _Static_assert(SAME_WORK(a, cupti_copy) && SAME_MEMBER(a, cupti_copy, bytes) &&                  \
                     SAME_MEMBER(a, cupti_copy, copyKind) &&                                       \
                     SAME_MEMBER(a, cupti_copy, srcKind) && SAME_MEMBER(a, cupti_copy, dstKind),   \
                 #a " has moved a member")

enum {
  FIRST_OF_CUDA_12 = 18, // which CUDA 11.8 reports too, with the same members in its records
  FIRST_OF_CUDA_12_9 = 27,
  LAST_OF_CUDA_12 = 28,
  FIRST_OF_CUDA_13 = 130000,
};

#if CUPTI_API_VERSION >= 26
READS_AS_COPY(CUpti_ActivityMemcpy6);
#endif
#if CUPTI_API_VERSION >= 130000
READS_AS_KERNEL(CUpti_ActivityKernel10);
#endif
#if CUPTI_API_VERSION >= 130200
READS_AS_KERNEL(CUpti_ActivityKernel11);
#endif
#if CUPTI_API_VERSION >= 130300
READS_AS_KERNEL(CUpti_ActivityKernel12);
#endif

// The tests confirm the releases up to 13.2 for every build. A later one takes its own headers.
#if CUPTI_API_VERSION >= 130400
READS_AS_KERNEL(CUpti_ActivityKernel13);
READS_AS_COPY(CUpti_ActivityMemcpy7);
enum { LAST_MINOR_OF_CUDA_13 = 4 };
#elif CUPTI_API_VERSION >= 130300
enum { LAST_MINOR_OF_CUDA_13 = 3 };
#else
enum { LAST_MINOR_OF_CUDA_13 = 2 };
#endif

static inline bool takes_null_buffer(uint32_t version) { return version >= FIRST_OF_CUDA_12_9; }

static inline bool layouts_are_known(uint32_t version) {
  return (version >= FIRST_OF_CUDA_12 && version <= LAST_OF_CUDA_12) ||
         (version >= FIRST_OF_CUDA_13 &&
          (version - FIRST_OF_CUDA_13) / 100 <= LAST_MINOR_OF_CUDA_13);
}

#endif
