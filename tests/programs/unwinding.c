// Exceptions and backtraces pass through each shape of frame.
// CFLAGS: -fexceptions
// WITH: support/thrower.cpp
// LDFLAGS: -lstdc++ -shared-libgcc
// ALSO: v6 thumb1
#include <stdarg.h>

#include "support/check.h"

void throwNow(void);
void expectThrow(void (*function)(int));
int stackDepth(void);

typedef struct {
  int words[30];
} Large;

#define CLOBBER(...) __asm__ volatile("" ::: __VA_ARGS__)
#define THROW_WITH(pointer) (OPAQUE((void*)(pointer)), throwNow(), OPAQUE(0))

SEPARATE void small(int n) { THROW_WITH(&n); }
SEPARATE void someRegisters(int n) {
  CLOBBER("r5", "r8", "d9");
  THROW_WITH(&n);
}
SEPARATE void allRegisters(int n) {
  CLOBBER("r4", "r5", "r6", "r7", "r8", "r9", "r10", "d8", "d9", "d10", "d11", "d13", "d15");
  THROW_WITH(&n);
}
SEPARATE void medium(int n) {
  char array[400];
  THROW_WITH(array);
}
SEPARATE void huge(int n) {
  char array[100000];
  CLOBBER("r4", "d8");
  THROW_WITH(array);
}
SEPARATE void varying(int n) {
  char array[n];
  CLOBBER("r4", "r6", "d8", "d10");
  THROW_WITH(array);
}
SEPARATE void realigned(int n) {
  _Alignas(256) char array[8];
  THROW_WITH(array);
}
SEPARATE void variadic(int n, ...) {
  va_list list;
  va_start(list, n);
  THROW_WITH(&list);
}
SEPARATE void byValue(int n, Large large) { THROW_WITH(&large); }
SEPARATE void callsVariadic(int n) { variadic(n, 1, 2, 3, 4, 5), OPAQUE(0); }
SEPARATE void callsByValue(int n) { byValue(n, (Large){{n}}), OPAQUE(0); }

SEPARATE int depthBelow(int levels) { return OPAQUE(levels ? depthBelow(levels - 1) : stackDepth()); }

int main(void) {
  void (*const shapes[])(int) = {small,   someRegisters, allRegisters,  medium,      huge,
                                 varying, realigned,     callsVariadic, callsByValue};
  for (unsigned i = 0; i < COUNT(shapes); ++i) expectThrow(shapes[i]);
  CHECK(depthBelow(5) == depthBelow(0) + 5);
}
