// Vectors on a processor that has none, checked lane by lane.
// ALSO: v6
#include "support/check.h"

#define VECTOR(T, lanes) T __attribute__((ext_vector_type(lanes)))
#define EACH_LANE(lanes, condition) \
  for (int i = 0; i < lanes; i = OPAQUE(i + 1)) CHECK(condition)

#define DEFINE_SHAPE(name, T, lanes)                                                                      \
  typedef VECTOR(T, lanes) name;                                                                          \
  SEPARATE name blend##name(int unused, name a, name b) { return a * b + (a - b) / b; }                   \
  SEPARATE void check##name(void) {                                                                       \
    name a, b;                                                                                            \
    for (int i = 0; i < lanes; i = OPAQUE(i + 1)) a[i] = (T)(i * 5 - 7), b[i] = (T)(i % 3 + 1);           \
    const name blend = blend##name(0, a, b), larger = __builtin_elementwise_max(a, b);                    \
    const __auto_type less = a < b;                                                                       \
    const VECTOR(double, lanes) real = __builtin_convertvector(a, VECTOR(double, lanes));                 \
    EACH_LANE(lanes, blend[i] == (T)((T)(a[i] * b[i]) + (T)(a[i] - b[i]) / b[i]));                        \
    EACH_LANE(lanes, larger[i] == (a[i] > b[i] ? a[i] : b[i]) && (signed char)less[i] == -(a[i] < b[i])); \
    EACH_LANE(lanes, real[i] == (double)a[i]);                                                            \
    CHECK(__builtin_reduce_max(b) == (lanes < 3 ? lanes : 3));                                            \
  }

DEFINE_SHAPE(Bytes16, signed char, 16)
DEFINE_SHAPE(Bytes2, unsigned char, 2)
DEFINE_SHAPE(Shorts4, short, 4)
DEFINE_SHAPE(Ints3, int, 3)
DEFINE_SHAPE(Ints8, unsigned, 8)
DEFINE_SHAPE(Longs2, long long, 2)
DEFINE_SHAPE(Floats4, float, 4)
DEFINE_SHAPE(Doubles2, double, 2)

SEPARATE Shorts4 interleave(Shorts4 a, Shorts4 b) { return __builtin_shufflevector(a, b, 3, 4, 0, 7); }
SEPARATE long long asInteger(Shorts4 v) {
  return (union {
           Shorts4 lanes;
           long long bits;
         }){v}
      .bits;
}
SEPARATE Bytes16 asBytes(Longs2 v) {
  return (union {
           Longs2 longs;
           Bytes16 bytes;
         }){v}
      .bytes;
}
SEPARATE unsigned shiftAndFold(Ints8 v, Ints8 by) {
  return __builtin_reduce_add(v << by) ^ __builtin_reduce_or(v >> 1);
}
SEPARATE unsigned char signs(Ints8 v) {
  const union {
    VECTOR(_Bool, 8) lanes;
    unsigned char bits;
  } mask = {__builtin_convertvector(v > 4, VECTOR(_Bool, 8))};
  return mask.bits;
}

int main(void) {
  checkBytes16(), checkBytes2(), checkShorts4(), checkInts3(), checkInts8(), checkLongs2(), checkFloats4();
  checkDoubles2();
  CHECK(asInteger(interleave((Shorts4){1, 2, 3, 4}, (Shorts4){5, 6, 7, 8})) == 0x0008000100050004);
  const Bytes16 bytes = asBytes((Longs2){0x0706050403020100, 0x0F0E0D0C0B0A0908});
  EACH_LANE(16, bytes[i] == i);
  CHECK(shiftAndFold((Ints8)2, (Ints8){0, 1, 2, 3, 4, 5, 6, 7}) == 511);
  CHECK(signs((Ints8){9, 0, 0, 5, 4, 0, 7, 0}) == 0x49);
}
