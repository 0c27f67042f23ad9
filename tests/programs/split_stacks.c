// Recursion goes through many small segments, with frames of many sizes and arguments on the stack.
// CFLAGS: -fsplit-stack
// WITH: support/segments.c
// ALSO: v6 thumb1
#include "support/segments.h"

#include "support/check.h"

#define RECURSION(name, bytes)                                                                            \
  SEPARATE int name(int depth, int a, int b, int c, int onStack, long long wide) {                        \
    char buffer[bytes];                                                                                   \
    claim(buffer, bytes, depth);                                                                          \
    const int below = depth ? name(depth - 1, b, c, onStack, a, wide + 1) : wide - 7;                     \
    return below + (buffer[0] == (char)depth) + (buffer[bytes - 1] == (char)depth) + a + b + c + onStack; \
  }

RECURSION(tiny, 8)
RECURSION(nearlySpare, 200)
RECURSION(medium, 1000)
RECURSION(large, 70001)
RECURSION(huge, 9000000)

SEPARATE int tooLarge(void) {
  char buffer[0x7F000000];
  claim(buffer, 1, 0);
  return 0;
}

SEPARATE int leaf(int n) { return n + 1; }

__attribute__((no_split_stack)) int main(void) {
#if __ARM_ARCH_ISA_THUMB == 1 && __thumb__
  startSegments(&__STACK_LIMIT, 1);
#elif defined __thumb__
  startSegments((char**)__builtin_thread_pointer() + LIMIT_WORD, 1);
#else
  startSegments((char**)__builtin_thread_pointer() + LIMIT_WORD, 0);
#endif
  CHECK(tiny(5000, 1, 2, 3, 4, 7) == 5000 + 5001 * 12 && takeSegmentCount() > 50);
  CHECK(nearlySpare(500, 1, 2, 3, 4, 7) == 500 + 501 * 12 && takeSegmentCount() > 40);
  CHECK(medium(100, 1, 2, 3, 4, 7) == 100 + 101 * 12 && takeSegmentCount() > 20);
  CHECK(large(10, 1, 2, 3, 4, 7) == 10 + 11 * 12 && takeSegmentCount() == 11);
  CHECK(huge(1, 1, 2, 3, 4, 7) == 1 + 2 * 12 && takeSegmentCount() == 2);
  CHECK(leaf(1) == 2 && takeSegmentCount() == 0);
  tooLarge();
  return 1;
}
