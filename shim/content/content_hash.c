#ifndef __clang__ // which unrolls by itself
#pragma GCC optimize("unroll-loops")
#endif

#include "content_hash.h"

#include <errno.h>
#include <stdbool.h>
#include <sys/uio.h>
#include <unistd.h>

#define XXH_INLINE_ALL
#define XXH_PREFETCH_DIST 1024
#ifdef __x86_64__ // NEON needs no such choice
#include <immintrin.h>
#define XXH_X86DISPATCH
#define XXH_DISPATCH_AVX2 1
#define XXH_TARGET_AVX2 __attribute__((target("avx2")))
#endif
#ifdef __clang_analyzer__ // keeps the linter out of code that is not ours
#undef XXH_INLINE_ALL
#undef XXH_X86DISPATCH
#endif
#include "../third_party/xxhash/xxhash.h"

// The probes of one system call lie on the thread's stack, which may be small.
enum { SMALLEST_PAGE = 4096, PROBES = 64, STRETCH_BYTES = PROBES * 2 * SMALLEST_PAGE };

#ifdef XXH_X86DISPATCH
XXH_TARGET_AVX2 static uint64_t hash_with_avx2(const void *start, size_t bytes) {
  return XXH3_hashLong_64b_internal(start, bytes, XXH3_kSecret, sizeof XXH3_kSecret,
                                    XXH3_accumulate_512_avx2, XXH3_scrambleAcc_avx2);
}
#endif

static uint64_t hash_of(const void *start, size_t bytes) {
#ifdef XXH_X86DISPATCH
  if (bytes > XXH3_MIDSIZE_MAX && __builtin_cpu_supports("avx2")) {
    return hash_with_avx2(start, bytes);
  }
#endif
  return XXH3_64bits(start, bytes);
}

// Has the kernel read a little of each page, so that a bad one is an error and no signal. Two bytes
// across a boundary test two pages. The range has at most STRETCH_BYTES.
static bool is_readable(pid_t self, uintptr_t start, uintptr_t end) {
  struct iovec probes[PROBES + 1];
  char copied[2 * (PROBES + 1)];
  size_t count = 0;
  size_t bytes = 0;
  for (uintptr_t page = start & -(uintptr_t)SMALLEST_PAGE; page < end;
       page += 2UL * SMALLEST_PAGE) {
    uintptr_t next = page + SMALLEST_PAGE;
    probes[count] =
        next < end ? (struct iovec){(void *)(next - 1), 2} : (struct iovec){(void *)(end - 1), 1};
    __builtin_prefetch((void *)(next - 1)); // never faults; the kernel would wait for each in turn
    __builtin_prefetch((void *)next);
    bytes += probes[count++].iov_len;
  }
  errno = EFAULT; // a short count sets none
  return process_vm_writev(self, probes, count, &(struct iovec){copied, bytes}, 1, 0) ==
         (ssize_t)bytes;
}

unsigned content_hash(struct digest *digest, uint64_t blocks[MAX_BLOCKS]) {
  uintptr_t end = digest->host + digest->bytes;
  if (end <= digest->host || end > INTPTR_MAX) {
    errno = EFAULT;
    return 0;
  }
  digest->block_bytes = MIN_BLOCK_BYTES;
  while (digest->block_bytes * MAX_BLOCKS < digest->bytes) {
    digest->block_bytes *= 2;
  }
  pid_t self = getpid();
  unsigned count = 0;
  uintptr_t readable = digest->host;
  for (uintptr_t at = digest->host; at < end; at += digest->block_bytes) {
    size_t bytes = end - at < digest->block_bytes ? end - at : digest->block_bytes;
    while (readable < at + bytes) {
      uintptr_t next = end - readable < STRETCH_BYTES ? end : readable + STRETCH_BYTES;
      if (!is_readable(self, readable, next)) {
        return 0;
      }
      readable = next;
    }
    blocks[count++] = hash_of((const void *)at, bytes);
  }
  digest->hash = count == 1 ? blocks[0] : hash_of(blocks, count * sizeof *blocks);
  return count;
}
