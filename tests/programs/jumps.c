// Control flow that is not a plain branch: both kinds of setjmp, computed goto, and switches.
// ALSO: v6 thumb1
#include <setjmp.h>

#include "support/check.h"

static jmp_buf library;
static void* builtin[5];

SEPARATE void clobberAndJump(int useBuiltin) {
  __asm__ volatile("" ::: "r4", "r5", "r6", "r8", "r9", "r10", "d8", "d9", "d15");
  if (useBuiltin) __builtin_longjmp(builtin, 1);
  longjmp(library, 7);
}

SEPARATE int withSetjmp(int unchanged, double alsoUnchanged) {
  volatile int visits = 0;
  const int early = OPAQUE(unchanged * 3);
  const int code = setjmp(library);
  ++visits;
  if (code != 0) return code + visits + early + (int)alsoUnchanged;
  // These are spilled, and must not take the slot of `early`, which looks dead on this path.
  const int a = OPAQUE(1), b = OPAQUE(2), c = OPAQUE(3);
  __asm__ volatile("" ::: "r0", "r1", "r2", "r3", "r4", "r5", "r6", "r7", "r8", "r9", "r10", "r12", "lr");
  clobberAndJump(a + b - c);
  return -1;
}

SEPARATE int withBuiltin(int n, double x) {
  volatile char varying[n];
  varying[n - 1] = 5;
  if (__builtin_setjmp(builtin)) return n + varying[n - 1] + (int)x;
  clobberAndJump(1);
  return -1;
}

SEPARATE int interpret(const unsigned char* code) {
  static void* const handlers[] = {&&halt, &&increment, &&twice};
  int value = 0;
  goto* handlers[*code++];
increment:
  ++value;
  goto* handlers[*code++];
twice:
  value *= 2;
  goto* handlers[*code++];
halt:
  return value;
}

SEPARATE int byDistance(int which) {
  static const int distances[] = {&&first - &&first, &&second - &&first, &&third - &&first};
  goto*(&&first + distances[which]);
first:
  return OPAQUE(10);
second:
  return OPAQUE(20);
third:
  return OPAQUE(30);
}

SEPARATE int classify(long long x) {
  switch (x) {
    case -3: return OPAQUE(1);
    case -2: return OPAQUE(2);
    case -1: return OPAQUE(3);
    case 0: return OPAQUE(4);
    case 2: return OPAQUE(5);
    case 3: return OPAQUE(6);
    case 100 ... 140: return OPAQUE(7);
    case 1LL << 32: return OPAQUE(8);
    case -0x7FFFFFFFFFFFFFFF - 1: return OPAQUE(9);
    default: return 0;
  }
}

int main(void) {
  const int kept = OPAQUE(11);
  const double alsoKept = OPAQUE(1.5);
  CHECK(withSetjmp(10, 100) == 139);
  CHECK(withBuiltin(20, 100) == 125);
  CHECK(kept == 11 && alsoKept == 1.5);
  CHECK(interpret((const unsigned char[]){1, 2, 2, 1, 2, 0}) == 10);
  CHECK(byDistance(0) == 10 && byDistance(1) == 20 && byDistance(2) == 30);

  static const struct {
    long long x;
    int kind;
  } cases[] = {{-4, 0},
               {-3, 1},
               {-1, 3},
               {0, 4},
               {1, 0},
               {3, 6},
               {4, 0},
               {99, 0},
               {100, 7},
               {140, 7},
               {141, 0},
               {1LL << 32, 8},
               {(1LL << 32) + 2, 0},
               {-0x7FFFFFFFFFFFFFFF - 1, 9}};
  for (unsigned i = 0; i < COUNT(cases); ++i) CHECK(classify(cases[i].x) == cases[i].kind);
}
