// The procedure call standard. gcc compiles this file too, and each side calls the other's functions.
// WITH-GCC: -DGCC_SIDE
// ALSO: v6
#include <stdarg.h>
#include <string.h>

#include "support/check.h"

#ifdef GCC_SIDE
#define MINE(name) gcc_##name
#define THEIRS(name) our_##name
#else
#define MINE(name) our_##name
#define THEIRS(name) gcc_##name
#endif
#define BOTH(result, name, parameters) \
  result THEIRS(name) parameters;      \
  result MINE(name) parameters
#ifdef __APPLE__
#define BASE_STANDARD
#else
#define BASE_STANDARD __attribute__((pcs("aapcs")))
#endif

typedef long long i64;
typedef struct {
  char bytes[3];
} Tiny;
typedef struct {
  int a, b, c;
} Three;
typedef struct {
  i64 a;
  int b;
} Aligned;
typedef struct {
  int words[40];
} Large;  // Too large to be anything but `byval`.
typedef struct {
  i64 words[20];
} LargeAligned;
typedef struct {
  char bytes[71];
} Odd;
typedef struct {
  float x, y, z;
} Floats;
typedef struct {
  double a, b, c, d;
} Doubles;

BOTH(int, narrow, (signed char a, unsigned char b, short c, unsigned short d, signed char e, unsigned short f)) {
  CHECK(a == -1 && b == 255 && c == -300 && d == 65000 && e == -128 && f == 65535);
  return a + b;
}
BOTH(signed char, narrowResult, (int x)) { return x; }

BOTH(i64, pairs, (int a, i64 b, int c, i64 d)) {
  CHECK(a == 1 && b == 0x200000003 && c == 4 && d == -5);
  return b + d;
}
BOTH(int, pairSkipsLastRegister, (int a, int b, int c, i64 d, int e)) {
  CHECK(a == 1 && b == 2 && c == 3 && d == 0x400000005);
  return e;
}

BOTH(float, backfill, (float a, double b, float c, double d, float e)) {
  CHECK(a == 1 && b == 2 && c == 3 && d == 4);
  return e;
}
BOTH(double, noBackfillAfterStack,
     (float a, double b, double c, double d, double e, double f, double g, double h, double i, float j, int k)) {
  CHECK(a == 1 && b + c + d + e + f + g + h == 35 && j == 10 && k == 11);
  return i;
}
BOTH(Floats, homogeneous, (float a, Doubles b, Floats c, Doubles d, float e)) {
  CHECK(a == 1 && b.a == 2 && b.d == 5 && c.x == 6 && c.z == 8 && d.a == 9 && d.d == 12 && e == 13);
  return (Floats){c.z, e, a};
}
BOTH(Doubles, reverse, (Doubles v)) { return (Doubles){v.d, v.c, v.b, v.a}; }
BOTH(_Complex double, conjugate, (_Complex double z)) { return __builtin_conj(z); }
BOTH(BASE_STANDARD double, baseStandard, (float a, double b, double c)) { return a + b * c; }

BOTH(Tiny, tiny, (Tiny t)) { return (Tiny){{t.bytes[2], t.bytes[1], t.bytes[0]}}; }
BOTH(Three, splitArray, (int a, Three t, int b)) { return (Three){t.c + a, t.b, t.a + b}; }
BOTH(int, splitAligned, (int a, Aligned s, int b)) {
  CHECK(a == 1 && s.a == 0x200000003 && s.b == 4);
  return b;
}
BOTH(int, splitByValue, (int a, Large large, int b)) {
  for (int i = 0; i < 40; ++i) CHECK(large.words[i] == i * 3);
  memset(OPAQUE(&large), 0, sizeof large);  // The caller's copy must not change.
  return a - b;
}
BOTH(i64, splitAlignedByValue, (int a, LargeAligned large, Odd odd, int b)) {
  CHECK((size_t)OPAQUE(&large) % _Alignof(i64) == 0 && odd.bytes[0] == 7 && odd.bytes[70] == 9);
  return large.words[0] + large.words[19] + a + b;
}
BOTH(int, noSplitAfterStack, (Doubles a, Doubles b, double c, int d, Large large, int e)) {
  CHECK(a.a == 2 && b.d == 5 && c == 6 && d == 7 && large.words[1] == 3 && large.words[39] == 117);
  return e;
}

BOTH(double, variadic, (const char* kinds, ...)) {
  va_list list, again;
  va_start(list, kinds);
  va_copy(again, list);
  double sum = 0;
  for (const char* kind = kinds; *kind; ++kind) {
    if (*kind == 'i') sum += va_arg(list, int);
    if (*kind == 'l') sum += va_arg(list, i64);
    if (*kind == 'd') sum += va_arg(list, double);
    if (*kind == 'f') sum += va_arg(list, Floats).z;
    if (*kind == 'L') sum += va_arg(list, Large).words[39];
  }
  if (*kinds == 'i') CHECK(va_arg(again, int) == 1);
  va_end(again);
  va_end(list);
  return sum;
}
BOTH(int, variadicAfterByValue, (Large large, ...)) {
  va_list list;
  va_start(list, large);
  const int result = large.words[2] + va_arg(list, int);
  va_end(list);
  return result;
}

BOTH(void, callAll, (void)) {
  CHECK(THEIRS(narrow)(-1, 255, -300, 65000, -128, 65535) == 254);
  CHECK(THEIRS(narrowResult)(0x1FE) == -2);
  CHECK(THEIRS(pairs)(1, 0x200000003, 4, -5) == 0x1FFFFFFFE);
  CHECK(THEIRS(pairSkipsLastRegister)(1, 2, 3, 0x400000005, 6) == 6);
  CHECK(THEIRS(backfill)(1, 2, 3, 4, 5) == 5);
  CHECK(THEIRS(noBackfillAfterStack)(1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11) == 9);

  const Doubles doubles = {2, 3, 4, 5};
  const Floats floats = THEIRS(homogeneous)(1, doubles, (Floats){6, 7, 8}, (Doubles){9, 10, 11, 12}, 13);
  CHECK(floats.x == 8 && floats.y == 13 && floats.z == 1);
  CHECK(THEIRS(reverse)(doubles).a == 5 && THEIRS(reverse)(doubles).d == 2);
  CHECK(THEIRS(conjugate)(__builtin_complex(1.0, 2.0)) == __builtin_complex(1.0, -2.0));
  CHECK(THEIRS(baseStandard)(1, 2, 3) == 7);

  CHECK(memcmp(THEIRS(tiny)((Tiny){{1, 2, 3}}).bytes, "\3\2\1", 3) == 0);
  const Three three = THEIRS(splitArray)(10, (Three){1, 2, 3}, 20);
  CHECK(three.a == 13 && three.b == 2 && three.c == 21);
  CHECK(THEIRS(splitAligned)(1, (Aligned){0x200000003, 4}, 5) == 5);

  Large large;
  for (int i = 0; i < 40; ++i) large.words[i] = i * 3;
  CHECK(THEIRS(splitByValue)(9, large, 4) == 5 && large.words[1] == 3);
  const LargeAligned aligned = {{[0] = 1LL << 40, [19] = 100}};
  CHECK(THEIRS(splitAlignedByValue)(1, aligned, (Odd){{[0] = 7, [70] = 9}}, 2) == (1LL << 40) + 103);
  CHECK(THEIRS(noSplitAfterStack)(doubles, doubles, 6, 7, large, 8) == 8);

  CHECK(THEIRS(variadic)("") == 0);
  CHECK(THEIRS(variadic)("idlid", 1, 2.5, 1LL << 33, 4, 0.25f) == 8589934599.75);
  CHECK(THEIRS(variadic)("Lfd", large, floats, 0.5) == 118.5);
  CHECK(THEIRS(variadicAfterByValue)(large, 5) == 11);
}

// More values than there are preserved registers stay live while the other side uses all that it has.
BOTH(double, pressure, (int depth)) {
#define EACH(step) step(0) step(1) step(2) step(3) step(4) step(5) step(6) step(7) step(8) step(9)
#define DEFINE(n)                     \
  const int i##n = OPAQUE(depth + n); \
  const double d##n = OPAQUE(depth * 0.5 + n);
#define VERIFY(n) CHECK(i##n == depth + n && d##n == depth * 0.5 + n);
  EACH(DEFINE)
  const double below = depth ? THEIRS(pressure)(depth - 1) : 0;
  EACH(VERIFY)
  return below + d1;
}

#ifndef GCC_SIDE
int main(void) {
  our_callAll();
  gcc_callAll();
  CHECK(gcc_pressure(4) == 10);
}
#endif
