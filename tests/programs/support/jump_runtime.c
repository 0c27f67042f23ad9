// An unwinder and a personality routine for setjmp/longjmp exceptions. Types match only if they are the same.
#include <stdint.h>
#include <stdlib.h>

typedef struct Context {
  struct Context* previous;
  int callSite;
  uintptr_t data[4];
  void (*personality)(void);
  const uint8_t* table;
  void* buffer[5];
} Context;

typedef struct {
  const void* type;
  _Alignas(8) long long value[4];
} Exception;

static Context* newest;
static Exception *caught, *unwinding;

void __gxx_personality_sj0(void) {}

void _Unwind_SjLj_Register(Context* context) {
  if (context->personality != __gxx_personality_sj0) abort();
  context->previous = newest;
  newest = context;
}

void _Unwind_SjLj_Unregister(Context* context) {
  if (context != newest) abort();
  newest = context->previous;
}

const void* newestTable(void) { return newest->table; }

int contextCount(void) {
  int count = 0;
  for (const Context* context = newest; context; context = context->previous) ++count;
  return count;
}

static int readNumber(const uint8_t** at, int isSigned) {
  int value = 0, shift = 0;
  do {
    value |= (**at & 0x7F) << shift;
    shift += 7;
  } while (*(*at)++ & 0x80);
  return isSigned && value >> (shift - 1) ? value - (1 << shift) : value;
}

// An entry is an address, or else the distance to one.
static const void* typeAt(const intptr_t* entry, int encoding) {
  if (encoding == 0 || *entry == 0) return (const void*)*entry;
  return *(const void**)((const char*)entry + *entry);
}

// Negative if the landing pad is not for this exception.
static int selectorFor(const Context* context, const Exception* exception) {
  const uint8_t* at = context->table + 1;
  const int encoding = *at++;
  const int typesAhead = encoding == 0xFF ? 0 : readNumber(&at, 0);
  const intptr_t* types = (const intptr_t*)(at++ + typesAhead);
  const int sitesLength = readNumber(&at, 0);
  const uint8_t* actions = at + sitesLength;
  int action = 0;
  for (int site = 0; site < context->callSite; ++site) {
    readNumber(&at, 0);
    action = readNumber(&at, 0);
  }
  if (at > actions) abort();
  if (action == 0) return 0;
  for (at = actions + action - 1;;) {
    const int filter = readNumber(&at, 1);
    if (filter == 0) return 0;
    const void* type = typeAt(types - filter, encoding);
    if (!type || type == exception->type) return filter;
    const uint8_t* link = at;
    const int distance = readNumber(&at, 1);
    if (distance == 0) return -1;
    at = link + distance;
  }
}

// No register survives but the frame pointers and the stack pointer.
__attribute__((naked, noreturn)) static void land(void** buffer) {
  __asm__(
      "ldr r7, [r0]; mov r11, r7; ldr r1, [r0, #4]; ldr sp, [r0, #8]\n"
      ".irp r, r0, r2, r3, r4, r5, r6, r8, r9, r10, r12, lr; mov \\r, #-1; .endr\n"
      "vmov d8, r0, r0; vmov d9, r0, r0; bx r1");
}

void _Unwind_SjLj_Resume(Exception* exception) {
  for (unwinding = exception; newest; newest = newest->previous) {
    const int selector = newest->callSite > 0 ? selectorFor(newest, exception) : -1;
    if (selector < 0) continue;
    newest->data[0] = (uintptr_t)exception;
    newest->data[1] = selector;
    newest->callSite -= 1;
    land(newest->buffer);
  }
  abort();
}

void* __cxa_allocate_exception(size_t size) { return ((Exception*)malloc(sizeof(Exception)))->value; }

void __cxa_throw(long long* value, const void* type, void* destructor) {
  Exception* exception = (Exception*)(value - 1);
  exception->type = type;
  _Unwind_SjLj_Resume(exception);
}

void* __cxa_begin_catch(Exception* exception) { return (caught = exception)->value; }
void __cxa_end_cleanup(void) { _Unwind_SjLj_Resume(unwinding); }  // Only llc's code calls this.
void __cxa_end_catch(void) {}
void __cxa_rethrow(void) { _Unwind_SjLj_Resume(caught); }
