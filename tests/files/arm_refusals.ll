; What an ARM processor cannot do is refused by name.
; RUN: -mtriple=thumbv7m-none-eabi -mattr=-thumb-mode
; RUN: -mtriple=armv6-linux-gnueabihf -mattr=+thumb-mode
; RUN: -mtriple=armv6-none-eabi -mattr=+execute-only
; RUN: -mtriple=thumbv7m-none-eabi -mattr=+execute-only -relocation-model=pic
; RUN: -mtriple=thumbv6m-none-eabi
; RUN: -mtriple=thumbv7m-none-eabi

@counter = external global i32

define i32 @passes_on(i32 %x) {
  %result = musttail call i32 @other(i32 %x)
  ret i32 %result
}

define void @handler() "interrupt" {
  store volatile i32 1, ptr @counter
  ret void
}

define i32 @adds(i32 %a, i32 %b) {
  %sum = call i32 @llvm.arm.qadd(i32 %a, i32 %b)
  ret i32 %sum
}

declare i32 @other(i32)
declare i32 @llvm.arm.qadd(i32, i32)
