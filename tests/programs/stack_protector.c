// A write past the end of a buffer is noticed on each way out, and reaches no other local object on its way.
// CFLAGS: -fstack-protector-strong
// ALSO: v6 thumb1
#include <setjmp.h>

#include "support/check.h"

#define UNPROTECTED __attribute__((no_stack_protector))

#ifndef GUARD
extern unsigned __stack_chk_guard;
#define GUARD __stack_chk_guard
#endif

static jmp_buf noticed;

UNPROTECTED void __stack_chk_fail(void) { longjmp(noticed, 1); }

// Writes from the start up to the copy of the guard, and then `extra` bytes of that.
UNPROTECTED SEPARATE void overrun(void* start, int extra) {
  volatile unsigned* word = start;
  const unsigned guard = GUARD;
  for (int count = 0; *word != guard; ++word) CHECK(++count < 64);
  for (int i = 0; i < extra; ++i) ((volatile char*)word)[i] ^= 0x55;
}

SEPARATE int identity(int n) { return n; }

SEPARATE int array(int extra) {
  char buffer[20];
  overrun(buffer, extra);
  return 7;
}

SEPARATE int scalar(int extra) {
  int number = 7;
  overrun(&number, extra);
  return number;
}

SEPARATE int variableLength(int extra) {
  char buffer[OPAQUE(24)];
  overrun(buffer, extra);
  return 7;
}

SEPARATE int aligned(int extra) {
  _Alignas(32) char buffer[32];
  overrun(buffer, extra);
  return 7;
}

SEPARATE int tailCall(int extra) {
  {
    char buffer[8];
    overrun(buffer, extra);
  }
  return identity(7);
}

SEPARATE int isBelow(const void* low, const void* high) { return (const char*)low < (const char*)high; }

SEPARATE int buffersAreHighest(void) {
  struct {
    long long a, b, c, d, e, f;
  } large;
  char buffer[8];
  short pair[2];
  return isBelow(&large, pair) && isBelow(pair, buffer);
}

// `overrun` must not find a copy that an earlier call has left.
UNPROTECTED SEPARATE void wipeStack(void) {
  volatile char bytes[512];
  for (unsigned i = 0; i < sizeof bytes; ++i) bytes[i] = 0;
}

UNPROTECTED int main(void) {
  static int (*const functions[])(int) = {array, scalar, variableLength, aligned, tailCall};
  static volatile unsigned next;
  for (; next < COUNT(functions); ++next) {
    if (setjmp(noticed)) CHECK(!"a false alarm");
    CHECK(functions[next](0) == 7);
    if (setjmp(noticed)) continue;
    wipeStack();
    functions[next](1);
    CHECK(!"an overrun went unnoticed");
  }
  CHECK(buffersAreHighest());
}
