; The offset of the slot is not a multiple of four, as vldr needs, and no register is known to be free.
; RUN: --verify -filetype=null
; RUN: --verify -filetype=null -mtriple=thumbv8.1m.main-none-eabihf -mattr=+mve
target triple = "armv7a-unknown-linux-gnueabihf"

define float @read() {
  %bytes = alloca [7 x i8], align 1
  %value = load volatile float, ptr %bytes, align 4
  ret float %value
}

; With MVE, other compilers would pass this in a Q register.
define <4 x i32> @identity(<4 x i32> %v) {
  ret <4 x i32> %v
}
