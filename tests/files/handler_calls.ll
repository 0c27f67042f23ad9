; A handler realigns the stack for what it calls, so that call cannot be a jump.
; RUN: -mtriple=thumbv7m-none-eabi | grep -E "bic|work"
define void @handler() "interrupt" {
  tail call void @work()
  ret void
}

declare void @work()
