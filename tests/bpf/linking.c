// What libbpf has to put together: maps, data in each kind of section, calls, callbacks and the kernel's symbols.
#include "check.h"

struct totals {
  long sum;
  int count;
};

struct {
  __uint(type, BPF_MAP_TYPE_ARRAY);
  __uint(max_entries, 4);
  __type(key, int);
  __type(value, struct totals);
} table SEC(".maps");

int initialised = 7;
const volatile int setting = 11;
static volatile int first, second = 3, third;
int placed SEC(".data.own") = 13;

extern int LINUX_KERNEL_VERSION __kconfig;
extern const void bpf_no_such_symbol __ksym __weak;
extern void bpf_rcu_read_lock(void) __ksym;
extern void bpf_rcu_read_unlock(void) __ksym;

static __noinline int twice(int x) { return 2 * x; }
static __noinline int quadruple(int x) { return twice(twice(x)); }
__noinline int add_setting(int x) { return x + setting; }

static long accumulate(__u64 index, struct totals* totals) {
  totals->sum += index;
  ++totals->count;
  return 0;
}

SEC("syscall") int data(void* context) {
  third = 5;
  CHECK(initialised == 7 && placed == 13 && first == 0 && second == 3 && third == 5);
  CHECK("a string"[second & 7] == 't');
  return kPassed;
}

SEC("syscall") int calls(void* context) {
  CHECK(quadruple(second) == 12 && twice(initialised) == 14 && add_setting(second) == 14);
  struct totals totals = {};
  CHECK(bpf_loop(5, accumulate, &totals, 0) == 5 && totals.sum == 10 && totals.count == 5);
  return kPassed;
}

SEC("syscall") int maps(void* context) {
  const int key = 2;
  const struct totals stored = {1L << 40, 3};
  CHECK(bpf_map_update_elem(&table, &key, &stored, BPF_ANY) == 0);
  const struct totals* found = bpf_map_lookup_elem(&table, &key);
  CHECK(found && found->sum == 1L << 40 && found->count == 3);
  return kPassed;
}

SEC("syscall") int externs(void* context) {
  bpf_rcu_read_lock();
  bpf_rcu_read_unlock();
  CHECK(LINUX_KERNEL_VERSION >> 16 >= 6 && !&bpf_no_such_symbol);
  return kPassed;
}

struct packet_view {
  unsigned length, unused[4], protocol;
} __attribute__((preserve_static_offset));

// The verifier takes only a constant offset from the context. The guest's packet has 96 bytes.
SEC("tc") int static_offsets(struct packet_view* packet) {
  packet->unused[1] = 9;  // The mark.
  CHECK(packet->length == 96 && ((volatile struct packet_view*)packet)->unused[1] == 9);
  return kPassed;
}
