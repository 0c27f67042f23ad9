// What the readers tell a target with lanes about parameters, instructions and metadata.
#include <fmt/format.h>
#include <gtest/gtest.h>

#include "read/reader.h"
#include "read_support.h"

namespace cg::testing {
namespace {

using Check = std::function<void(const Module&, const Function&)>;

/// Checks the first function, from text and from bitcode.
void checkBothForms(const std::string& text, bool hasLanes, const Check& check) {
  static const Intrinsic kIntrinsics[] = {{"llvm.test.own", Op{1000}}};
  static const std::vector<InstrInfo> kInstructions(1000);
  const Target target = {.hasLanes = hasLanes, .instrs = kInstructions, .intrinsics = kIntrinsics};
  const std::string withLayout = "target datalayout = \"e-p:64:64-p3:32:32-p5:32:32-i64:64-A5\"\n" + text;
  for (const std::string& input : {withLayout, assembleIr(withLayout)}) {
    Module module;
    const auto reader = readModule(input, module, [&](std::string_view) -> const Target& { return target; });
    const std::unique_ptr<BodyReader> bodies = reader->newBodyReader();
    Function function;
    function.reset(module, module.bodies.front());
    bodies->read(0, function);
    check(module, function);
  }
}

/// The flags of each instruction after the entry, or for an assumption its bits.
std::string hintsOf(const Function& function) {
  std::string text;
  for (const Instr* instr = function.blocks.front()->first->next; instr->next; instr = instr->next) {
    text +=
        instr->op == Op::AssumeZExt ? fmt::format("bits{} ", instr->attribute(1)) : fmt::format("{} ", instr->flags);
  }
  return text;
}

TEST(ReadHints, Parameters) {
  const std::string text = R"ir(
declare fastcc void @g(ptr addrspace(3), i32)
define amdgpu_kernel void @f({ i8, i64 } %a, ptr addrspace(3) noalias align 4 %b,
                             ptr addrspace(4) byref([3 x i32]) align 16 %c, <3 x i32> %d) {
  call fastcc void @g(ptr addrspace(3) %b, i32 0)
  ret void
}
)ir";
  checkBothForms(text, false, [](const Module& module, const Function& function) {
    EXPECT_EQ(module.stackSpace, 5);
    EXPECT_EQ(module.stackPointer, Type::integer(32));
    EXPECT_EQ(module.symbols[SymbolId(0)].convention, 8U);
    EXPECT_EQ(module.symbols[SymbolId(1)].convention, 91U);
    std::string found;
    for (const Argument& part : function.signature.arguments) {
      found +=
          fmt::format("{} {} {} {} {} {:d}{:d}{:d}, ", part.parameter, part.parameterBytes, part.parameterAlignment,
                      part.pointeeAlignment, part.addressSpace, part.isPointer, part.byReference, part.noAlias);
    }
    EXPECT_EQ(found, "0 16 8 0 0 000, 0 16 8 0 0 000, 1 4 4 4 3 101, 2 12 16 16 4 110, 3 16 16 0 0 000, ");
    const std::span<const Argument> passed = function.signatures.front().arguments;
    EXPECT_TRUE(passed[0].isPointer && passed[0].addressSpace == 3 && !passed[1].isPointer);
  });
}

TEST(ReadHints, Instructions) {
  const std::string text = R"ir(
declare range(i32 0, 1024) i32 @llvm.test.own()
declare float @llvm.sqrt.f32(float)
define void @f(ptr %p, float %x) {
  %a = load i32, ptr %p, !invariant.load !0, !range !1
  %b = load i32, ptr %p, !test.noclobber !0, !range !2
  %c = fmul contract float %x, %x
  %d = fdiv afn float %x, %c, !fpmath !3
  %e = fdiv float %x, %d, !fpmath !4
  %f = call fast float @llvm.sqrt.f32(float %e)
  %g = call i32 @llvm.test.own()
  %h = call i32 @llvm.test.own(), !range !1
  %i = add nuw i32 %g, %h
  %j = uitofp nneg i32 %i to float
  ret void
}
!0 = !{}
!1 = !{i32 0, i32 4, i32 8, i32 64}
!2 = !{i32 -1, i32 4}
!3 = !{float 2.5}
!4 = !{float 1.0}
)ir";
  checkBothForms(text, true, [](const Module&, const Function& function) {
    EXPECT_EQ(hintsOf(function), "64 bits6 1 1 6 0 3 0 bits10 0 bits6 2 0 ");
  });
  checkBothForms(text, false,
                 [](const Module&, const Function& function) { EXPECT_EQ(hintsOf(function), "0 0 0 0 0 0 0 0 2 0 "); });
}

TEST(ReadHints, Metadata) {
  const std::string text = R"ir(
define void @f() !shape !0 {
  ret void
}
!version = !{!1}
!0 = !{i32 64, !"wide"}
!1 = !{i32 2}
)ir";
  checkBothForms(text, true, [](const Module& module, const Function& function) {
    MetadataDecoder& metadata = *function.metadata;
    const std::span<const MetadataId> shape = metadata.operands(function.source.attachment("shape"));
    ASSERT_EQ(shape.size(), 2U);
    EXPECT_EQ(metadata.decode(shape[0]).number, 64);
    EXPECT_EQ(metadata.text(shape[1]), "wide");
    ASSERT_EQ(module.metadata->named("version").size(), 1U);
    EXPECT_EQ(metadata.decode(metadata.operands(module.metadata->named("version")[0])[0]).number, 2);
    EXPECT_TRUE(module.metadata->named("other").empty());
  });
}

}  // namespace
}  // namespace cg::testing
