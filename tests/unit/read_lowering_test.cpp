// What the readers make of LLVM's instructions, from text and from bitcode alike.
#include <gtest/gtest.h>

#include "read_support.h"

namespace cg::testing {
namespace {

TEST(ReadLowering, Addresses) {
  const std::string found = describeBothForms(R"ir(
@g = external global [4 x i32]
@t = external thread_local global i32
define i64 @f(ptr %p, i64 %i, i8 %j, <2 x i32> %v) {
  %a = getelementptr inbounds { i32, [3 x i32] }, ptr %p, i64 %i, i32 1, i8 %j
  %b = getelementptr nuw [3 x i8], ptr %a, i8 %j, i32 0
  %c = getelementptr i16, ptr %b, <2 x i32> %v
  store ptr getelementptr (i32, ptr @g, i32 2), ptr @t
  %d = ptrtoint ptr %b to i64
  ret i64 %d
}
)ir");
  expectLines(found, R"ir(
@g: variable declared size 16 align 4
@t: variable declared tls 1 size 4 align 4
function @f(i32, i64, i8, v2i32) -> i64
b0:
  %0:i32, %1:i64, %2:i8, %3:v2i32 = entry
  %4:i32 = trunc %1
  %6:i32 = shl nsw %4, 4
  %7:i32 = add %0, %6
  %8:i32 = sext %2
  %10:i32 = shl nsw %8, 2
  %11:i32 = add %7, %10
  %12:i32 = add %11, 4
  %13:i32 = sext %2
  %15:i32 = mul nuw %13, 3
  %16:i32 = add nuw %12, %15
  %17:v2i32 = vector %16, %16
  %19:v2i32 = vector 1, 1
  %20:v2i32 = shl %3, %19
  %21:v2i32 = add %17, %20
  %23:i32 = thread_address @t
  %26:i32 = add @g, 8
  store %26, %23, align 4
  %27:i64 = zext %16
  ret %27
)ir");
}

TEST(ReadLowering, Aggregates) {
  const std::string found = describeBothForms(R"ir(
declare { i8, i64 } @g([2 x float], ptr byval([5 x i32]) align 8, i8 signext)
define i64 @f(ptr %p, i1 %c) {
  %a = load volatile { i8, i64 }, ptr %p, align 16
  %b = tail call { i8, i64 } @g([2 x float] [float 1.0, float poison], ptr %p, i8 1)
  %d = insertvalue { i8, i64 } %b, i8 9, 0
  %e = select i1 %c, { i8, i64 } %a, { i8, i64 } %d
  store { i8, i64 } %e, ptr %p, align 2
  %r = extractvalue { i8, i64 } %e, 1
  ret i64 %r
}
)ir");
  expectLines(found, R"ir(
function @f(i32, i1) -> i64
b0:
  %0:i32, %1:i1 = entry
  %2:i8 = load volatile %0, align 16
  %4:i32 = add %0, 8
  %5:i64 = load volatile %4, align 8
  %10:i8, %11:i64 = call @g, (f32 run 2, f32 at 4, i32 byval 20 align 8, i8 signext) -> i8, i64 at 8 tail, 0x3f800000, 0x0, %0, 1
  %13:i8 = select %1, %2, 9
  %14:i64 = select %1, %5, %11
  store %13, %0, align 2
  %15:i32 = add %0, 8
  store %14, %15, align 2
  ret %14
)ir");
}

TEST(ReadLowering, Atomics) {
  const std::string found = describeBothForms(R"ir(
define i1 @f(ptr %p) {
  %a = load atomic volatile i32, ptr %p syncscope("wave") acquire, align 4
  store atomic i32 %a, ptr %p syncscope("agent") unordered, align 8
  %b = atomicrmw fminimum ptr %p, float 0.0 seq_cst
  fence syncscope("singlethread") acq_rel
  %c = cmpxchg weak ptr %p, i32 %a, i32 1 release acquire
  %d = extractvalue { i32, i1 } %c, 1
  ret i1 %d
}
)ir");
  expectLines(found, R"ir(
scope [agent]
scope [wave]
function @f(i32) -> i1
b0:
  %0:i32 = entry
  %1:i32 = atomic_load volatile %0, #1, #3, align 4
  atomic_store %1, %0, #0, #2, align 8
  %3:f32 = atomic_update fminimum, %0, 0x0, #7, #1, align 4
  fence #3, #0, align 1
  %5:i32 = cmpxchg %0, %1, 1, #3, #1, align 4
  %6:i1 = icmp eq, %5, %1
  ret %6
)ir");
}

TEST(ReadLowering, CallsAndAssembly) {
  const std::string found = describeBothForms(R"ir(
declare zeroext i8 @g(ptr nest, ...) returns_twice
define i32 @f(ptr %p) {
  %a = call i8 (ptr, ...) @g(ptr %p, double 1.0) cold
  call cc42 void %p(ptr sret(i32) %p, i32 inreg 1)
  %b = call { i32, i8 } asm sideeffect "one\0Atwo", "=r,=r,r"(i8 %a)
  %c = callbr i32 asm "", "=r,!i,!i"() to label %next [label %out, label %next]
next:
  ret i32 %c
out:
  %d = musttail call i32 @f(ptr %p)
  ret i32 %d
}
)ir");
  expectLines(found, R"ir(
function @f(i32) -> i32
b0:
  %0:i32 = entry
  %3:i8 = call @g, (i32 nest, f64) -> i8 zeroext variadic returns_twice cold, %0, 0x3ff0000000000000
  call %0, (i32 sret, i32 inreg) convention 42, %0, 1
  %5:i32, %6:i8 = inline_asm "one\ntwo" "=r,=r,r", %3
  %7:i32 = asm_goto "" "=r,!i,!i" successor1 successor0 -> b1, b2
b1:  ; from b0
  ret %7
b2:  ; from b0
  %9:i32 = call @f, (i32) -> i32 musttail, %0
  ret %9
)ir");
}

TEST(ReadLowering, Constants) {
  const std::string found = describeBothForms(R"ir(
define void @f(ptr %p) {
  store i200 -5, ptr %p
  store i65 18446744073709551615, ptr %p
  store fp128 0xL00000000000000003FFF000000000000, ptr %p
  store <2 x i8> <i8 1, i8 undef>, ptr %p
  store <2 x float> splat (float 2.0), ptr %p
  ret void
}
)ir");
  expectLines(found, R"ir(
function @f(i32)
b0:
  %0:i32 = entry
  store -5:i200, %0, align 8
  %4:i128 = pair -1:i64, 0:i64
  %5:i65 = trunc %4
  store %5, %0, align 8
  %7:i128 = pair 0:i64, 4611404543450677248:i64
  %8:f128 = bitcast %7
  store %8, %0, align 16
  %11:v2i8 = vector 1, 0
  store %11, %0, align 2
  %13:v2f32 = vector 0x40000000, 0x40000000
  store %13, %0, align 8
  ret
)ir");
}

TEST(ReadLowering, EdgesAndPhis) {
  const std::string found = describeBothForms(R"ir(
@g = external global i8
define ptr @f(i32 %x, i1 %c) {
entry:
  switch i32 %x, label %other [ i32 1, label %join  i32 2, label %join ], !prof !0
join:
  %p = phi ptr [ undef, %other ], [ getelementptr (i8, ptr @g, i32 1), %entry ],
               [ getelementptr (i8, ptr @g, i32 1), %entry ], [ undef, %other ], [ %self, %dead ]
  %q = phi { i1, i8 } [ undef, %other ], [ zeroinitializer, %entry ],
                      [ zeroinitializer, %entry ], [ undef, %other ], [ poison, %dead ]
  ret ptr %p
other:
  br i1 %c, label %join, label %join
dead:
  %self = bitcast ptr %self to ptr
  br label %join
}
!0 = !{!"branch_weights", !"expected", i32 2, i32 5, i32 1}
)ir");
  expectLines(found, R"ir(
@g: variable declared size 1 align 1
function @f(i32, i1) -> i32
b0:
  %0:i32, %1:i1 = entry
  %10:i32 = add @g, 1
  switch %0, 1, #1, 2, #1 -> b1 (25%), b2 (75%)
b1:  ; from b0
  jump -> b2
b2:  ; from b0 b1
  %4:i32 = phi [%10, b0], [undef, b1]
  %5:i1 = phi [false, b0], [false, b1]
  %6:i8 = phi [0, b0], [undef, b1]
  ret %4
)ir");
}

TEST(ReadLowering, ForwardReferences) {
  const std::string found = describeBothForms(R"ir(
define i32 @f(i32) {
  br label %5
2:
  %3 = extractvalue { i32, i32 } %7, 1
  add nsw i32 %3, %6
  ret i32 %4
5:
  %6 = lshr exact i32 %0, 1
  %7 = insertvalue { i32, i32 } poison, i32 %6, 1
  br label %2
}
)ir");
  expectLines(found, R"ir(
function @f(i32) -> i32
b0:
  %0:i32 = entry
  jump -> b1
b1:  ; from b0
  %6:i32 = lshr exact %0, 1
  jump -> b2
b2:  ; from b1
  %4:i32 = add nsw %6, %6
  ret %4
)ir");
}

TEST(ReadLowering, Intrinsics) {
  const std::string found = describeBothForms(R"ir(
define i32 @f(i32 %x, ptr %p, double %d) {
  %a = call { i32, i1 } @llvm.smul.with.overflow.i32(i32 %x, i32 3)
  %b = call i32 @llvm.ctlz.i32(i32 %x, i1 true)
  %c = call { double, i32 } @llvm.frexp.f64.i32(double %d)
  call void @llvm.memcpy.inline.p0.p0.i32(ptr align 4 %p, ptr align 2 %p, i32 8, i1 true)
  call void @llvm.assume(i1 true) [ "align"(ptr %p, i32 4) ]
  %e = call i32 @llvm.read_register.i32(metadata !0)
  %f = call i32 @llvm.test.own.i32(i32 5)
  %g = call i32 @llvm.objectsize.i32.p0(ptr %p, i1 false, i1 false, i1 false)
  %h = call i32 @llvm.expect.i32(i32 %g, i32 0)
  %known = call i1 @llvm.is.constant.i32(i32 %x)
  br i1 %known, label %never, label %always
never:
  br label %always
always:
  %r = phi i32 [ 0, %never ], [ %h, %0 ]
  ret i32 %r
}
declare { i32, i1 } @llvm.smul.with.overflow.i32(i32, i32)
declare i32 @llvm.ctlz.i32(i32, i1)
declare { double, i32 } @llvm.frexp.f64.i32(double)
declare void @llvm.memcpy.inline.p0.p0.i32(ptr, ptr, i32, i1)
declare void @llvm.assume(i1)
declare i32 @llvm.read_register.i32(metadata)
declare i32 @llvm.test.own.i32(i32)
declare i32 @llvm.objectsize.i32.p0(ptr, i1, i1, i1)
declare i32 @llvm.expect.i32(i32, i32)
declare i1 @llvm.is.constant.i32(i32)
!0 = !{!"sp"}
)ir");
  expectLines(found, R"ir(
function @f(i32, i32, f64) -> i32
b0:
  %0:i32, %1:i32, %2:f64 = entry
  %4:i32 = mul %0, 3
  %5:i1 = smul_overflows %0, 3
  %6:i32 = ctlz %0
  %7:f64 = frexp_fraction %2
  %8:i32 = frexp_exponent %2
  memcpy volatile %1, %1, 8:i32, #2, #0, #1, align 4
  %10:i32 = read_register #1
  %12:i32 = op1000 5
  jump -> b1
b1:  ; from b0
  %15:i32 = phi [-1, b0]
  ret %15
)ir");
}

TEST(ReadLowering, Stack) {
  const std::string found = describeBothForms(R"ir(
define void @f(i8 %n) {
  %a = alloca i64, i32 3
  %b = alloca i32, i8 %n, align 16
  call void @llvm.lifetime.start.p0(ptr %a)
  call void @llvm.lifetime.start.p0(ptr %b)
  br label %next
next:
  %c = alloca [3 x i8]
  %d = va_arg ptr %a, double
  ret void
}
declare void @llvm.lifetime.start.p0(ptr)
)ir");
  expectLines(found, R"ir(
function @f(i8)
  slot0: local, 24 bytes, align 8
b0:
  %0:i8 = entry
  %2:i32 = zext %0
  %4:i32 = shl %2, 2
  %5:i32 = dynamic_alloca %4, #16
  lifetime_start slot0
  jump -> b1
b1:  ; from b0
  %8:i32 = dynamic_alloca 3, #1
  %9:f64 = va_arg slot0, align 8
  ret
)ir");
}

TEST(ReadLowering, Vectors) {
  const std::string found = describeBothForms(R"ir(
define i32 @f(<2 x i32> %v, i64 %i) {
  %a = shufflevector <2 x i32> %v, <2 x i32> %v, <3 x i32> <i32 3, i32 poison, i32 0>
  %b = insertelement <3 x i32> %a, i32 7, i64 %i
  %c = icmp samesign ugt <3 x i32> %a, %b
  %d = extractelement <3 x i1> %c, i64 2
  %e = call i32 @llvm.experimental.cttz.elts.i32.v3i1(<3 x i1> %c, i1 false)
  ret i32 %e
}
declare i32 @llvm.experimental.cttz.elts.i32.v3i1(<3 x i1>, i1)
)ir");
  expectLines(found, R"ir(
function @f(v2i32, i64) -> i32
b0:
  %0:v2i32, %1:i64 = entry
  %2:v3i32 = shuffle %0, %0, #3, #-1, #0
  %3:i32 = trunc %1
  %5:v3i32 = insert %2, 7:i32, %3
  %6:v3i1 = icmp ugt, %2, %5
  %9:i1 = extract %6, 2
  %13:v3i8 = vector 0, 1, 2
  %15:v3i8 = vector 3, 3, 3
  %16:v3i8 = select %6, %13, %15
  %17:i8 = reduce umin, %16
  %18:i32 = zext %17
  ret %18
)ir");
}

}  // namespace
}  // namespace cg::testing
