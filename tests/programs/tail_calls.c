// Guaranteed tail calls use no stack, and other calls in tail position stay correct.
// ALSO: v6
#include <stdarg.h>

#include "support/check.h"

#define TAIL __attribute__((musttail))
enum { kDeep = 3000000 };  // At 8 bytes a frame, this would overflow the stack.

int isOdd(unsigned n);
SEPARATE int isEven(unsigned n) {
  if (n == 0) return 1;
  TAIL return isOdd(n - 1);
}
SEPARATE int isOdd(unsigned n) {
  if (n == 0) return 0;
  TAIL return isEven(n - 1);
}

// Every argument register is taken, so the callee's address needs another.
int (*volatile next)(int, int, int, int);
SEPARATE int rotate(int n, int a, int b, int c) {
  if (n == 0) return a * 100 + b * 10 + c;
  TAIL return next(n - 1, b, c, a);
}

// The outgoing stack arguments overwrite the incoming ones, in another order.
int swapBack(int n, int a, int b, int c, int d, int e, double f);
SEPARATE int swapOnStack(int n, int a, int b, int c, int d, int e, double f) {
  if (n == 0) return d * 10 + e + (int)f;
  TAIL return swapBack(n - 1, a, b, c, e, d, -f);
}
SEPARATE int swapBack(int n, int a, int b, int c, int d, int e, double f) {
  TAIL return swapOnStack(n, c, b, a, d, e, f);
}

SEPARATE int six(int a, int b, int c, int d, int e, int f) { return a + b + c + d + e * f; }
SEPARATE int needsMoreStack(int a) { return six(a, a, a, a, a, a + 1); }
SEPARATE int load(const int* p) { return *p; }
SEPARATE int passesItsOwnLocal(int a) { return load(&a); }
extern int absent(void) __attribute__((weak));
SEPARATE int callsIfPresent(void) { return absent ? absent() : 7; }

// The callee reads arguments that the caller saved in its own frame.
va_list escaped;
SEPARATE void readsEscaped(int* result) {
  volatile int scratch[4] = {0};
  *result = va_arg(escaped, int) + scratch[3];
}
SEPARATE void letsListEscape(int* result, ...) {
  va_start(escaped, result);
  readsEscaped(result);
  va_end(escaped);
}

int main(void) {
  int first = 0;
  letsListEscape(&first, 42);
  CHECK(first == 42);
  CHECK(isEven(kDeep) && isOdd(kDeep + 1));
  next = rotate;
  CHECK(rotate(kDeep + 1, 1, 2, 3) == 231);
  CHECK(swapOnStack(kDeep + 1, 0, 0, 0, 1, 2, 100) == -79);
  CHECK(needsMoreStack(2) == 14 && passesItsOwnLocal(5) == 5 && callsIfPresent() == 7);
}
