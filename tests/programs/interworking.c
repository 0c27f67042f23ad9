// A32 and Thumb functions in one module reach each other in every way.
#include "support/check.h"

#define THUMB __attribute__((target("thumb")))
#define A32 __attribute__((target("arm")))
#define LOCAL static __attribute__((noinline))

#define DEFINE(MODE, own, other)                                                   \
  LOCAL int other##Local(int);                                                     \
  int other##Steps(int);                                                           \
  void other##Jump(void**);                                                        \
  MODE LOCAL int own##Local(int x) { return x > 0 ? other##Local(x - 1) + 1 : x; } \
  MODE SEPARATE int own##Steps(int n) { return n == 0 ? 7 : other##Steps(n - 1); } \
  MODE SEPARATE int own##Through(int (*call)(int), int x) { return call(x); }      \
  MODE SEPARATE void own##Jump(void** buffer) { __builtin_longjmp(buffer, 1); }    \
  MODE SEPARATE int own##Resumes(int size) {                                       \
    void* buffer[5];                                                               \
    volatile char kept[size];                                                      \
    kept[size - 1] = 9;                                                            \
    if (!__builtin_setjmp(buffer)) other##Jump(buffer);                            \
    return kept[size - 1];                                                         \
  }                                                                                \
  int own##Alias(int) __attribute__((alias(#own "Local")));

DEFINE(A32, arm, thumb)
DEFINE(THUMB, thumb, arm)

int (*volatile const table[])(int) = {armLocal, thumbLocal, armAlias, thumbAlias};

int main(void) {
  CHECK(armSteps(OPAQUE(5)) == 7 && thumbSteps(OPAQUE(5)) == 7);
  for (unsigned i = 0; i < COUNT(table); ++i) CHECK(armThrough(table[i], 4) == 4 && thumbThrough(table[i], 3) == 3);
  CHECK(thumbThrough(armLocal, 2) == 2 && armThrough(thumbLocal, 2) == 2 && thumbAlias(1) == 1);
  CHECK(armResumes(10) == 9 && thumbResumes(20) == 9);
  CHECK((size_t)table[0] % 2 == 0 && (size_t)table[1] % 2 == 1 && table[3] == table[1]);
  return 0;
}
