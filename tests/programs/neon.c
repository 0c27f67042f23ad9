// NEON beside gcc's code: how vectors are passed, inline assembly, and lists of registers where few are free.
// CFLAGS: -mfpu=neon
// WITH-GCC: -DGCC_SIDE -mfpu=neon
// CPU: cortex-a8
#include <arm_neon.h>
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
  __attribute__((noinline)) result MINE(name) parameters
#ifdef __APPLE__
#define BASE_STANDARD
#else
#define BASE_STANDARD __attribute__((pcs("aapcs")))
#endif
#define SAME(a, b)                              \
  {                                             \
    const __auto_type left = (a);               \
    const __auto_type right = (b);              \
    CHECK(!memcmp(&left, &right, sizeof left)); \
  }

// The float fills a gap, the structure finds too few registers, and then nothing else may take one.
BOTH(int32x4_t, mixed, (int32x2_t a, int32x4_t b, float c, int32x4x3_t d, int32x2_t e)) {
  return (vcombine_s32(a, e) * 3 + b) * (int)c + d.val[0] * 5 - d.val[1] + d.val[2] * 7;
}
BOTH(uint16x8x4_t, rotated, (uint16x8x4_t x)) { return (uint16x8x4_t){{x.val[1], x.val[2], x.val[3], x.val[0]}}; }
BOTH(BASE_STANDARD int32x4_t, in_core, (int a, int32x4_t b, int32x2_t c)) { return b * a + vcombine_s32(c, c); }
BOTH(int32x4_t, variadic, (int count, ...)) {
  va_list list;
  va_start(list, count);
  int32x4_t sum = vdupq_n_s32(1);
  while (count--) sum = sum * 3 + va_arg(list, int32x4_t);
  va_end(list);
  return sum;
}

BOTH(void, disturb, (void)) {
  __asm__ volatile("vmov.i8 q0, #9\n vmov.i8 q3, #9\n vmov.i8 q4, #9\n vmov.i8 q8, #9\n vmov.i8 q15, #9" ::
                       : "q0", "q3", "q4", "q8", "q15");
}

// Five lists of eight D registers are alive at once, and across a call.
BOTH(void, crowded, (uint16_t* out, const uint16_t* in, int rounds)) {
  uint16x8x4_t a = vld4q_u16(in), b = vld4q_u16(in + 32), c = vld4q_u16(in + 64), d = vld4q_u16(in + 96);
  uint16x8x3_t e = vld3q_u16(in + 128);
  while (rounds--) {
    const uint16x8x4_t first = vld4q_lane_u16(in + rounds, a, 5);
    a = b, b = vld4q_lane_u16(in + 7, c, 2), c = d, d = first;
    e = vld3q_lane_u16(in + 9, ((uint16x8x3_t){{e.val[1], e.val[0], e.val[2] + a.val[3]}}), 7);
    if (rounds & 1) THEIRS(disturb)();
  }
  vst4q_u16(out, a), vst4q_u16(out + 32, b), vst4q_u16(out + 64, c), vst4q_u16(out + 96, d), vst3q_u16(out + 128, e);
  vst4q_lane_u16(out + 152, a, 6);
}

// Each access can step its own base.
BOTH(uint16_t*, stepping, (uint16_t* out, const uint16_t* in, int stride)) {
  for (const uint16_t* end = in + 6 * stride; in != end; in += stride, out += 8) {
    const uint16x4x2_t both = vld2_u16(in);
    vst2_u16(out, ((uint16x4x2_t){{both.val[1] + vld1_dup_u16(in), both.val[0]}}));
  }
  return out;
}

BOTH(float32x4_t, written, (float32x4_t a, float32x2_t b, const float* p)) {
  float32x4_t product;
  float32x2_t sum;
  __asm__("vmul.f32 %q0, %q1, %P2[1]" : "=w"(product) : "w"(a), "t"(b));
  __asm__("vsub.f32 %P0, %e1, %f1" : "=w"(sum) : "w"(product));
  __asm__("vld1.32 {%e0[1]}, [%1]!\n vld1.32 {%f0[]}, [%1]" : "+w"(product), "+r"(p) : : "memory");
  register float32x2_t high __asm__("d20");
  __asm__("vadd.f32 %P0, %P1, %P1" : "=w"(high) : "x"(sum));
  return vmulq_lane_f32(product, high, 1) + vget_lane_f32(high, 0);
}

#ifndef GCC_SIDE
#define AGREE(name, ...) SAME(our_##name(__VA_ARGS__), gcc_##name(__VA_ARGS__))

int main(void) {
  static uint16_t in[160], ours[160], theirs[160];
  for (int i = 0; i < 160; ++i) in[i] = i * 2477 + 1;
  const int32x2_t d = {-3, 8};
  const int32x4_t q = {5, -70, 900, 11000};
  AGREE(mixed, d, q, 3.0f, (int32x4x3_t){{q * q, q + 1, -q}}, d * d);
  AGREE(rotated, vld4q_u16(in));
  AGREE(in_core, 7, q, d);
  AGREE(variadic, 3, q, -q, q * q);
  AGREE(written, (float32x4_t){1, 2, 3, 5}, (float32x2_t){7, 11}, (const float[]){13, 17});
  for (int rounds = 0; rounds < 5; ++rounds) {
    our_crowded(ours, in, rounds);
    gcc_crowded(theirs, in, rounds);
    CHECK(!memcmp(ours, theirs, sizeof ours));
  }
  CHECK(our_stepping(ours, in, 11) - ours == gcc_stepping(theirs, in, 11) - theirs);
  CHECK(!memcmp(ours, theirs, sizeof ours));
  return 0;
}
#endif
