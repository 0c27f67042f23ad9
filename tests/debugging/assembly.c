// Inline assembly is instructions in an object and text in assembly, and gets the same description in both.

__attribute__((naked)) int bare(int value) { __asm__("add r0, r0, #1\n bx lr"); }

int counted(int rounds) {
  int sum;
  __asm__("mov %0, #0\n 1: add %0, %0, %1\n subs %1, %1, #1\n bne 1b\n b 2f\n .word 7\n 2:"
          : "=&r"(sum), "+r"(rounds)
          :
          : "cc");
  return bare(sum) + sum;
}

int jumps(int value) {
  __asm__ goto("cmp %0, #0\n beq %l1" : : "r"(value) : "cc" : zero);
  return value + 1;
zero:
  return counted(3);
}

int main(void) { return jumps(0) != 13; }
