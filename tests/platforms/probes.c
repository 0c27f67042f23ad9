// Frames that would step over the guard at the end of the stack. Each is deeper than any before it.
// ONLY: windows
#include "../programs/support/check.h"

SEPARATE int touch(volatile char* lowest, int a, int b, int c, int onStack) { return *lowest = a + b + c + onStack; }

#define DEFINE_FIXED(name, bytes)                 \
  SEPARATE int name(int a, int b, int c, int d) { \
    char object[bytes];                           \
    return touch(object, a, b, c, d) + d;         \
  }
DEFINE_FIXED(justBelow, 4080)
DEFINE_FIXED(justAbove, 4096)
DEFINE_FIXED(large, 50000)
DEFINE_FIXED(pastOneMove, 300000)

SEPARATE int leaf(int at) {
  volatile char object[400000];
  return object[at] = 10;
}

SEPARATE double varying(int bytes, double x, ...) {
  char object[bytes] __attribute__((aligned(64)));
  return touch(object, 1, 2, 3, 4) * x + (size_t)object % 64;
}

int main(void) {
  CHECK(justBelow(1, 2, 3, 4) == 14 && justAbove(1, 2, 3, 4) == 14);
  CHECK(large(1, 2, 3, 4) == 14 && pastOneMove(1, 2, 3, 4) == 14 && leaf(0) == 10);
  CHECK(varying(1, 0.5) == 5 && varying(500001, 2) == 20);
  return 0;
}
