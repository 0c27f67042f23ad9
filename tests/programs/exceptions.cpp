// Exceptions are thrown, filtered, cleaned up after and caught, by the system's C++ library.
// CFLAGS: -std=c++14
// LDFLAGS: -lstdc++ -shared-libgcc
// ALSO: v6 thumb1
#include "support/exceptions.h"

namespace std {
void (*set_unexpected(void (*)()))();
}

struct Base {
  virtual ~Base() {}
  int number = 3;
};
struct Padding {
  virtual ~Padding() {}
};
struct Derived : Padding, Base {};

SEPARATE int catchesBase() {
  try {
    throw Derived();
  } catch (const Base& base) {
    return base.number;
  }
}

SEPARATE void allowsLong(int kind) throw(char, long) { raise(kind); }

SEPARATE int passesSpecification(int kind) {
  try {
    allowsLong(kind);
  } catch (long value) {
    return value;
  }
  return 0;
}

int main() {
  checkExceptions();
  CHECK(catchesBase() == 3);
  std::set_unexpected([] { throw 99L; });
  CHECK(passesSpecification(kLong) == 22);
  CHECK(passesSpecification(kInt) == 99);
}
