// Exception handlers of an A-profile processor, entered as the processor enters them. Each must leave every register
// and flag as it was, come back to the right place, and call other functions on an aligned stack.

static volatile int handled;

// Both the object and the stack. It changes all that a function may.
__attribute__((naked, noinline, target("arm"))) int isAligned(volatile long long* object) {
  __asm__("orr r0, sp; tst r0, #7; moveq r0, #1; movne r0, #0; movs r1, #1; mov r2, #0; mov r3, #0; mov ip, #0; bx lr");
}

__attribute__((interrupt("IRQ"))) void calls(void) {
  volatile long long object;
  handled += isAligned(&object);
}
__attribute__((interrupt("FIQ"))) void leaf(void) { handled += 1; }
__attribute__((interrupt("SWI"))) void supervisor(void) { handled += 1; }
__attribute__((interrupt("UNDEF"))) void undefined(void) {
  volatile long long object;
  handled += isAligned(&object);
}

// Goes to the handler in IRQ mode, with `past` added to the return address. Returns whether all is as it was.
__attribute__((naked, noinline, target("arm"))) int survives(void (*handler)(void), int past, void* stack) {
  __asm__(
      "push {r4-r11, lr}; push {r0}; mov r3, #0x60000000; msr cpsr_f, r3; mrs r3, cpsr; mov r4, sp\n"
      "cps #0x12; msr spsr_cxsf, r3; mov sp, r2; adr lr, 1f; add lr, r1; str r0, [sp, #-4]!\n"
      ".irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12; mov r\\n, #100 + \\n; .endr\n"
      "pop {pc}\n"
      "udf #0; 1: b 2f; udf #0; 2: bne 3f\n"
      ".irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12; cmpeq r\\n, #100 + \\n; .endr\n"
      "3: pop {r0}; moveq r0, #1; movne r0, #0; pop {r4-r11, pc}");
}

__attribute__((used)) static void run(void) {
  static long long stack[64];
  int passes = 1;
  for (int misalignment = 0; misalignment <= 4; misalignment += 4) {
    char* top = (char*)(stack + 63) + misalignment;
    passes &= survives(calls, 4, top) & survives(leaf, 4, top);
    passes &= survives(supervisor, 0, top) & survives(undefined, 0, top);
  }
  enum { kExit = 0x18, kSuccess = 0x20026, kFailure = 0x20023 };
  register int request __asm__("r0") = kExit;
  register int reason __asm__("r1") = passes && handled == 8 ? kSuccess : kFailure;
#ifdef __thumb__
  __asm__ volatile("svc 0xab" : : "r"(request), "r"(reason));
#else
  __asm__ volatile("svc 0x123456" : : "r"(request), "r"(reason));
#endif
}

__attribute__((naked, target("arm"))) void reset(void) { __asm__("mov sp, #0x41000000; bl run; udf #0"); }
