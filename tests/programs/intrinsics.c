// Bit, overflow, saturating, floating-point and memory intrinsics, and division by constants.
// CFLAGS: -fno-math-errno
// ALSO: v6
#include <limits.h>
#include <math.h>
#include <string.h>

#include "support/check.h"

typedef unsigned long long u64;

static const u64 kEdges[] = {0,          1,          2,          7,           0x7F,
                             0x80,       0xFF,       0x7FFF,     0x8000,      0xFFFF,
                             0x7FFFFFFF, 0x80000000, 0xFFFFFFFF, 0x100000000, 0x123456789ABCDEF,
                             LLONG_MAX,  1ULL << 63, -7ULL,      -1ULL};

static void bits(void) {
  CHECK(__builtin_clz(OPAQUE(0x10000u)) == 15 && __builtin_clzll(OPAQUE(5ULL)) == 61);
  CHECK(__builtin_ctz(OPAQUE(0x500u)) == 8 && __builtin_ctzll(OPAQUE(1ULL << 40)) == 40);
  CHECK(__builtin_popcountll(OPAQUE(0xF0F000000001ULL)) == 9 && __builtin_parity(OPAQUE(7u)) == 1);
  CHECK(__builtin_bswap16(OPAQUE(0x1234)) == 0x3412 && __builtin_bswap32(OPAQUE(0x12345678)) == 0x78563412);
  CHECK(OPAQUE(__builtin_bswap64(OPAQUE(0x0102030405060708))) == 0x0807060504030201);
  CHECK(OPAQUE(__builtin_bitreverse8(OPAQUE(0x13))) == 0xC8 && OPAQUE(__builtin_bitreverse64(OPAQUE(6))) == 3ULL << 61);
  CHECK(__builtin_rotateleft8(OPAQUE(0x81), OPAQUE(9)) == 3 && __builtin_rotateleft32(OPAQUE(5), OPAQUE(32)) == 5);
  CHECK(__builtin_rotateright64(OPAQUE(0x1FULL), OPAQUE(36)) == 0x1F0000000);
  CHECK(llabs(OPAQUE(-(1LL << 32))) == 1LL << 32 && abs(OPAQUE(-3)) == 3);
}

// The exact result fits a wider type.
#define CHECK_OVERFLOW(T, name, op)                                                                                \
  do {                                                                                                             \
    T result;                                                                                                      \
    const int overflows = __builtin_##name##_overflow((T)a, (T)b, &result);                                        \
    const _BitInt(128) exact = OPAQUE((_BitInt(128))((unsigned _BitInt(128))(T)a op(unsigned _BitInt(128))(T) b)); \
    CHECK(result == (T)exact && overflows == (exact != result));                                                   \
  } while (0)
#define CHECK_SATURATION(T, name, op, low, high)                                                         \
  do {                                                                                                   \
    typedef T Lane __attribute__((ext_vector_type(1)));                                                  \
    const _BitInt(128) exact = OPAQUE((_BitInt(128))(T)a op(T) b);                                       \
    CHECK(__builtin_elementwise_##name##_sat((Lane)(T)a, (Lane)(T)b)[0] == (exact < low    ? low         \
                                                                            : exact > high ? high        \
                                                                                           : (T)exact)); \
  } while (0)
#define CHECK_TYPE(T, low, high)          \
  CHECK_OVERFLOW(T, add, +);              \
  CHECK_OVERFLOW(T, sub, -);              \
  CHECK_OVERFLOW(T, mul, *);              \
  CHECK_SATURATION(T, add, +, low, high); \
  CHECK_SATURATION(T, sub, -, low, high)

SEPARATE void limits(u64 a, u64 b) {
  CHECK_TYPE(signed char, SCHAR_MIN, SCHAR_MAX);
  CHECK_TYPE(unsigned short, 0, USHRT_MAX);
  CHECK_TYPE(int, INT_MIN, INT_MAX);
  CHECK_TYPE(unsigned, 0, UINT_MAX);
  CHECK_TYPE(long long, LLONG_MIN, LLONG_MAX);
  CHECK_TYPE(u64, 0, ULLONG_MAX);
}

#define CHECK_DIVISOR(T, k) CHECK((T)x / (T)(k) == (T)x / OPAQUE((T)(k)) && (T)x % (T)(k) == (T)x % OPAQUE((T)(k)))
#define CHECK_DIVISORS(T) \
  CHECK_DIVISOR(T, 2);    \
  CHECK_DIVISOR(T, 3);    \
  CHECK_DIVISOR(T, 7);    \
  CHECK_DIVISOR(T, 10);   \
  CHECK_DIVISOR(T, 14);   \
  CHECK_DIVISOR(T, 64);   \
  CHECK_DIVISOR(T, 641);  \
  CHECK_DIVISOR(T, -5);   \
  CHECK_DIVISOR(T, -8);   \
  CHECK_DIVISOR(T, 0x80000001)

SEPARATE void division(u64 x) {
  CHECK_DIVISORS(unsigned char);
  CHECK_DIVISORS(short);
  CHECK_DIVISORS(int);
  CHECK_DIVISORS(unsigned);
  CHECK_DIVISORS(long long);
  CHECK_DIVISORS(u64);
}

static void floats(void) {
  const double nan = OPAQUE(NAN), half = OPAQUE(-2.5), zero = OPAQUE(-0.0);
  CHECK(floor(half) == -3 && ceil(half) == -2 && trunc(half) == -2 && round(half) == -3 && rint(half) == -2);
  CHECK(lround(half) == -3 && llrint(half) == -2 && fabs(half) == 2.5 && copysignf(OPAQUE(3.0f), zero) == -3);
  CHECK(sqrt(OPAQUE(6.25)) == 2.5 && fmod(OPAQUE(7.5), 2) == 1.5 && ldexp(half, OPAQUE(2)) == -10);
  CHECK(fma(OPAQUE(0x1.0000001p0), 0x0.fffffffp0, -1) == -0x1p-56 && __builtin_powi(half, OPAQUE(2)) == 6.25);
  CHECK(fmin(nan, half) == half && fmax(half, nan) == half &&
        isnan(__builtin_elementwise_maximum((float)nan, OPAQUE(1.0f))));
  CHECK(signbit(__builtin_elementwise_minimum(OPAQUE(0.0f), (float)zero)) && pow(OPAQUE(2.0), OPAQUE(3.0)) == 8);
  CHECK(!(nan < 1) && !(nan >= 1) && nan != nan && isunordered(nan, half) && !islessgreater(nan, half));
  CHECK(fpclassify(OPAQUE(0x1p-1030)) == FP_SUBNORMAL && isnormal(half) && isinf(1 / zero) && !isfinite(nan));
  CHECK((u64)OPAQUE(0x1.8p63) == 3ULL << 62 && (long long)half == -2 && (unsigned)OPAQUE(3e9f) == 3000000000);
  CHECK(OPAQUE((float)OPAQUE(-1ULL)) == 0x1p64f && OPAQUE((double)OPAQUE(-(1LL << 40))) == -0x1p40);
}

#define CHECK_MEMORY(size, offset)                                                                              \
  do {                                                                                                          \
    _Alignas(8) unsigned char a[160], b[160];                                                                   \
    for (int i = 0; i < 160; i = OPAQUE(i + 1)) a[i] = i, b[i] = 255;                                           \
    memcpy(b + offset, a + 8, size);                                                                            \
    for (int i = 0; i < 160; i = OPAQUE(i + 1)) CHECK(b[i] == (i - offset + 0u < size ? i - offset + 8 : 255)); \
    memmove(a + offset, a, size);                                                                               \
    for (int i = 0; i < 160; i = OPAQUE(i + 1)) CHECK(a[i] == (i - offset + 0u < size ? i - offset : i));       \
    memset(b + offset, OPAQUE(200), size);                                                                      \
    for (int i = 0; i < 160; i = OPAQUE(i + 1)) CHECK(b[i] == (i - offset + 0u < size ? 200 : 255));            \
  } while (0)

static void memory(void) {
  CHECK_MEMORY(3, 1);
  CHECK_MEMORY(7, 4);
  CHECK_MEMORY(16, 8);
  CHECK_MEMORY(31, 2);
  CHECK_MEMORY(64, 4);
  CHECK_MEMORY(150, 3);
  __builtin_prefetch(OPAQUE(&kEdges[0]));
}

int main(void) {
  bits(), floats(), memory();
  for (unsigned i = 0; i < COUNT(kEdges); ++i) {
    division(kEdges[i]);
    for (unsigned j = 0; j < COUNT(kEdges); ++j) limits(kEdges[i], kEdges[j]);
  }
}
