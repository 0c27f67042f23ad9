; RUN: -filetype=null
; RUN: -filetype=null -bpf-stack-size=1024
target triple = "bpfel"

declare void @use(ptr, ptr)

define void @large() {
  %a = alloca [400 x i8]
  %b = alloca [200 x i8]
  call void @use(ptr %a, ptr %b)
  ret void
}
