// A CO-RE program: lists the names of the current task and its ancestors, whatever layout the kernel gives a task.
//
//   clang-22 --target=bpf -O2 -g -idirafter /usr/include/$(gcc -print-multiarch) -c -emit-llvm ancestors.bpf.c
//   cgrun -filetype=obj ancestors.bpf.bc
//   bpftool gen skeleton ancestors.bpf.o > ancestors.skel.h
#include <linux/bpf.h>
// libbpf's headers need the kernel's types first.
#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

enum { kMostAncestors = 8, kNameBytes = 16 };

// Only the fields that are used. libbpf finds where the running kernel has them, and patches the instructions.
struct task_struct {
  int tgid;
  struct task_struct* real_parent;
  char comm[kNameBytes];
} __attribute__((preserve_access_index));

struct {
  __uint(type, BPF_MAP_TYPE_HASH);
  __uint(max_entries, kMostAncestors);
  __type(key, int);
  __type(value, char[kNameBytes]);
} names SEC(".maps");

char LICENSE[] SEC("license") = "GPL";

// Fills `names`, by process id, and returns how many tasks there are up to and including init.
SEC("syscall") int ancestors(void* context) {
  struct task_struct* task = bpf_get_current_task_btf();
  for (int count = 1; count <= kMostAncestors; ++count) {
    int id = task->tgid;
    char name[kNameBytes] = {};
    BPF_CORE_READ_STR_INTO(&name, task, comm);
    bpf_map_update_elem(&names, &id, name, BPF_ANY);
    if (id == 1) return count;
    task = task->real_parent;
  }
  return -1;
}
