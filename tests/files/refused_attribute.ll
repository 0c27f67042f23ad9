; Hardening is never dropped, and the error names the function.
; RUN: -O2
target triple = "armv7a-unknown-linux-gnueabihf"

define void @plain() {
  ret void
}

define void @guarded() safestack {
  ret void
}
