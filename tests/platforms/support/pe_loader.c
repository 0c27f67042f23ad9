// Loads Windows libraries and then a program, each at its own base, and runs that. As on Windows, the stack grows only
// a page at a time.
#include "loader.h"

#include <signal.h>
#include <ucontext.h>

ROUTINE("__chkstk",
        "lsls r4, #2; push {r5, r6}; mov r12, sp; mov r5, r4\n"
        "1: sub r12, #4096; ldr r6, [r12]; subs r5, #4096; bgt 1b; pop {r5, r6}; bx lr");
#define SWAP(a, b) "mov r12, " a "; mov " a ", " b "; mov " b ", r12;"
ROUTINE("__rt_sdiv", SWAP("r0", "r1") "b __aeabi_idivmod");
ROUTINE("__rt_udiv", SWAP("r0", "r1") "b __aeabi_uidivmod");
ROUTINE("__rt_sdiv64", SWAP("r0", "r2") SWAP("r1", "r3") "b __aeabi_ldivmod");
ROUTINE("__rt_udiv64", SWAP("r0", "r2") SWAP("r1", "r3") "b __aeabi_uldivmod");

#define CONVERSIONS(Real, letter)                  \
  int64_t __##letter##toi64(Real x) { return x; }  \
  uint64_t __##letter##tou64(Real x) { return x; } \
  Real __i64to##letter(int64_t x) { return x; }    \
  Real __u64to##letter(uint64_t x) { return x; }
CONVERSIONS(float, s)
CONVERSIONS(double, d)

enum { kExports = 0, kImports = 1, kThreadLocals = 9, kPage = 4096 };

typedef struct {
  const char* name;
  uint8_t* base;
  uint32_t entry;
  const uint32_t* directories;
} Module;

static Module modules[4];
static int moduleCount;

static uint32_t* at(const Module* module, uint32_t offset) {
  return offset ? (uint32_t*)(module->base + offset) : NULL;
}
static uint32_t* directory(const Module* module, int number) { return at(module, module->directories[2 * number]); }

static uint32_t findExport(const char* library, const char* name) {
  for (const Module* module = modules; module < modules + moduleCount; ++module) {
    const uint32_t* exports = strcmp(module->name, library) ? NULL : directory(module, kExports);
    for (uint32_t i = 0; exports && i < exports[6]; ++i) {
      if (strcmp((char*)at(module, at(module, exports[8])[i]), name)) continue;
      return (uint32_t)at(module, at(module, exports[7])[((uint16_t*)at(module, exports[9]))[i]]);
    }
  }
  void* own = strcmp(library, "host.dll") ? NULL : dlsym(RTLD_DEFAULT, name);
  REQUIRE(own, "%s does not have %s\n", library, name);
  return (uint32_t)own;
}

static void load(const char* path) {
  const uint8_t* file = readFile(path);
  const uint16_t* header = (uint16_t*)(file + *(uint32_t*)(file + 60));
  REQUIRE(header[2] == 0x1C4, "%s is not for Thumb-2\n", path);
  const uint32_t* details = (uint32_t*)(header + 12);
  uint8_t* base = allocate(details[7], details[14], PROT_READ | PROT_WRITE | PROT_EXEC);
  Module* module = &modules[moduleCount++];
  *module = (Module){strrchr(path, '/') + 1, base, (uint32_t)base + details[4], details + 24};
  const uint32_t* sections = details + header[10] / 4;
  for (const uint32_t* section = sections; section < sections + 10 * header[3]; section += 10)
    memcpy(base + section[3], file + section[5], section[4] < section[2] ? section[4] : section[2]);

  for (const uint32_t* library = directory(module, kImports); library && library[3]; library += 5) {
    for (uint32_t* slot = at(module, library[4]); *slot; ++slot)
      *slot = findExport((char*)at(module, library[3]), (char*)at(module, *slot) + 2);
  }
  // No index is zero, so that code which ignores it fails.
  const uint32_t* locals = directory(module, kThreadLocals);
  if (locals) *(uint32_t*)locals[2] = moduleCount;
  for (const uint32_t* section = sections; section < sections + 10 * header[3]; section += 10) {
    const int access = PROT_READ | (section[9] >> 31 ? PROT_WRITE : 0) | (section[9] >> 29 & 1 ? PROT_EXEC : 0);
    mprotect(base + section[3], section[2], access);
  }
}

static int enter(uint32_t function, int argument) {
  uint8_t* blocks[COUNT(modules) + 1] = {0};
  for (int i = 0; i < moduleCount; ++i) {
    const uint32_t* locals = directory(&modules[i], kThreadLocals);
    if (!locals) continue;
    const uint32_t bytes = locals[1] - locals[0];
    blocks[i + 1] = memcpy(allocate(0, bytes, PROT_READ | PROT_WRITE), (void*)locals[0], bytes);
  }
  const void* environment[12] = {[11] = blocks};
  __asm__ volatile("mcr p15, 0, %0, c13, c0, 2" : : "r"(environment) : "memory");
  return ((int (*)(int))function)(argument);
}

static uint8_t* committed;

static void growStack(int signal, siginfo_t* fault, void* context) {
  enum { kGuardBytes = 2 * kPage };
  uint8_t* address = fault->si_addr;
  REQUIRE(address < committed && address >= committed - kGuardBytes, "a fault at %p, outside the guard\n", address);
  committed = (uint8_t*)((uint32_t)address & -kPage);
  mprotect(committed, kGuardBytes, PROT_READ | PROT_WRITE);
}

static void runProgram(void) { exit(enter(modules[moduleCount - 1].entry | 1, 0)); }

int main(int count, char** paths) {
  enum { kStackBytes = 64 << 20, kFirstBytes = 4 * kPage };
  REQUIRE(count - 1 <= (int)COUNT(modules), "there are too many modules\n");
  for (int i = 1; i < count; ++i) load(paths[i]);

  static char signalStack[1 << 16];
  sigaltstack(&(stack_t){.ss_sp = signalStack, .ss_size = sizeof signalStack}, NULL);
  sigaction(SIGSEGV, &(struct sigaction){.sa_sigaction = growStack, .sa_flags = SA_SIGINFO | SA_ONSTACK}, NULL);
  ucontext_t context;
  getcontext(&context);
  context.uc_stack = (stack_t){.ss_sp = allocate(0, kStackBytes, PROT_NONE), .ss_size = kStackBytes};
  committed = (uint8_t*)context.uc_stack.ss_sp + kStackBytes - kFirstBytes;
  mprotect(committed, kFirstBytes, PROT_READ | PROT_WRITE);
  makecontext(&context, runProgram, 0);
  return setcontext(&context);
}
