// Every kind of BTF type, and the choice between a struct and its forward declaration.
#include "check.h"

#define DECLARATION_TAG(text) __attribute__((btf_decl_tag(text)))
#define TYPE_TAG(text) __attribute__((btf_type_tag(text)))

struct only_pointed_to {
  int hidden;
};
union also_pointed_to {
  int hidden;
};
typedef struct needed_later {
  short shown;
} later_t DECLARATION_TAG("on a typedef");
struct tagged_target {
  int shown;
};
struct never_defined;

enum small { kNegative = -2, kPositive = 3 };
enum wide { kHuge = 0xFEDCBA9876543210 };
enum signed_wide { kVeryNegative = -0x123456789 };

struct everything {
  _Bool truth;
  signed char tiny;
  __int128 huge;
  float single;
  double twofold;
  unsigned low : 3, high : 20 DECLARATION_TAG("on a member");
  enum small small;
  enum wide wide;
  enum signed_wide signed_wide;
  _Atomic int atomic;
  const volatile int* restrict qualified;
  char grid[2][3];
  struct only_pointed_to* forward;
  const union also_pointed_to** forward_union;
  struct never_defined* undefined;
  later_t* first_behind_pointer;
  later_t then_embedded;
  struct tagged_target TYPE_TAG("inner") TYPE_TAG("outer") * tagged;
  int (*callback)(struct everything*, ...);
  union {
    int either;
    long other;
  };
  char flexible[];
} DECLARATION_TAG("on a struct");

_Alignas(2048) struct everything variable DECLARATION_TAG("on a variable");

struct inner_map {
  __uint(type, BPF_MAP_TYPE_ARRAY);
  __uint(max_entries, 1);
  __type(key, int);
  __type(value, struct map_value { long in_full; });
} inner SEC(".maps");

struct {
  __uint(type, BPF_MAP_TYPE_ARRAY_OF_MAPS);
  __uint(max_entries, 1);
  __type(key, int);
  __array(values, struct inner_map);
} outer SEC(".maps") = {.values = {&inner}};

DECLARATION_TAG("on a function") __noinline int scale(int more, int factor DECLARATION_TAG("on a parameter")) {
  return (variable.low + more) * factor;
}

SEC("syscall") int described(void* context) {
  static volatile int factor = 6;
  const int key = 0;
  variable.low = 7;
  CHECK(scale(0, factor) == 42 && bpf_map_lookup_elem(&outer, &key));
  return kPassed;
}
