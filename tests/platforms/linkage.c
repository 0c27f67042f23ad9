// Linkage, names, sections and constructors, against definitions from llc.
// WITH-GCC: -DOTHER_SIDE
// CFLAGS: -fcommon -ffunction-sections
// FLAGS: -function-sections -data-sections
#include <string.h>

#include "../programs/support/check.h"

#ifdef __APPLE__
#define DATA_SECTION "__DATA,__mine,regular,no_dead_strip"
#define CODE_SECTION "__TEXT,__elsewhere,regular,pure_instructions"
#define PREFIX "_"
#else
#define DATA_SECTION ".a long name$b"
#define CODE_SECTION ".text$elsewhere"
#define PREFIX ""
#endif

int tentative[4];
int unprefixed(void) __asm__("no.prefix");

#ifdef OTHER_SIDE
int overridden(void) { return 2; }
int overriddenValue = 2;
int theirArray[3] = {7, 8, 9};
int unprefixed(void) { return 6; }
int renamed(void) { return 7; }
extern int variable, zeros[100];
int ours(int);
int callBack(void) { return tentative[3] = ours(variable + zeros[99]); }
#else
__attribute__((weak)) int overridden(void) { return 1; }
__attribute__((weak)) int overriddenValue = 1, keptValue = 5;
extern int absentValue __attribute__((weak));
extern void absentFunction(void) __attribute__((weak));
extern int theirArray[3];
int callBack(void), renamed(void);
int sameAsRenamed(void) __asm__(PREFIX "renamed");

int variable = 3, zeros[100] = {0};
__attribute__((visibility("hidden"))) int hiddenArray[3] = {4, 5, 6};
static int ownZeros[100];
int ours(int x) { return x + 1; }
__attribute__((noinline)) static int twice(int x) { return OPAQUE(2) * x; }
SEPARATE void neverReturns(void) { __builtin_unreachable(); }

__attribute__((section(DATA_SECTION), used)) int placedValue = 10;
__attribute__((section(CODE_SECTION), aligned(256), noinline)) int placed(void) { return twice(OPAQUE(5)); }

const char* const tails[] = {"a string" + 2, "string", "a string"};
// One points past the end of its array, where another definition starts.
int* const pointers[] = {&theirArray[2], &absentValue, &variable, &hiddenArray[3], &ownZeros[7], &keptValue};
int (*const functions[])(int) = {ours, twice};

static volatile int order;
__attribute__((constructor)) static void last(void) { order = order * 10 + 3; }
__attribute__((constructor(1000))) static void second(void) { order = order * 10 + 2; }
__attribute__((constructor(200))) static void first(void) { order = order * 10 + 1; }

int main(void) {
  CHECK(order == 123);
  CHECK(overridden() == 2 && overriddenValue == 2 && keptValue == 5 && !&absentValue && !absentFunction);
  if (OPAQUE(0)) absentFunction();
  CHECK(callBack() == 4 && tentative[3] == 4 && theirArray[1] == 8);
  CHECK(unprefixed() == 6 && renamed() == 7 && sameAsRenamed() == 7);
  CHECK(placed() == 10 && (size_t)OPAQUE(&placed) % 256 <= 1 && *OPAQUE(&placedValue) == 10);
  CHECK(!strcmp(tails[OPAQUE(0)], tails[OPAQUE(1)]) && !strcmp(tails[OPAQUE(2)], "a string"));
  CHECK(*pointers[OPAQUE(0)] == 9 && !pointers[OPAQUE(1)] && *pointers[OPAQUE(2)] == 3);
  CHECK(pointers[OPAQUE(3)][-1] == 6 && pointers[OPAQUE(4)] == ownZeros + 7 && pointers[OPAQUE(5)] == &keptValue);
  CHECK(functions[OPAQUE(0)] == ours && functions[OPAQUE(1)](4) == 8 && OPAQUE(&twice)(5) == 10);
  CHECK(OPAQUE(&neverReturns) != (void*)placed);
  return 0;
}
#endif
