// Functions, variables and thread-locals in a library and in the program that uses it.
// ONLY: windows
// LIBRARY: -DLIBRARY
#include "../programs/support/check.h"

#ifdef LIBRARY
#define SHARED __declspec(dllexport)
#else
#define SHARED __declspec(dllimport)
#endif

SHARED extern int counter;
SHARED int bump(int), swapOwn(int);
SHARED int* addressInLibrary(void);

static __thread int own = 7;

#ifdef LIBRARY
int counter = 40;
int bump(int by) { return counter += by; }
int* addressInLibrary(void) { return &counter; }
int swapOwn(int next) {
  const int last = own;
  own = next;
  return last;
}
#else
SEPARATE int passOn(int by) { return bump(by); }

int main(void) {
  CHECK(counter == 40 && bump(1) == 41 && passOn(1) == 42 && OPAQUE(&bump)(1) == 43);
  CHECK(counter == 43 && addressInLibrary() == &counter);
  own = 8;
  CHECK(swapOwn(9) == 7 && swapOwn(0) == 9 && *OPAQUE(&own) == 8);
  return 0;
}
#endif
