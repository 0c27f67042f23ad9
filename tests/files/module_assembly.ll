; A module's assembly can define what its functions use, and the other way round.
; RUN: -filetype=obj | llvm-objdump-22 -drt --no-show-raw-insn -
target triple = "armv7a-unknown-linux-gnueabihf"

module asm ".macro double register; add \5Cregister, \5Cregister; .endm"
module asm ".equ LIMIT, 12"
module asm ".globl helper; .type helper, %function"
module asm "helper: b hidden"

declare i32 @helper(i32)

define internal i32 @hidden(i32 %x) nounwind {
  %y = call i32 asm "double $0; and $0, #LIMIT", "=r,0"(i32 %x)
  %z = tail call i32 @helper(i32 %y)
  ret i32 %z
}
