// What the readers make of globals, from text and from bitcode alike.
#include <gtest/gtest.h>

#include "read_support.h"

namespace cg::testing {
namespace {

TEST(ReadGlobals, BigEndian) {
  const std::string found = describeBothForms(R"ir(
target datalayout = "E-p:32:32"
@numbers = global { i32, i16 } { i32 258, i16 1 }
@widened = global i64 ptrtoint (ptr @numbers to i64)
)ir");
  expectLines(found, R"ir(
@numbers: variable size 8 align 8 = 000001020001
@widened: variable size 8 align 8 at 4 4 numbers - 0
)ir");
}

TEST(ReadGlobals, BlockAddresses) {
  const std::string found = describeBothForms(R"ir(
@table = constant [2 x ptr] [ptr blockaddress(@f, %dead), ptr blockaddress(@f, %a)]
define ptr @g() {
  ret ptr blockaddress(@f, %b)
}
define ptr @f(ptr %p) {
  indirectbr ptr %p, [label %a, label %b, label %a]
a:
  ret ptr blockaddress(@f, %b)
b:
  ret ptr blockaddress(@f, %dead)
dead:
  unreachable
}
)ir");
  expectLines(found, R"ir(
@table: variable constant size 8 align 4 at 0 4 block_address.3 - 0 at 4 4 block_address.1 - 0
@block_address.1: label private local of f 0
@block_address.2: label private local of f 0
@block_address.3: label private local of f 0
function @g() -> i32
b0:
  entry
  ret @block_address.2
function @f(i32) -> i32
  label0: exported as @block_address.1
  label1: exported as @block_address.2
  label3: exported as @block_address.3
b0:  ; label3
  %0:i32 = entry
  indirect_jump %0 -> b1, b2
b1:  ; from b0, label0
  ret label1
b2:  ; from b0, label1
  ret 1
)ir");
}

TEST(ReadGlobals, Initializers) {
  const std::string found = describeBothForms(R"ir(
%pair = type { i8, %inner }
%inner = type { i64, [2 x i16] }
@padded = global %pair { i8 1, %inner { i64 -2, [2 x i16] [i16 3, i16 0] } }
@packed = global <{ i8, i24, i8 }> <{ i8 1, i24 -1, i8 2 }>, align 2
@tail = global { i8, [1000000000000 x i8] } { i8 7, [1000000000000 x i8] zeroinitializer }
@text = private unnamed_addr constant [4 x i8] c"a\\\0A\00"
@wide_text = constant [3 x i16] [i16 256, i16 1, i16 0]
@no_text = constant [4 x i8] c"a\00b\00"
@huge = global i128 -18446744073709551617
@floats = global { half, bfloat, float, float, float, double }
    { half 1.5, bfloat 0xR3F80, float -0.0, float 0x7FF4000000000000, float 0x36A0000000000000, double 1.0e-01 }
@quad = global fp128 0xL00000000000000013FFF000000000000
@lanes = global <3 x i16> splat (i16 5)
@pointers = global [2 x ptr]
    [ptr getelementptr (%pair, ptr @padded, i32 1, i32 1, i32 1), ptr inttoptr (i32 16 to ptr)]
@difference = global i32 add (i32 sub (i32 ptrtoint (ptr @text to i32), i32 ptrtoint (ptr @difference to i32)), i32 4)
@widened = global i64 ptrtoint (ptr @text to i64)
)ir");
  expectLines(found, R"ir(
@padded: variable size 24 align 16 = 0100000000000000feffffffffffffff03
@packed: variable size 6 align 2 = 01ffffff0002
@tail: variable size 1000000000001 align 16 = 07
@text: variable private local unnamed constant size 4 align 1 string 1 = 615c0a
@wide_text: variable constant size 6 align 2 string 2 = 000101
@no_text: variable constant size 4 align 1 = 610062
@huge: variable size 16 align 8 = fffffffffffffffffeffffffffffffff
@floats: variable size 24 align 16 = 003e803f000000800000a07f010000009a9999999999b93f
@quad: variable size 16 align 16 = 0100000000000000000000000000ff3f
@lanes: variable size 8 align 8 = 0500050005
@pointers: variable size 8 align 4 = 0000000010 at 0 4 padded - 40
@difference: variable size 4 align 4 at 0 4 text difference 4
@widened: variable size 8 align 8 at 0 4 text - 0
)ir");
}

TEST(ReadGlobals, Properties) {
  const std::string found = describeBothForms(R"ir(
module asm "one"
module asm "two"
$group = comdat nodeduplicate
$shared = comdat any
@first = alias i8, getelementptr (i8, ptr @second, i32 1)
@second = internal alias i8, getelementptr (i8, ptr @shared, i32 2)
@chosen = ifunc void (), ptr @"\01choose"
@0 = internal thread_local(initialexec) global i32 0, section "own", comdat($group), align 16
@shared = linkonce_odr hidden global i32 0, comdat
@optional = extern_weak addrspace(3) global i8
@borrowed = available_externally constant i8 1
@"caf\C3\A9" = common global i8 0 #1
@llvm.used = appending global [1 x ptr] [ptr @shared], section "llvm.metadata"
@llvm.global_ctors = appending global [1 x { i32, ptr, ptr }] [{ i32, ptr, ptr } { i32 7, ptr @choose, ptr null }]
declare ptr @choose()
define weak protected ptr @"\01choose"() unnamed_addr cold #0 align 8 {
  ret ptr @choose
}
attributes #0 = { "key"="value" uwtable(sync) alignstack=16 memory(none) }
attributes #1 = { "mark" }
!llvm.module.flags = !{!0, !1}
!0 = !{i32 1, !"number", i32 -3}
!1 = !{i32 1, !"text", !"a\22b"}
)ir");
  expectLines(found, R"ir(
assembly [one
two
] debug false
@__unnamed_1: variable internal local tls 3 section own comdat group false size 4 align 16
@shared: variable linkonce retained local visibility 1 comdat shared true size 4 align 4
@optional: variable extern_weak declared space 3 size 1 align 1
@borrowed: variable declared constant size 1 align 1
@café: variable common size 1 align 1 mark=
@llvm.used: variable reserved section llvm.metadata
@llvm.global_ctors: variable reserved
@choose: function weak local unnamed visibility 2 align 8 alignstack=16 cold= key=value memory= uwtable=sync
@first: alias size 1 of shared 3
@second: alias internal local size 1 of shared 2
@chosen: ifunc of choose 0
constructor 7 @choose
flag number -3 []
flag text 0 [a"b]
function @choose() -> i32 cold
b0:
  entry
  ret @choose
)ir");
}

}  // namespace
}  // namespace cg::testing
