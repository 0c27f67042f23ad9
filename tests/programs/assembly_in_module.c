// Assembly that reaches outside its statement: other sections, symbols of its own, and the module's macros.
#include "support/check.h"

__asm__(
    ".macro triple register\n add \\register, \\register, \\register, lsl #1\n.endm\n"
    ".equ STEP, 5\n"
    ".text\n.p2align 2\n.globl stepped\n.hidden stepped\n.type stepped, %function\n"
    "stepped: add r0, #STEP\n b finished\n.size stepped, . - stepped\n");

int stepped(int);
__attribute__((used)) static int finished(int x) { return -x; }

SEPARATE int tripled(int x) {
  __asm__("triple %0\n\tadd %0, #STEP" : "+r"(x));
  return x;
}

// Each use leaves a record of where to go instead, as a kernel's static keys do.
extern const int __start_detours[], __stop_detours[];
SEPARATE int guarded(void) {
  __asm__ goto("1: nop\n\t.pushsection detours, \"a\"\n\t.balign 4\n\t.word 1b - ., %l[other] - .\n\t.popsection"
               :
               :
               :
               : other);
  return 1;
other:
  return 2;
}

SEPARATE unsigned fromPool(void) {
  unsigned value;
  __asm__("ldr %0, =0x12345678\n\tb 1f\n\t.ltorg\n\t.p2align 4\n1:" : "=r"(value));
  return value;
}

int main(void) {
  CHECK(stepped(1) == -6);
  CHECK(tripled(4) == 17);
  CHECK(guarded() == 1 && __stop_detours - __start_detours == 2);
  const void* site = (const char*)__start_detours + __start_detours[0];
#ifdef __thumb__
  CHECK(*(const unsigned short*)site == 0xbf00);
#else
  CHECK(*(const unsigned*)site == 0xe320f000);
#endif
  CHECK(fromPool() == 0x12345678);
  return 0;
}
