// The DSP intrinsics give what their instructions do when gcc and the GNU assembler write those.
// WITH-GCC: -DREFERENCE
#include "support/check.h"

#define EACH_KIND(F, op) F(s##op) F(q##op) F(sh##op) F(u##op) F(uq##op) F(uh##op)
#define OF_BYTES(F) EACH_KIND(F, add8) EACH_KIND(F, sub8) F(usad8)
#define OF_HALVES(F) EACH_KIND(F, add16) EACH_KIND(F, sub16) EACH_KIND(F, asx) EACH_KIND(F, sax) F(sxtab16) F(uxtab16)
#define PRODUCTS(F) F(smulbb) F(smulbt) F(smultb) F(smultt) F(smulwb) F(smulwt) F(smuad) F(smuadx) F(smusd) F(smusdx)
#define OF_TWO(F) OF_BYTES(F) OF_HALVES(F) PRODUCTS(F) F(qadd) F(qsub)
#define OF_THREE(F) \
  F(smlabb) F(smlabt) F(smlatb) F(smlatt) F(smlawb) F(smlawt) F(smlad) F(smladx) F(smlsd) F(smlsdx) F(usada8)
#define LONG(F) F(smlald) F(smlaldx) F(smlsld) F(smlsldx)
#define SATURATING(F) F(ssat) F(usat) F(ssat16) F(usat16)

#ifdef REFERENCE
#define NAME theirs
#define WRITTEN(text) __asm__(text : "=&r"(*out++) : "r"(a), "r"(b), "r"(c));
#define ONE(op) WRITTEN(#op " %0, %1")
#define TWO(op) WRITTEN(#op " %0, %1, %2")
#define THREE(op) WRITTEN(#op " %0, %1, %2, %3")
#define SATURATE(op) WRITTEN(#op " %0, #7, %1")
#define WIDE(op) __asm__(#op " %Q0, %R0, %1, %2" : "+r"(sum) : "r"(a), "r"(b));
#define CHOOSE WRITTEN("usub8 %0, %1, %2\n sel %0, %3, %1")
#else
#define NAME ours
#define ONE(op) *out++ = __builtin_arm_##op(a);
#define TWO(op) *out++ = __builtin_arm_##op(a, b);
#define THREE(op) *out++ = __builtin_arm_##op(a, b, c);
#define SATURATE(op) *out++ = __builtin_arm_##op(a, 7);
#define WIDE(op) sum = __builtin_arm_##op(a, b, sum);
#define CHOOSE __builtin_arm_usub8(a, b), *out++ = __builtin_arm_sel(c, a);
#endif
#define ACCUMULATE(op) WIDE(op)* out++ = sum, *out++ = sum >> 32;

SEPARATE int NAME(int a, int b, int c, int* start) {
  int* out = start;
  long long sum = (long long)c * 0x10001;
  OF_TWO(TWO) OF_THREE(THREE) LONG(ACCUMULATE) SATURATING(SATURATE) ONE(sxtb16) ONE(uxtb16) CHOOSE return out - start;
}

#ifndef REFERENCE
int theirs(int, int, int, int*);

int main(void) {
  unsigned seed = 1;
  for (int round = 0; round < 200; ++round) {
    int inputs[3], actual[128], expected[128];
    for (int i = 0; i < 3; ++i) inputs[i] = (int)(seed = seed * 1664525 + 1013904223) >> (round % 4 * 9);
    const int count = ours(inputs[0], inputs[1], inputs[2], actual);
    CHECK(count == theirs(inputs[0], inputs[1], inputs[2], expected));
    for (int i = 0; i < count; ++i) CHECK(actual[i] == expected[i]);
  }
  __builtin_arm_dmb(11), __builtin_arm_dsb(15), __builtin_arm_isb(15);
  __builtin_arm_yield(), __builtin_arm_nop(), __builtin_arm_clrex();
  return 0;
}
#endif
