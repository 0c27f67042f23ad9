; Execute-only code builds addresses from immediates, and refuses those that only a literal can give.
; RUN: -mtriple=thumbv6m-none-eabi -mattr=+execute-only -emulated-tls -filetype=obj | llvm-objdump-22 -dr --no-show-raw-insn -
; RUN: -mtriple=thumbv7m-none-eabi -mattr=+execute-only -emulated-tls -relocation-model=pic
; RUN: -mtriple=thumbv7m-none-eabi -mattr=+execute-only

@variable = external dso_local global i32
@perThread = external thread_local global i32

define ptr @address() nounwind {
  ret ptr @variable
}

define i32 @number() nounwind {
  ret i32 305419896
}

define ptr @ofThread() nounwind {
  ret ptr @perThread
}
