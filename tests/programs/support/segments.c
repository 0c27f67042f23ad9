#include "segments.h"

#include <string.h>
#include <unistd.h>

#include "check.h"

// The C library runs on these segments too, in the room below the spare bytes.
enum { kSpare = 256, kUsable = 2048, kForLibrary = 16384 };

char* __STACK_LIMIT;
__thread char* reachesAndroidsWord[64];
static char** limit;
static int segmentCount;
__attribute__((used)) static int bodyDistance;

void startSegments(char** where, int isThumb) {
  limit = where;
  *limit = (char*)__builtin_frame_address(0) - kUsable;
  // From the return address to the last pop: the rest of the check, as LLVM writes it.
  bodyDistance = isThumb ? 8 : 12;
}

void claim(char* bytes, int count, int value) {
  CHECK(bytes >= *limit - kSpare);
  memset(bytes, value, count);
}

int takeSegmentCount(void) {
  const int count = segmentCount;
  segmentCount = 0;
  return count;
}

// Returns the stack pointer for the body. The old limit is at the start of the memory.
__attribute__((used)) static char* grow(unsigned frameBytes, unsigned argumentBytes, const char* arguments) {
  if (frameBytes >= 0x7F000000) _exit(0);  // The last check: a frame that no stack can hold gets here.
  const unsigned size = (kForLibrary + kUsable + frameBytes + argumentBytes + 7) & ~7;
  char* memory = malloc(size);
  *(char**)memory = *limit;
  *limit = memory + kForLibrary;
  ++segmentCount;
  return memcpy(memory + size - ((argumentBytes + 7) & ~7), arguments, argumentBytes);
}

__attribute__((used)) static void shrink(void) {
  char* memory = *limit - kForLibrary;
  *limit = *(char**)memory;
  free(memory);
}

// Above it on the stack are the function's lr, r4, r5 and arguments.
__attribute__((naked)) void __morestack(void) {
  __asm__(
      "push {r0-r3, r6, r7, lr}; mov r6, sp\n"
      "mov r0, r4; mov r1, r5; add r2, sp, #40; bl grow; mov sp, r0\n"
      "ldrd r4, r5, [r6, #32]; push {r4, r5}\n"
      "ldr r0, 1f; 0: add r0, pc; ldr r0, [r0]; ldr r7, [r6, #24]; add r7, r0\n"
      "ldm r6, {r0-r3}; blx r7\n"
      "mov sp, r6; stm sp, {r0-r3}; bl shrink; pop {r0-r3, r6, r7, pc}\n"
      ".p2align 2; 1: .word bodyDistance - 0b - 4");
}
