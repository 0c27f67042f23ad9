// What goes to the run-time library, whose names and conventions differ from the EABI's.
#include "../programs/support/check.h"

typedef long long i64;
typedef unsigned long long u64;

int main(void) {
  CHECK(OPAQUE(-47) / OPAQUE(5) == -9 && OPAQUE(-47) % OPAQUE(5) == -2);
  CHECK(OPAQUE(-47U) / OPAQUE(5U) == 858993449 && OPAQUE(-47U) % OPAQUE(5U) == 4);
  CHECK(OPAQUE(-(47LL << 33)) / OPAQUE(5LL << 33) == -9 && OPAQUE(-(47LL << 33)) % OPAQUE(5LL << 33) == -(2LL << 33));
  CHECK(OPAQUE(-47ULL) / OPAQUE(1ULL << 40) == 0xFFFFFF && OPAQUE(-47ULL) % OPAQUE(1ULL << 40) == (1ULL << 40) - 47);

  CHECK((i64)OPAQUE(-0x1p40F) == -(1LL << 40) && (i64)OPAQUE(-0x1p41) == -(1LL << 41));
  CHECK((u64)OPAQUE(0x1p63F) == 1ULL << 63 && (u64)OPAQUE(0x1.8p63) == 3ULL << 62);
  CHECK((float)OPAQUE(-(1LL << 40)) == -0x1p40F && (double)OPAQUE(-(1LL << 41)) == -0x1p41);
  CHECK((float)OPAQUE(1ULL << 63) == 0x1p63F && (double)OPAQUE(3ULL << 62) == 0x1.8p63);

  volatile _Float16 fromSingle = OPAQUE(1.5F), fromDouble = OPAQUE(2.25);
  CHECK((float)fromSingle + (float)fromDouble == 3.75F);
  return 0;
}
