// Throws through frames that another compiler made, and checks that unwinding restores the preserved registers.
#include <unwind.h>

#include "check.h"

extern "C" void throwNow() { throw 42; }

extern "C" void expectThrow(void (*function)(int)) {
  const int a = OPAQUE(1), b = OPAQUE(2), c = OPAQUE(3), d = OPAQUE(4), e = OPAQUE(5), f = OPAQUE(6);
  const double x = OPAQUE(1.5), y = OPAQUE(2.5), z = OPAQUE(3.5);
  try {
    function(100);
  } catch (int thrown) {
    CHECK(thrown == 42 && a == 1 && b == 2 && c == 3 && d == 4 && e == 5 && f == 6);
    CHECK(x == 1.5 && y == 2.5 && z == 3.5);
    return;
  }
  CHECK(!"reached");
}

extern "C" int stackDepth() {
  int depth = 0;
  _Unwind_Backtrace([](_Unwind_Context*, void* count) { return ++*static_cast<int*>(count), _URC_NO_REASON; }, &depth);
  return depth;
}
