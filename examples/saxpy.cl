// Computes y = a * x + y, and each group's sum of it. `./dev demo` compiles this for two GPUs and simulates it.
enum { kGroupSize = 4 };

kernel void saxpy(float a, global const float* x, global float* y, global float* sums) {
  local float partial[kGroupSize];
  const uint lane = __builtin_amdgcn_workitem_id_x();
  const uint group = __builtin_amdgcn_workgroup_id_x();
  const uint i = group * kGroupSize + lane;
  partial[lane] = y[i] = a * x[i] + y[i];

  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
  __builtin_amdgcn_s_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
  if (lane == 0) sums[group] = partial[0] + partial[1] + partial[2] + partial[3];
}
