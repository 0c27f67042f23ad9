// Each address space, casts between them, atomics, and the arguments that the runtime hides.
#include "kernel.h"

constant uint kPrimes[] = {2, 3, 5, 7, 11, 13, 17, 19};
global ulong counter = 5;

NOINLINE uint exchange(generic uint* p, uint x) {
  const uint old = *p;
  *p = x;
  return old;
}

TEST {
  local uint shared[96];
  local uint highest, bits;
  local float total;
  local uchar bytes[8];
  const uint x = data[ITEM];
  shared[LANE] = x;
  if (LANE == 0) highest = bits = 0, total = 0, *(local ulong*)bytes = 0;
  BARRIER();
  OUT(0) = shared[95 - LANE] + kPrimes[x % 8] + kPrimes[uniform % 8];
  __atomic_fetch_max(&highest, x, __ATOMIC_RELAXED);
  __atomic_fetch_xor(&bits, x, __ATOMIC_ACQ_REL);
  __atomic_fetch_add(&total, 0.5f, __ATOMIC_RELAXED);
  __atomic_fetch_add(&bytes[LANE % 8], 3, __ATOMIC_RELAXED);
  __atomic_fetch_add(&counter, (ulong)x << 8, __ATOMIC_SEQ_CST);
  BARRIER();
  OUT(1) = highest + bits + total + bytes[x % 8];
  OUT(2) = __atomic_load_n(&counter, __ATOMIC_ACQUIRE) >> 16;

  uint own = x + 1;
  generic uint* any = x % 3 == 0 ? (generic uint*)&own : x % 3 == 1 ? (generic uint*)&shared[LANE] : &OUT(3);
  OUT(4) = exchange(any, uniform);
  OUT(5) = own + shared[LANE];
  OUT(6) = __builtin_amdgcn_is_shared(any) + 2 * __builtin_amdgcn_is_private(any);
  uint expected = 0;
  OUT(8) = __atomic_compare_exchange_n(&OUT(7), &expected, x, false, __ATOMIC_SEQ_CST, __ATOMIC_RELAXED);

  OUT(9) = __builtin_amdgcn_workgroup_size_x() + 1000 * __builtin_amdgcn_grid_size_x();
  const ushort8 narrow = ((global ushort8*)data)[LANE % 16];
  OUT(10) = as_uint(narrow.s52 * narrow.s33 + narrow.s01) + narrow[x % 8];
  const half4 halves = (half4)(narrow.s0 % 9, narrow.s1 % 9, narrow.s2 % 9, narrow.s3 % 9);
  OUT(11) = as_uint((halves * halves.wwxy + halves.zwzw).yz);
}
