// Operations across the lanes of a wave, and inline assembly.
#include "kernel.h"

#ifdef __GFX9__
#define LOAD "global_load_dword"
#else
#define LOAD "global_load_b32"
#endif

TEST {
  const uint x = data[ITEM];
  OUT(0) = __builtin_amdgcn_mbcnt_hi(~0u, __builtin_amdgcn_mbcnt_lo(~0u, 0));
  OUT(1) = __builtin_amdgcn_readlane(x, uniform % 32);
  OUT(2) = __builtin_amdgcn_ds_bpermute(x % 32 * 4, x);
  OUT(3) = __builtin_amdgcn_ds_permute((LANE ^ 5) * 4, x);
  if (x % 3 == 0) {
    OUT(4) = __builtin_amdgcn_uicmp(x, 1u << 31, 36);
    OUT(5) = __builtin_amdgcn_readfirstlane(x);
    OUT(6) = __builtin_amdgcn_read_exec() >> 16;
  }
  uint sum, scalar;
  ulong shifted;
  __asm__("v_xad_u32 %0, %1, %2, 7" : "=v"(sum) : "v"(x), "s"(uniform + 1));
  __asm__("s_mul_i32 %0, %1, %2" : "=s"(scalar) : "s"(__builtin_amdgcn_workgroup_id_x()), "I"(9));
  __asm__("v_lshlrev_b64 %0, 9, %1" : "=v"(shifted) : "v"((ulong)x));
  float half_more;
  __asm__("v_add_f32 %0, 0.5, %1" : "=v"(half_more) : "v"((float)LANE));
  uint loaded;
  __asm__ volatile(LOAD " %0, %1, off\n s_waitcnt vmcnt(0)" : "=v"(loaded) : "v"(data + LANE) : "memory");
  OUT(7) = sum;
  OUT(8) = scalar;
  OUT(9) = shifted >> 32;
  OUT(10) = half_more * 2;
  OUT(11) = loaded;
}
