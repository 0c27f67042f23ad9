// Input that is malformed, untidy, too large or not supported.
#include <gtest/gtest.h>

#include <random>

#include "read_support.h"

namespace cg::testing {
namespace {

std::string errorOf(std::string_view input) {
  const std::string text = describeIr(input);
  const size_t start = text.find("error: ");
  return start == std::string::npos ? "no error" : text.substr(start + 7, text.size() - start - 8);
}

/// The body starts on line 2.
std::string inFunction(const std::string& body) {
  return "define void @f(i32 %x, ptr %p) {\n" + body + "\nret void\n}\n";
}

std::string repeat(std::string_view text, size_t count) {
  std::string result;
  while (count-- > 0) result += text;
  return result;
}

void expectRefusal(const std::string& text, std::string_view construct) {
  for (const std::string& input : {text, assembleIr(text)}) {
    const std::string error = errorOf(input);
    EXPECT_TRUE(error.find(construct) != std::string::npos && error.ends_with("is not supported")) << error;
  }
}

constexpr std::string_view kSample = R"(; A comment with a " and a }
%node = type { i32, [2 x ptr] }
@table = constant [2 x ptr] [ptr blockaddress(@f, %loop), ptr getelementptr (%node, ptr @table, i32 0, i32 1)]
@"quoted }" = global [3 x i8] c"}{;"
define i32 @f(ptr %p, <2 x i32> %v) nounwind {
entry: ; }
  %slot = alloca %node
  br label %loop
loop: /* { */
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %at = getelementptr %node, ptr %slot, i32 0, i32 1, i32 %i
  %sum = call { i32, i1 } @llvm.uadd.with.overflow.i32(i32 %i, i32 1)
  %next = extractvalue { i32, i1 } %sum, 0
  store <2 x i32> %v, ptr %at
  switch i32 %next, label %loop [ i32 9, label %done ], !prof !0
done:
  %result = call i32 @f(ptr @"quoted }", <2 x i32> <i32 1, i32 2>)
  ret i32 %result
}
declare { i32, i1 } @llvm.uadd.with.overflow.i32(i32, i32)
!0 = !{!"branch_weights", i32 7, i32 1}
)";

TEST(ReadErrors, UntidyTextReadsTheSame) {
  std::string untidy = "\xEF\xBB\xBF";
  for (const char c : kSample.substr(0, kSample.size() - 1)) untidy += c == '\n' ? "\r\n" : std::string(1, c);
  EXPECT_EQ(describeIr(untidy), describeBothForms(kSample));
}

TEST(ReadErrors, WrappedBitcodeReadsTheSame) {
  const std::string bitcode = assembleIr(kSample);
  const uint32_t header[] = {0x0B17C0DE, 0, 20, static_cast<uint32_t>(bitcode.size()), 0};
  EXPECT_EQ(describeIr(std::string(reinterpret_cast<const char*>(header), sizeof header) + bitcode),
            describeIr(bitcode));
}

TEST(ReadErrors, GiveThePlaceAndTheCause) {
  EXPECT_EQ(errorOf("int main() {}"), "1:1: expected LLVM IR, but found 'int'");
  EXPECT_EQ(errorOf("@a = global i8 0\n@a = global i8 1"), "2:1: 'a' is defined twice");
  EXPECT_EQ(errorOf("@a = global ptr @b"), "1:17: 'b' is not defined");
  EXPECT_EQ(errorOf("@a = global float 0.1"), "1:19: expected a constant of type f32, but found '0.1'");
  EXPECT_EQ(errorOf(inFunction("%a = add i32 %x %x")), "2:17: expected ',', but found '%x'");
  EXPECT_EQ(errorOf(inFunction("%a = add i32 %x, %y")), "2:18: this value is not defined");
  EXPECT_EQ(errorOf(inFunction("%x = add i32 1, 1")), "2:1: this value is defined twice");
  EXPECT_EQ(errorOf(inFunction("  %a = add i32 %x, %p")), "2:3: expected i32, but the type is ptr");
  EXPECT_EQ(errorOf(inFunction("%a = zext i32 %x to i8")), "2:1: this cast cannot turn i32 into i8");
  EXPECT_EQ(errorOf(inFunction("br label %nowhere")), "2:10: this block is not defined");
  EXPECT_TRUE(errorOf(assembleIr(kSample).substr(0, 100)).starts_with("byte "));
}

TEST(ReadErrors, DefinitionsMustDominateUses) {
  for (const char* body : {"%a = add i32 %a, 1", "%a = add i32 %b, 1\n%b = add i32 %x, 1",
                           "%a = bitcast i32 %a to i32\nstore i32 %a, ptr %p",
                           "switch i32 %x, label %a [i32 0, label %b]\na: %y = add i32 %x, 1\nbr label %b\n"
                           "b: store i32 %y, ptr %p"}) {
    EXPECT_NE(errorOf(inFunction(body)).find("does not dominate"), std::string::npos) << body;
  }
}

TEST(ReadErrors, PhisMustListThePredecessors) {
  EXPECT_EQ(errorOf(inFunction("br label %a\na: %y = phi i32 [0, %a]")),
            "1:13: the blocks that a phi lists are not the predecessors of its own");
}

TEST(ReadErrors, RefusalsNameTheConstruct) {
  expectRefusal(inFunction("%a = load x86_fp80, ptr %p"), "x86_fp80");
  expectRefusal(inFunction("%a = load <vscale x 2 x i32>, ptr %p"), "scalable vector");
  expectRefusal(inFunction("call void %p(ptr swiftself %p)"), "swiftself");
  expectRefusal(inFunction("call void %p() [\"deopt\"()]"), "deopt");
  expectRefusal(inFunction("call void asm alignstack \"\", \"\"()"), "alignstack");
  expectRefusal(inFunction("call void @llvm.unheard.of()") + "declare void @llvm.unheard.of()", "llvm.unheard.of");
  expectRefusal("define void @f() personality ptr @f { resume i32 0 }", "resume");
  expectRefusal("define void @f() prefix i32 1 { ret void }", "prefix data");
  expectRefusal("define void @f() !kcfi_type !{i32 1} { ret void }", "kcfi_type");
  expectRefusal("@a = global i32 xor (i32 ptrtoint (ptr @a to i32), i32 1)", "constant expression");
}

TEST(ReadErrors, LimitsAreStated) {
  expectRefusal(inFunction("%a = load i16385, ptr %p"), "over 16384 bits");
  expectRefusal(inFunction("%a = load <16385 x i8>, ptr %p"), "over 16384 lanes");
  expectRefusal(inFunction("%a = load [256 x [256 x i8]], ptr %p"), "over 65535 members");
  expectRefusal("@a = global { [2000000000 x i8], i8 } { [2000000000 x i8] undef, i8 1 }", "over 1 GiB");
  for (const std::string& text : {"@a = external global " + repeat("{", 100000) + repeat("}", 100000),
                                  std::string("%a = type { %a }"), std::string("@a = alias i8, ptr @a")}) {
    EXPECT_NE(errorOf(text).find("circular"), std::string::npos) << errorOf(text);
  }
}

/// `describeIr` lets only our own errors through, and verifies each function that is accepted.
TEST(ReadErrors, DamagedInputIsReadOrRejected) {
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): the test must repeat.
  for (const std::string& input : {std::string(kSample), assembleIr(kSample)}) {
    for (size_t size = 0; size < input.size(); size += 7) describeIr(input.substr(0, size));
    for (int i = 0; i < 3000; ++i) {
      std::string damaged = input;
      damaged[random() % input.size()] ^= static_cast<char>(1 << random() % 8);
      describeIr(damaged);
    }
  }
}

}  // namespace
}  // namespace cg::testing
