// Calls, global data, a map, a CO-RE access and inline assembly: each kind of reference that BPF has.
// TRIPLES: bpfel bpfeb
#define SECTION(name) __attribute__((section(name), used))

struct task {
  int padding, id;
} __attribute__((preserve_access_index));

struct {
  int (*type)[2];
  int* key;
  long* value;
} counts SECTION(".maps");

static long* (*const lookUp)(void* map, const int* key) = (void*)1;
extern void kernelFunction(long) __attribute__((section(".ksyms")));

long total;
static volatile int first = 1, second = 2;
const char* greeting = "hello";

static __attribute__((noinline)) long scaled(long x) { return x * second + first; }
__attribute__((noinline)) long exported(long x) { return x < 0 ? -x : x / 3; }

static __attribute__((naked, noinline, used)) long written(void) {
  __asm__ volatile("r0 = 0; 1: r0 += 1; if r0 < 4 goto 1b; r1 = %0 ll; call scaled; exit" : : "i"(&counts));
}

SECTION("tracepoint/example") int program(struct task* task) {
  int key = task->id;
  long* count = lookUp(&counts, &key);
  if (!count) return 1;
  __asm__ goto("if %0 s> 9 goto %l[large]" : : "r"(*count) : : large);
  __asm__ volatile("%0 += %1; .rept 2; .8byte 0; .endr" : "+r"(key) : "i"(-5));
  __asm__ volatile("r1 = *(u64 *)%0" : : "m"(total) : "r1");
  total += scaled(*count) + exported(key);
large:
  kernelFunction(written());
  return 0;
}
