// Objects and spill slots beyond the reach of an instruction's offset, in kernels and in functions.
#include "kernel.h"

NOINLINE uint bump(private uint* p, uint by) { return *p += by; }

static inline __attribute__((always_inline)) uint crowded(global uint* data, uint x) {
  volatile uint first[1100], second[1100];
  uint near = x, live[24];
#pragma unroll
  for (int i = 0; i < 24; ++i) live[i] = data[(x + i) % 192];
  first[1099] = x, second[1099] = 7, second[x % 1000] = 5, first[x % 1000] = 3;
  uint total = bump((private uint*)&second[1099], x) + bump((private uint*)&first[1099], 2) + bump(&near, 1);
#pragma unroll
  for (int i = 0; i < 24; ++i) total = total * 3 + live[i];
  return total + first[1099] + second[x % 1000] + first[x % 1000];
}
NOINLINE uint inFunction(global uint* data, uint x) { return crowded(data, x); }
NOINLINE uint aligned(uint x) {
  uint object __attribute__((aligned(128))) = x;
  private uint* volatile address = &object;
  return (uint)address % 128 + bump(address, 1);
}

TEST {
  OUT(0) = crowded(data, data[ITEM]);
  OUT(1) = inFunction(data, data[ITEM] + 1);
  OUT(2) = aligned(ITEM);
}
