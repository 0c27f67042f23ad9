// Branches, table entries and literals at each distance where a shorter way to reach them gives out.
// ALSO: v6 thumb1
#include "support/check.h"

// Zeros are instructions that change nothing but the flags.
#define GAP(bytes) __asm__ volatile(".space " #bytes ::: "cc")

volatile unsigned seen;
SEPARATE void note(unsigned value) { seen += value; }
#define LEAF(value) seen += (value)

#define ACROSS(name, bytes, step)                    \
  SEPARATE unsigned name(unsigned rounds, int all) { \
    seen = 0;                                        \
    do {                                             \
      step(0x12345678);                              \
      if (all) {                                     \
        GAP(bytes);                                  \
        step(0x01010203);                            \
      }                                              \
    } while (--rounds);                              \
    return seen;                                     \
  }
#define EACH_DISTANCE(F) F(100) F(120) F(236) F(252) F(1000) F(2020) F(2048) F(4080) F(1048576)
#define DEFINE(bytes) ACROSS(leaf##bytes, bytes, LEAF) ACROSS(caller##bytes, bytes, note)
EACH_DISTANCE(DEFINE)

// Some cases lead back to before the table, and some far past it.
SEPARATE unsigned dispatch(const volatile unsigned char* code) {
  for (seen = 0;;) {
    seen *= 3;
  again:
    switch (*code++) {
      case 0: return seen;
      case 1: continue;
      case 2: goto again;
      case 3:
        GAP(140000);
        seen += 5;
        break;
      case 4:
        GAP(140004);
        seen ^= 0x7654321;
        break;
      case 5: seen += 11; break;
      case 6: seen -= 2; goto again;
      case 7: seen <<= 1; break;
    }
  }
}

int main(void) {
#define RUN(bytes)                                                                   \
  CHECK(leaf##bytes(2, 0) == 2 * 0x12345678 && leaf##bytes(3, 1) == 3 * 0x1335587b); \
  CHECK(caller##bytes(2, 0) == 2 * 0x12345678 && caller##bytes(3, 1) == 3 * 0x1335587b);
  EACH_DISTANCE(RUN)
  CHECK(dispatch((unsigned char[]){5, 1, 2, 3, 6, 4, 7, 0}) == (((11 * 9 + 5) * 3 - 2) ^ 0x7654321) * 18u);
  return 0;
}
