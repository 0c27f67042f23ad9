; Fills with a pattern wider than a byte, which clang makes of loops for Darwin.
; ALSO: thumb1

@buffer = internal global [9 x i64] zeroinitializer
@count = internal global i32 3

declare void @llvm.experimental.memset.pattern.p0.i16.i32(ptr, i16, i32, i1)
declare void @llvm.experimental.memset.pattern.p0.f64.i64(ptr, double, i64, i1)
declare void @llvm.experimental.memset.pattern.p0.p0.i32(ptr, ptr, i32, i1)
declare void @llvm.experimental.memset.pattern.p0.i128.i32(ptr, i128, i32, i1)

define internal i32 @differs(i32 %index, i64 %expected) noinline {
  %place = getelementptr i64, ptr @buffer, i32 %index
  %value = load volatile i64, ptr %place
  %wrong = icmp ne i64 %value, %expected
  %count = zext i1 %wrong to i32
  ret i32 %count
}

; Returns the number of checks that fail.
define i32 @main() {
  %three = load volatile i32, ptr @count
  %none = sub i32 %three, 3
  %odd = getelementptr i8, ptr @buffer, i32 1
  call void @llvm.experimental.memset.pattern.p0.i16.i32(ptr %odd, i16 u0x1234, i32 %three, i1 false)
  call void @llvm.experimental.memset.pattern.p0.p0.i32(ptr align 4 @buffer, ptr @count, i32 %none, i1 false)
  %second = getelementptr i64, ptr @buffer, i32 1
  call void @llvm.experimental.memset.pattern.p0.f64.i64(ptr align 4 %second, double 1.0, i64 2, i1 true)
  %fifth = getelementptr i64, ptr @buffer, i32 4
  call void @llvm.experimental.memset.pattern.p0.i128.i32(ptr %fifth, i128 u0x70000000000000005, i32 2, i1 false)

  %a = call i32 @differs(i32 0, i64 u0x0012341234123400)
  %b = call i32 @differs(i32 2, i64 u0x3FF0000000000000)
  %c = call i32 @differs(i32 3, i64 0)
  %d = call i32 @differs(i32 6, i64 5)
  %e = call i32 @differs(i32 7, i64 7)
  %f = call i32 @differs(i32 8, i64 0)
  %ab = add i32 %a, %b
  %cd = add i32 %c, %d
  %ef = add i32 %e, %f
  %abcd = add i32 %ab, %cd
  %all = add i32 %abcd, %ef
  ret i32 %all
}
