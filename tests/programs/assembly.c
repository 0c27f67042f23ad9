// Inline assembly that becomes instructions of its function.
#include "support/check.h"

typedef unsigned long long Wide;

SEPARATE int arithmetic(int a, int b) {
  int sum;
  __asm__("ADD %0, %1, %2, LSL #1 @ a comment; not a statement\n\tadd %0, %3; lsl %0, %0, #%c4 /* here; too */"
          : "=r"(sum)
          : "r"(a), "r"(b), "I"(4), "i"(2));
  return sum;
}

// The result is written before the last input is read, and all three start as one value.
SEPARATE int early(int a) {
  int copy = a;
  __asm__("add %0, %0, #1\n\tmul %0, %0, %1" : "+&r"(copy) : "r"(a));
  return copy;
}

SEPARATE Wide carried(Wide a, Wide b) {
  __asm__("adds %Q0, %Q0, %Q1\n\tadc %R0, %R0, %R1" : "+r"(a) : "r"(b) : "cc");
  return a;
}

SEPARATE Wide exchanged(Wide* place, Wide value) {
  Wide old;
  int failed;
  __asm__ volatile("1: ldrexd %0, %H0, [%3]\n\tstrexd %1, %4, %H4, [%3]\n\tteq %1, #0\n\tbne 1b\n\tdmb ish"
                   : "=&r"(old), "=&r"(failed), "+m"(*place)
                   : "r"(place), "r"(value)
                   : "cc");
  return old;
}

SEPARATE int throughMemory(int* cell) {
  int local = 5, loaded;
  *cell = 1;
  __asm__ volatile("ldr %0, %2\n\tstr %0, %1" : "=&r"(loaded), "=m"(*cell) : "m"(local));
  const int before = *cell;
  __asm__ volatile("mov r3, #9\n\tstr r3, [%0]" : : "r"(cell) : "r3", "memory");
  return before * 10 + *cell;
}

SEPARATE int summed(const int* words, int count) {
  int sum = 0, word;
  __asm__("loop%=: ldr %1, [%2], #4\n\tadd %0, %1\n\tsubs %3, #1\n\tbhi loop%="
          : "+r"(sum), "=&r"(word), "+r"(words), "+r"(count)
          :
          : "cc", "memory");
  return sum;
}

SEPARATE void destroys(void) {
  __asm__ volatile(".irp n, 4, 5, 6, 7, 8, 10\n\tmov r\\n, #-1\n\t.endr\n\tvmov d8, r4, r4\n\tvmov d9, r4, r4"
                   :
                   :
                   : "r4", "r5", "r6", "r7", "r8", "sl", "q4");
}

SEPARATE double survives(int a, int b, double c, double d) {
  destroys();
  return a * c + b * d;
}

SEPARATE double scaled(double x, float y) {
  double wide;
  __asm__("vcvt.f64.f32 %P0, %2\n\tvmul.f64 %P0, %P0, %P1" : "=&w"(wide) : "w"(x), "t"(y));
  return wide;
}

SEPARATE int classified(int x) {
  int doubled;
  __asm__ goto("adds %0, %1, %1\n\tbmi %l[negative]\n\tbeq %l[zero]" : "=r"(doubled) : "r"(x) : "cc" : negative, zero);
  return doubled + 1;
negative:
  return doubled - x * 100;
zero:
  return 7;
}

SEPARATE int countsDown(int n) {
  int rounds = 0;
again:
  ++rounds;
  __asm__ goto("subs %0, %0, #1\n\tbgt %l[again]" : "+r"(n) : : "cc" : again);
  return rounds * 10 + n;
}

SEPARATE int narrow(int x) {
  unsigned char low;
  __asm__ goto("ands %0, %1, #255\n\tbeq %l[none]" : "=r"(low) : "r"(x) : "cc" : none);
  return low;
none:
  return low - 1;
}

SEPARATE int fromTable(int index) {
  int value;
  __asm__("adr %0, 1f\n\tldr %0, [%0, %1, lsl #2]\n\tb 2f\n1: .word 10, 20, 2f - 1b\n2:" : "=&r"(value) : "r"(index));
  return value;
}

SEPARATE int twice(int x) { return 2 * x; }

__attribute__((naked, noinline)) int bare(int x, int y) {
  __asm__("push {r4, lr}\n\tmov r4, r1\n\tbl twice\n\tadd r0, r4\n\tpop {r4, pc}");
}

// A literal pool has to come before the statement or after it.
int farAway = 3;
SEPARATE int longStatement(int x) {
  x += OPAQUE(farAway);
  __asm__ volatile(".rept 1500\n\tadd %0, #1\n\t.endr" : "+r"(x));
  return x + (int)(OPAQUE(1.25) * 8.8);
}

int main(void) {
  CHECK(arithmetic(1, 3) == 44);
  CHECK(early(6) == 42);
  CHECK(carried(0x1ffffffff, 0x200000001) == 0x400000000);
  Wide place = 0x100000002;
  CHECK(exchanged(&place, 0x300000004) == 0x100000002 && place == 0x300000004);
  int cell;
  CHECK(throughMemory(&cell) == 59);
  CHECK(summed((const int[]){1, 2, 3, 4}, 4) == 10);
  CHECK(survives(2, 3, 0.5, 2) == 7);
  CHECK(scaled(3, 0.5f) == 1.5);
  CHECK(classified(4) == 9 && classified(-1) == 98 && classified(0) == 7);
  CHECK(countsDown(3) == 30);
  CHECK(narrow(0x1234) == 0x34 && narrow(0x100) == -1);
  CHECK(fromTable(1) == 20 && fromTable(2) == 12);
  CHECK(bare(4, 1) == 9);
  CHECK(longStatement(1) == 1515);
  return 0;
}
