; A target that cannot check its stack says so.
; RUN: -mtriple=bpfel
; RUN: -mtriple=amdgcn-amd-amdhsa -mcpu=gfx900
define void @grows() "split-stack" {
  ret void
}
