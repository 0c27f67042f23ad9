// Inline assembly with no text, whose constraints alone move values about.
#include "support/check.h"

#define THROUGH(constraint, value)                  \
  ({                                                \
    __typeof__(value) out;                          \
    __asm__("" : "=" constraint(out) : "0"(value)); \
    out;                                            \
  })

typedef struct {
  int words[5];
} Block;

SEPARATE int crossed(int a, int b) {
  int first, second;
  __asm__("" : "=r"(first), "=r"(second) : "1"(a), "0"(b));
  return first * 10 + second;
}

SEPARATE int inputStaysLive(int a) {
  int copy = a;
  __asm__("" : "+&r"(copy) : "r"(a));
  return copy + a;
}

SEPARATE int namedRegisters(int a) {
  register int in __asm__("r5") = a;
  register int out __asm__("r5");
  __asm__ volatile("" : "=r"(out) : "r"(in));
  return out;
}

SEPARATE double survivesClobbers(int a, double b) {
  __asm__ volatile("" ::
                       : "r0", "r1", "r2", "r3", "r4", "r5", "r6", "r8", "r9", "r10", "r12", "lr", "cc", "memory", "d0",
                         "s2", "q1", "d8");
  return a + b;
}

SEPARATE int fallsThrough(int a) {
  __asm__ goto("" : "+r"(a) : : : elsewhere);
  return a;
elsewhere:
  return -1;
}

int main(void) {
  CHECK(THROUGH("r", 5) == 5 && THROUGH("l", 6) == 6 && THROUGH("r", (char)7) == 7);
  CHECK(THROUGH("r", 0x100000002LL) == 0x100000002LL && THROUGH("r", 1.5f) == 1.5f && THROUGH("r", 2.5) == 2.5);
  CHECK(THROUGH("t", 1.5f) == 1.5f && THROUGH("w", 2.5) == 2.5 && THROUGH("x", 3.5) == 3.5 && THROUGH("t", 9) == 9);

  int value = 3;
  Block block = {{1, 2, 3, 4, 5}};
  __asm__ volatile("" : "+m"(value), "+m"(block) : "Q"(block.words[1]), "o"(block.words[2]));
  __asm__ volatile("" : "+g"(value) : "rm"(value), "X"(&block), "imr"(4));
  __asm__ volatile("" : : "i"(1 << 20), "n"(-1), "I"(255), "J"(-4095), "K"(-256), "L"(-255), "M"(32));
  CHECK(value == 3 && block.words[4] == 5);

  CHECK(crossed(1, 2) == 21 && inputStaysLive(4) == 8 && namedRegisters(6) == 6);
  CHECK(survivesClobbers(1, 0.5) == 1.5 && fallsThrough(8) == 8);
}
