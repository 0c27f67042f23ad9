// Each file's kernel `test` runs as two groups of 96 work-items, and each of those leaves up to 16 results.
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
#pragma OPENCL EXTENSION cl_khr_fp64 : enable

#define LANE __builtin_amdgcn_workitem_id_x()
#define ITEM (__builtin_amdgcn_workgroup_id_x() * 96 + LANE)
#define OUT(n) out[ITEM * 16 + (n)]
#define NOINLINE __attribute__((noinline))
#define TEST kernel void test(global uint* out, global uint* data, uint uniform)
#define BARRIER()                                          \
  do {                                                     \
    __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup"); \
    __builtin_amdgcn_s_barrier();                          \
    __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup"); \
  } while (0)
