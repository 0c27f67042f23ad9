// Frames that are huge, over-aligned or of varying size, and the addresses of frames.
// CFLAGS: -fno-omit-frame-pointer
// ALSO: v6 thumb1
#include <alloca.h>
#include <string.h>

#include "support/check.h"

SEPARATE void fill(void* memory, int byte, size_t size) { memset(memory, byte, size); }
SEPARATE int isAligned(const void* p, size_t alignment) { return (size_t)p % alignment == 0; }
SEPARATE int sumOfSeven(int a, int b, int c, int d, int e, int f, int g) { return a + b + c + d + e + f + g; }

// Each kind of access has its own limit on offsets, and all of them are passed.
#define DEFINE_FRAME(name, size)                                                      \
  SEPARATE int name(int a, int b, int c, int d, short onStack, double x) {            \
    volatile struct {                                                                 \
      char pad[size];                                                                 \
      short half;                                                                     \
      long long pair;                                                                 \
      double real;                                                                    \
      signed char byte;                                                               \
    } far;                                                                            \
    char other[size];                                                                 \
    far.half = onStack, far.pair = a, far.real = x, far.byte = -b;                    \
    fill(other, c, size);                                                             \
    return far.half + far.pair + far.real + far.byte + other[size - 1] + d + onStack; \
  }
DEFINE_FRAME(past256, 300)
DEFINE_FRAME(past1024, 1100)
DEFINE_FRAME(past4096, 5000)
DEFINE_FRAME(past65536, 1234567)

SEPARATE int overAligned(int a, int b, int c, int d, int onStack) {
  _Alignas(4096) char page[100];
  _Alignas(32) int small = a;
  fill(page, b, sizeof page);
  CHECK(isAligned(page, 4096) && isAligned(&small, 32));
  return small + page[99] + c + d + onStack;
}

SEPARATE int everythingAtOnce(int n, int b, int c, int d, int onStack) {
  _Alignas(128) char fixed[5000];
  fill(fixed, 1, sizeof fixed);
  char* varying = alloca(n);
  char* aligned = __builtin_alloca_with_align(n, 256 * 8);
  fill(varying, 2, n);
  fill(aligned, 3, n);
  CHECK(isAligned(fixed, 128) && isAligned(varying, __BIGGEST_ALIGNMENT__) && isAligned(aligned, 256));
  // The outgoing arguments must go below the new memory.
  const int sum = sumOfSeven(b, c, d, onStack, 100, 200, 300);
  return sum + fixed[0] + fixed[4999] + varying[0] + varying[n - 1] + aligned[0] + aligned[n - 1];
}

// Unless each turn gives its array back, the stack overflows.
SEPARATE int arraysInALoop(int n) {
  int sum = 0;
  for (int i = 0; i < 1000; ++i) {
    char array[n + i];
    fill(array + n, 1, i);
    sum += i ? array[n + i - 1] : 0;
  }
  return sum;
}

SEPARATE int disjointScopes(int which) {
  char outer[64];
  fill(outer, 1, sizeof outer);
  for (int i = 0; i < 2; ++i) {
    if (i == which) {
      char left[64];
      fill(left, 2, sizeof left);
      outer[0] += left[63];
    } else {
      _Alignas(16) char right[200];
      fill(right, 4, sizeof right);
      outer[0] += right[0] * isAligned(right, 16);
    }
  }
  return outer[0] + outer[63];
}

SEPARATE void* returnAddress(void) { return __builtin_return_address(0); }
SEPARATE void* callersFrame(void) { return __builtin_frame_address(1); }
SEPARATE void* callersReturnAddress(void) { return __builtin_return_address(1); }
SEPARATE void addresses(void) {
  CHECK((size_t)returnAddress() - (size_t)addresses < 256);
  CHECK(callersFrame() == __builtin_frame_address(0));
  CHECK(callersReturnAddress() == __builtin_return_address(0));
}

int main(void) {
  CHECK(past256(1, 2, 3, 4, 5, 6) == 22 && past1024(1, 2, 3, 4, 5, 6) == 22);
  CHECK(past4096(1, 2, 3, 4, 5, 6) == 22 && past65536(1, 2, 3, 4, 5, 6) == 22);
  CHECK(overAligned(1, 2, 3, 4, 5) == 15);
  CHECK(everythingAtOnce(13, 1, 2, 3, 4) == 622);
  CHECK(arraysInALoop(100000) == 999);
  CHECK(disjointScopes(0) == 8 && disjointScopes(1) == 8);
  addresses();
}
