// Exceptions by setjmp and longjmp, on a small runtime of the test's own, as the system's library uses tables.
// CFLAGS: -std=c++14 -fsjlj-exceptions
// FLAGS: -exception-model=sjlj
// WITH: support/jump_runtime.c
// LDFLAGS: -lstdc++
// ALSO: v6 thumb1
#include "support/exceptions.h"

extern "C" int contextCount();
extern "C" const void* newestTable();
extern "C" const void* ownTable() __asm__("llvm.eh.sjlj.lsda");

SEPARATE bool registersItsTable() {
  Tracer tracer{0};
  return newestTable() == ownTable() && contextCount() == 1;
}

int main() {
  checkExceptions();
  CHECK(registersItsTable());
  CHECK(contextCount() == 0);
}
