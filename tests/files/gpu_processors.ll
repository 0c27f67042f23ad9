; A processor or a wave size that is not described is refused. A volatile access is waited for.
; RUN: -mcpu=gfx90a
; RUN: -mcpu=gfx1100 -mattr=+wavefrontsize64
; RUN: -mcpu=gfx906 | grep -A1 global_
; RUN: -mcpu=gfx1102 | grep -A1 global_
target triple = "amdgcn-amd-amdhsa"

define void @ordered(ptr addrspace(1) %p, i32 %x) {
  store volatile i32 %x, ptr addrspace(1) %p
  %unused = load volatile i32, ptr addrspace(1) %p
  ret void
}
