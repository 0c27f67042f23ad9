; An object can hold a name that assembly cannot.
; RUN: -filetype=asm
; RUN: -filetype=obj | llvm-nm-22 -
target triple = "armv7a-unknown-linux-gnueabihf"

@"two\0Alines" = global i32 1
