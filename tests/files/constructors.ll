; A table for each priority, and a group for each key.
; RUN: -O2 | sed -n '/\.section/,$p'
target triple = "armv7a-unknown-linux-gnueabihf"

$key = comdat any
@key = linkonce_odr global i32 0, comdat
@elsewhere = external global i32
@llvm.global_ctors = appending global [4 x { i32, ptr, ptr }] [
  { i32, ptr, ptr } { i32 65535, ptr @plain, ptr null },
  { i32, ptr, ptr } { i32 101, ptr @early, ptr null },
  { i32, ptr, ptr } { i32 65535, ptr @keyed, ptr @key },
  { i32, ptr, ptr } { i32 65535, ptr @dropped, ptr @elsewhere }]
@llvm.global_dtors = appending global [1 x { i32, ptr, ptr }] [{ i32, ptr, ptr } { i32 101, ptr @early, ptr null }]

declare void @plain()
declare void @early()
declare void @keyed()
declare void @dropped()
