// All 13 kinds of CO-RE relocation. The local types are wrong on purpose, so only the loader's values pass.
#include "check.h"

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)
struct task_struct___local {
  char unknown[3];
  unsigned long long tgid;
  struct task_struct___local* real_parent;
};
struct bpf_insn___local {
  unsigned imm;
  unsigned char src_reg : 2, dst_reg : 5;
};
struct list_head___same {
  struct list_head___same *next, *prev;
};
struct list_head___other {
  int next;
};
struct absent {
  int field;
};
#pragma clang attribute pop

enum bpf_cmd___local { BPF_PROG_LOAD___local = 77, BPF_ABSENT___local };

enum { kOffset, kSize, kExists, kIsSigned, kLeftShift, kRightShift };
enum { kTypeExists, kTypeSize, kTypeMatches };
#define FIELD(type, field, kind) __builtin_preserve_field_info(((struct type*)0)->field, kind)
#define TYPE(type, kind) __builtin_preserve_type_info(*(struct type*)0, kind)
#define ENUMERATOR(name, kind) __builtin_preserve_enum_value(*(enum bpf_cmd___local*)name, kind)

// The guest runs each program in a child of init.
SEC("syscall") int folded_offsets(void* context) {
  struct task_struct___local* task = (void*)bpf_get_current_task_btf();
  CHECK(task->real_parent->real_parent != task);
  CHECK(FIELD(task_struct___local, tgid, kSize) == 4);
  int parent = 0;
  bpf_probe_read_kernel(&parent, sizeof parent, &task->real_parent->tgid);
  CHECK(parent == 1);
  return kPassed;
}

SEC("syscall") int fields(void* context) {
  CHECK(FIELD(bpf_insn___local, imm, kOffset) == 4);
  CHECK(FIELD(bpf_insn___local, imm, kIsSigned));
  CHECK(FIELD(task_struct___local, tgid, kExists));
  CHECK(!FIELD(task_struct___local, unknown, kExists));
  volatile unsigned long long registers = 0xA5;
  CHECK(registers << FIELD(bpf_insn___local, src_reg, kLeftShift) >> FIELD(bpf_insn___local, src_reg, kRightShift) ==
        0xA);
  return kPassed;
}

SEC("syscall") int types(void* context) {
  CHECK(TYPE(bpf_insn___local, kTypeExists) && !TYPE(absent, kTypeExists));
  CHECK(TYPE(list_head___other, kTypeSize) == 16);
  CHECK(TYPE(list_head___same, kTypeMatches) && !TYPE(list_head___other, kTypeMatches));
  const unsigned long long local = __builtin_btf_type_id(*(struct bpf_insn___local*)0, 0);
  const unsigned long long kernel = __builtin_btf_type_id(*(struct bpf_insn___local*)0, 1);
  CHECK(local > 0 && local < 100 && kernel > 100);
  return kPassed;
}

SEC("syscall") int enumerators(void* context) {
  CHECK(ENUMERATOR(BPF_PROG_LOAD___local, 0) && !ENUMERATOR(BPF_ABSENT___local, 0));
  CHECK(ENUMERATOR(BPF_PROG_LOAD___local, 1) == 5);
  return kPassed;
}
