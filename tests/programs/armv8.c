// Exclusive accesses, checksums and conversions of halves. The checksums and halves are also worked out bit by bit.
// CFLAGS: -march=armv8-a+crc -mfpu=fp-armv8
// CPU: max
#include <arm_acle.h>

#include "support/check.h"

#define EXCLUSIVE(T, load, store)                                         \
  {                                                                       \
    static volatile T cells[3];                                           \
    cells[0] = cells[2] = 5, cells[1] = (T)0x81828384858687f8;            \
    while (store(load(&cells[1]) + 0x109, &cells[1]));                    \
    CHECK(cells[1] == (T)0x8182838485868901);                             \
    load(&cells[1]);                                                      \
    __builtin_arm_clrex();                                                \
    CHECK(store(1, &cells[1]) == 1 && cells[1] == (T)0x8182838485868901); \
    CHECK(cells[0] == 5 && cells[2] == 5);                                \
  }
#define EXCLUSIVES(T) \
  EXCLUSIVE(T, __builtin_arm_ldrex, __builtin_arm_strex) EXCLUSIVE(T, __builtin_arm_ldaex, __builtin_arm_stlex)

static uint32_t checksum(uint32_t sum, uint32_t data, int bits, uint32_t polynomial) {
  for (; bits--; data >>= 1) sum = sum >> 1 ^ ((sum ^ data) & 1 ? polynomial : 0);
  return sum;
}

static double value_of(unsigned half) {
  const unsigned exponent = half >> 10 & 31;
  const double size = (exponent ? (1024 + half % 1024) * (double)(1 << exponent) / 2 : half % 1024) * 0x1p-24;
  return half >> 15 ? -size : size;
}

int main(void) {
  EXCLUSIVES(uint8_t);
  EXCLUSIVES(uint16_t);
  EXCLUSIVES(uint32_t);
  EXCLUSIVES(uint64_t);

  for (uint32_t a = 1, b = 0xdeadbeef; a < 0xf0000000; a = a * 3 + 1, b = b * 69069 + 1) {
    CHECK(__crc32b(a, b) == checksum(a, b, 8, 0xedb88320) && __crc32cb(a, b) == checksum(a, b, 8, 0x82f63b78));
    CHECK(__crc32h(a, b) == checksum(a, b, 16, 0xedb88320) && __crc32ch(a, b) == checksum(a, b, 16, 0x82f63b78));
    CHECK(__crc32w(a, b) == checksum(a, b, 32, 0xedb88320) && __crc32cw(a, b) == checksum(a, b, 32, 0x82f63b78));
  }

  volatile union {
    uint16_t bits;
    _Float16 real;
  } half;
  for (unsigned bits = 0; bits < 0x10000; bits += 7) {
    if ((bits & 0x7fff) >= 0x7bff) continue;
    half.bits = bits;
    volatile float single = half.real;
    volatile double wide = half.real;
    CHECK(single == value_of(bits) && wide == value_of(bits));
    // Just past the middle, where rounding to a single first would make a tie.
    wide = (value_of(bits) + value_of(bits + 1)) / 2 * (1 + 0x1p-40);
    half.real = wide;
    CHECK(half.bits == bits + 1);
    single = wide;
    half.real = single;
    CHECK(half.bits == bits + (bits & 1));
  }
  return 0;
}
