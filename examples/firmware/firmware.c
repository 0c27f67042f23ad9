// Firmware for any Cortex-M: a timer interrupt switches between two tasks, which never yield.
//
//   clang-22 --target=thumbv7em-none-eabihf -mcpu=cortex-m4 -ffreestanding -O2 -c -emit-llvm firmware.c
//   cgrun -filetype=obj firmware.bc
//   ld.lld-22 --defsym=BASE=0 -T firmware.ld -e reset firmware.o -o firmware
//   qemu-system-arm -M mps2-an386 -nographic -semihosting -kernel firmware
#include <stdint.h>

#define REGISTER(address) (*(volatile uint32_t*)(address))
#define SYSTICK_CONTROL REGISTER(0xe000e010)
#define SYSTICK_RELOAD REGISTER(0xe000e014)
#define INTERRUPT_STATE REGISTER(0xe000ed04)
#define COPROCESSOR_ACCESS REGISTER(0xe000ed88)

enum { PEND_SWITCH = 1 << 28, THUMB_STATE = 1 << 24, TASKS = 2, STACK_WORDS = 256, TICKS_TO_RUN = 20 };

// The debugger, or QEMU, does the input and output.

static void semihost(uint32_t request, const void* argument) {
  register uint32_t r0 __asm__("r0") = request;
  register const void* r1 __asm__("r1") = argument;
  __asm__ volatile("bkpt 0xab" : "+r"(r0) : "r"(r1) : "memory");
}

__attribute__((noreturn)) static void finish(const char* message, uint32_t status) {
  enum { WRITE = 0x04, EXIT = 0x20, APPLICATION_EXIT = 0x20026 };
  __asm__ volatile("cpsid i" ::: "memory");
  semihost(WRITE, message);
  semihost(EXIT, (uint32_t[]){APPLICATION_EXIT, status});
  for (;;) __asm__ volatile("wfi");
}

// The tasks keep sums in registers, which come out wrong if a switch loses one.

#ifdef __ARM_FP
typedef float Number;
#else
typedef uint32_t Number;
#endif

static volatile uint32_t ticks, rounds[TASKS];

__attribute__((noinline)) static Number opaque(Number x) { return *(volatile Number*)&x; }

static void task(uint32_t id) {
  const Number step = opaque(id + 1);
  for (;; ++rounds[id]) {
    Number sum = 0;
    for (int i = 0; i < 1000; ++i) sum += opaque(step);
    if (sum != 1000 * step) finish("a task lost a register\n", 1);
    if (ticks >= TICKS_TO_RUN && rounds[0] > 0 && rounds[1] > 0) finish("both tasks ran\n", 0);
  }
}

// The scheduler

/// What a task that is not running has on its stack. The handler saves the first part, and the processor the rest.
typedef struct {
  uint32_t r4_to_r7[4], r8_to_r11[4];
  uint32_t r0, r1, r2, r3, r12, lr, pc, status;
} Context;

typedef struct {
  void* stack;
  uint32_t exception_return;  // Says whether the stack also holds floating-point registers.
} Task;

static _Alignas(8) uint32_t stacks[TASKS + 1][STACK_WORDS];
static Task tasks[TASKS];

/// The first switch leaves the start-up code, which is never resumed.
__attribute__((used)) static const Task* next_task(void* stack, uint32_t exception_return) {
  static int current = -1;
  if (current >= 0) tasks[current] = (Task){stack, exception_return};
  current = current + 1 == TASKS ? 0 : current + 1;
  return &tasks[current];
}

#ifdef __ARM_FP
#define IF_FLOATING(statement) "tst r1, #0x10\n it eq\n" statement "\n"
#else
#define IF_FLOATING(statement)
#endif

__attribute__((naked)) static void switch_tasks(void) {
  __asm__ volatile("mrs r0, psp\n mov r1, lr\n"
                   IF_FLOATING("vstmdbeq r0!, {s16-s31}")
                   "subs r0, #32\n stmia r0!, {r4-r7}\n"
                   "mov r4, r8\n mov r5, r9\n mov r6, r10\n mov r7, r11\n stmia r0!, {r4-r7}\n"
                   "subs r0, #32\n bl next_task\n"
                   "ldr r1, [r0, #4]\n ldr r2, [r0]\n"
                   "movs r0, #16\n adds r0, r2\n ldmia r0!, {r4-r7}\n"
                   "mov r8, r4\n mov r9, r5\n mov r10, r6\n mov r11, r7\n ldmia r2!, {r4-r7}\n"
                   IF_FLOATING("vldmiaeq r0!, {s16-s31}")
                   "msr psp, r0\n bx r1");
}

static void __attribute__((interrupt)) tick(void) {
  ++ticks;
  INTERRUPT_STATE = PEND_SWITCH;
}

static void fault(void) { finish("fault\n", 1); }

void reset(void) {
#ifdef __ARM_FP
  COPROCESSOR_ACCESS |= 0xf << 20;
  __asm__ volatile("dsb\n isb" ::: "memory");
#endif
  for (uint32_t id = 0; id < TASKS; ++id) {
    Context* context = (Context*)&stacks[id][STACK_WORDS] - 1;
    context->r0 = id;
    context->pc = (uintptr_t)task & ~1U;
    context->status = THUMB_STATE;
    tasks[id] = (Task){context, 0xfffffffd};
  }
  __asm__ volatile("msr psp, %0" : : "r"(&stacks[TASKS][STACK_WORDS]));
  SYSTICK_RELOAD = 10000;
  SYSTICK_CONTROL = 7;
  for (;;) __asm__ volatile("wfi");
}

extern char stack_top[];
__attribute__((section(".vectors"), used)) static void* const vectors[] = {
    stack_top, reset, fault, fault, [14] = switch_tasks, [15] = tick};
