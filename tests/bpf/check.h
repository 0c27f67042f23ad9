// Each program of these tests returns kPassed, or the line of the check that failed.
#pragma once

#include <linux/bpf.h>
// libbpf's headers need the kernel's types first.
#include <bpf/bpf_helpers.h>

enum { kPassed = 0x600D };

#define CHECK(condition) \
  if (!(condition)) return __LINE__

char LICENSE[] SEC("license") = "GPL";
