// Linkage, aliases, sections, constructors and destructors, against definitions from gcc.
// WITH-GCC: -DGCC_SIDE -fcommon
// CFLAGS: -fcommon
// LDFLAGS: -Wl,--gc-sections
// FLAGS: -function-sections -data-sections
// ALSO: v6
#include <string.h>
#include <unistd.h>

#include "support/check.h"

int tentative[4];

#ifdef GCC_SIDE
int overridden(void) { return 2; }
int overriddenValue = 2;
__attribute__((visibility("hidden"))) int hiddenArray[3] = {7, 8, 9};
void setTentative(void) { tentative[3] = 4; }
#else
__attribute__((weak)) int overridden(void) { return 1; }
__attribute__((weak)) int overriddenValue = 1;
extern int absentValue __attribute__((weak));
extern void absentFunction(void) __attribute__((weak));
extern __attribute__((visibility("hidden"))) int hiddenArray[3];
void setTentative(void);

SEPARATE int original(int x) { return x + 1; }
int sameFunction(int) __attribute__((alias("original")));
int variable = 3;
extern int sameVariable __attribute__((weak, alias("variable")));

static int chosen(void) { return 42; }
static void* resolve(void) { return chosen; }
int indirect(void) __attribute__((ifunc("resolve")));

__attribute__((section("registry"), used, retain)) static const int firstEntry = 10;
__attribute__((section("registry"), used, retain)) static const int secondEntry = 20;
extern const int __start_registry[], __stop_registry[];
__attribute__((section(".text.elsewhere"), aligned(256), noinline)) int placed(void) { return OPAQUE(5); }

const char* const tails[] = {"a string" + 2, "string", "a string"};
int* const pointers[] = {&hiddenArray[2], &absentValue, &variable};
const int* const wide = (const int*)L"wide";

static volatile int order;
__attribute__((constructor)) static void last(void) { order = order * 10 + 3; }
__attribute__((constructor(1000))) static void second(void) { order = order * 10 + 2; }
__attribute__((constructor(200))) static void first(void) { order = order * 10 + 1; }
__attribute__((destructor)) static void finishFirst(void) { order = order * 10 + 4; }
__attribute__((destructor(200))) static void finishLast(void) { _exit(order == 12304 ? 0 : 1); }

int main(void) {
  CHECK(order == 123);
  CHECK(overridden() == 2 && overriddenValue == 2 && !&absentValue && !absentFunction);
  setTentative();
  CHECK(tentative[3] == 4 && hiddenArray[1] == 8);
  CHECK(sameFunction(1) == 2 && OPAQUE(&sameFunction) == original && OPAQUE(&sameVariable) == &variable);
  CHECK(indirect() == 42 && OPAQUE(&indirect)() == 42);
  CHECK(__stop_registry - __start_registry == 2 && __start_registry[0] + __start_registry[1] == 30);
  CHECK(placed() == 5 && (size_t)OPAQUE(&placed) % 256 <= 1);
  CHECK(!strcmp(tails[OPAQUE(0)], tails[OPAQUE(1)]) && !strcmp(tails[OPAQUE(2)], "a string") &&
        OPAQUE(&wide)[0][3] == 'e');
  CHECK(*pointers[OPAQUE(0)] == 9 && !pointers[OPAQUE(1)] && *pointers[OPAQUE(2)] == 3);
  order *= 10;
  return 1;  // The last destructor sets the status.
}
#endif
