// Integers of odd and large widths, checked against identities and against arithmetic on 64 bits.
// ALSO: v6 thumb1
#include "support/check.h"

typedef unsigned long long u64;
static u64 state = 1;

SEPARATE u64 next(void) {
  state = state * 6364136223846793005 + 1442695040888963407;
  return state ^ state >> 29;
}

#define DEFINE_WIDTH(N)                                                                              \
  typedef unsigned _BitInt(N) U##N;                                                                  \
  typedef signed _BitInt(N) S##N;                                                                    \
  SEPARATE U##N random##N(void) {                                                                    \
    U##N value = 0;                                                                                  \
    for (int bits = 0; bits < N; bits += 2) value = value << 2 | (U##N)(next() & 3);                 \
    return next() % 4 ? value : value >> next() % N;                                                 \
  }                                                                                                  \
  SEPARATE U##N slowProduct##N(U##N a, U##N b) {                                                     \
    U##N sum = 0;                                                                                    \
    for (; b != 0; b >>= 1, a += a) sum += (b & 1) ? a : (U##N)0;                                    \
    return sum;                                                                                      \
  }                                                                                                  \
  SEPARATE void check##N(void) {                                                                     \
    const U##N a = random##N(), b = random##N() | (U##N)1, top = (U##N)1 << (N - 1);                 \
    const int n = next() % N;                                                                        \
    const u64 mask = N < 64 ? (1ULL << N % 64) - 1 : -1ULL;                                          \
    CHECK((u64)(U##N)(a + b) == (((u64)a + (u64)b) & mask) && OPAQUE((U##N)(a - b)) + b == a);       \
    CHECK(a * b == slowProduct##N(a, b) && (u64)(U##N)(a * b) == ((u64)a * (u64)b & mask));          \
    CHECK(OPAQUE(a / b) * b + OPAQUE(a % b) == a && OPAQUE(a % b) < b);                              \
    CHECK(OPAQUE(a / (U##N)7) == a / OPAQUE((U##N)7));                                               \
    CHECK(OPAQUE(a << n) == slowProduct##N(a, (U##N)1 << n));                                        \
    CHECK(OPAQUE(a >> n) == a / OPAQUE((U##N)1 << n));                                               \
    CHECK((U##N)((S##N)a >> n) == ((a & top) ? ~(OPAQUE(~a) >> n) : OPAQUE(a) >> n));                \
    CHECK(((S##N)a < (S##N)b) == (OPAQUE(a ^ top) < OPAQUE(b ^ top)));                               \
    CHECK((a > b) == (OPAQUE((U##N)(b - a)) > b) && (a <= b) == !OPAQUE(a > b));                     \
    if (a != top) CHECK((U##N)OPAQUE((S##N)a / (S##N)b) * b + (U##N)OPAQUE((S##N)a % (S##N)b) == a); \
    int ones = 0, zeros = N;                                                                         \
    for (U##N rest = a; rest != 0; rest = OPAQUE(rest) >> 1) ones += (int)(rest & 1), --zeros;       \
    CHECK(__builtin_popcountg(a) == ones && __builtin_clzg(a, N) == zeros);                          \
    CHECK(__builtin_ctzg(OPAQUE(b << n)) == n);                                                      \
    const signed char small = (signed char)next() % 8;                                               \
    CHECK((long long)OPAQUE((S##N)small) == small);                                                  \
    typedef signed _BitInt(N < 64 ? N : 64) Narrow; /* The library converts nothing wider. */        \
    CHECK((double)OPAQUE((Narrow)small) == small && (Narrow)OPAQUE((float)small) == small);          \
  }

DEFINE_WIDTH(5)
DEFINE_WIDTH(17)
DEFINE_WIDTH(32)
DEFINE_WIDTH(33)
DEFINE_WIDTH(64)
DEFINE_WIDTH(65)
DEFINE_WIDTH(96)
DEFINE_WIDTH(128)

int main(void) {
  for (int round = 0; round < 200; ++round) {
    check5(), check17(), check32(), check33(), check64(), check65(), check96(), check128();
  }
}
