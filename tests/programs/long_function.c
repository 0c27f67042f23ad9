// A function so long that its literals need several pools, within reach of both integer and floating-point loads.
// ALSO: v6 thumb1
#include "support/check.h"

volatile double real;
volatile unsigned whole;
unsigned first, second;

#define STEP(n)                          \
  real += (n) + 0.125;                   \
  whole += 0x12345678u + (n) * 0x10001u; \
  if (whole == 1) goto out;              \
  *(volatile unsigned*)((n) % 2 ? &first : &second) += 1;
#define STEP4(n) STEP(4 * (n)) STEP(4 * (n) + 1) STEP(4 * (n) + 2) STEP(4 * (n) + 3)
#define STEP16(n) STEP4(4 * (n)) STEP4(4 * (n) + 1) STEP4(4 * (n) + 2) STEP4(4 * (n) + 3)
#define STEP64(n) STEP16(4 * (n)) STEP16(4 * (n) + 1) STEP16(4 * (n) + 2) STEP16(4 * (n) + 3)
#define STEP256(n) STEP64(4 * (n)) STEP64(4 * (n) + 1) STEP64(4 * (n) + 2) STEP64(4 * (n) + 3)

SEPARATE int run(int which) {
  switch (which) {
    case 0: STEP256(0)
    case 1: STEP64(4)
    case 2: STEP64(5)
    case 3: STEP64(6)
    case 4: STEP64(7)
  }
  return 1;
out:
  return 0;
}

int main(void) {
  CHECK(run(0));
  CHECK(real == 511 * 256 + 64 && whole == 512 * 0x12345678u + 511 * 256 * 0x10001u && first == 256 && second == 256);
  CHECK(run(4) && first == 288);
}
