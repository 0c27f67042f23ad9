// Calls: arguments on the stack, structures, recursion, and targets that differ between lanes.
#include "kernel.h"
#pragma OPENCL EXTENSION __cl_clang_function_pointers : enable

typedef struct {
  uint words[40];
} Large;

NOINLINE uint16 spread(uint16 a, uint16 b, uint16 c, uchar small, half h) { return a * b + c + small + (uint)h; }
NOINLINE Large reversed(Large given) {
  Large result;
  for (int i = 0; i < 40; ++i) result.words[i] = given.words[39 - i] + i;
  return result;
}
NOINLINE uint fibonacci(uint n) { return n < 2 ? n + LANE : fibonacci(n - 1) + 3 * fibonacci(n - 2); }
NOINLINE uint twice(uint x) { return 2 * x; }
NOINLINE uint squared(uint x) { return x * x; }
NOINLINE uint placed(uint x) { return x + __builtin_amdgcn_workgroup_id_x() + LANE; }

TEST {
  const uint x = data[ITEM];
  const uint16 wide = spread(((global uint16*)data)[LANE % 8], x, uniform, x, (half)(x % 100));
  OUT(0) = wide.s0 ^ wide.s7 ^ wide.sf;
  Large large;
  for (int i = 0; i < 40; ++i) large.words[i] = data[i] + x;
  OUT(1) = reversed(large).words[x % 40];
  OUT(2) = fibonacci(x % 6);
  uint (*volatile chosen)(uint) = x % 3 == 0 ? twice : x % 3 == 1 ? squared : placed;
  OUT(3) = chosen(x);
}
