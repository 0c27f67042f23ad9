// What the assembler refuses, and where it points. tests/assembly has what it takes.
#include <fmt/format.h>
#include <gtest/gtest.h>

#include "driver/builtin_targets.h"
#include "driver/compiler.h"

namespace cg {
namespace {

constexpr const char* kArm = "armv7a-linux-gnueabihf";

Compilation assembleFor(const char* triple, std::string_view text) {
  return assemble(text, {.triple = triple}, builtinTargets());
}

std::string errorOf(std::string_view text, const char* triple = kArm) {
  const Compilation result = assembleFor(triple, text);
  return result.errorPlace + " " + result.error.value_or("");
}

std::string inlineErrorOf(std::string_view call, const char* triple = kArm) {
  const std::string module = fmt::format("define void @f() {{\n call void asm sideeffect {}\n ret void\n}}", call);
  return compile(module, {.triple = triple, .fileType = FileType::Object}, builtinTargets()).error.value_or("");
}

TEST(Assembler, PointsAtTheStatement) {
  EXPECT_EQ(errorOf("nop\n\n  nop;  frob r0 @ comment"), ":3:9 arm has no such instruction, in `frob r0`");
  EXPECT_EQ(errorOf("/* one\ntwo */ .frob"), ":2:8 this directive is not supported, in `.frob`");
  EXPECT_EQ(errorOf("nop\nb 1f\nnop"), ":2:1 the label '.L1f' is not defined, in `b 1f`");
  EXPECT_EQ(errorOf(".macro m x\n .byte \\x\n.endm\nm 256"), ":2:2 256 does not fit in 8 bits, in `.byte 256`");
}

TEST(Assembler, SaysWhatIsWrong) {
  const std::pair<const char*, const char*> cases[] = {
      {"add r0, r0, #0x101", "out of range"},
      {"ldr r0, [r1, #4096]", "out of range"},
      {"mov r0, #later\n.set later, 0x101", "out of range"},
      {"add r0, r1, d0", "goes on with 'd0'"},
      {"sdiv r0, r1, r2", "the processor lacks"},
      {"mov r0, #unknown", "'unknown' is not a constant"},
      {"ldr r0, far\n.space 5000\nfar:", "out of reach"},
      {"ldr r0, elsewhere", "not a label of this section"},
      {"a:\na:", "'a' is already defined"},
      {".equiv a, 1\n.equiv a, 2", "'a' is already defined"},
      {".set a, b\n.set b, a", "in terms of itself"},
      {".long 1 / 0", "division by zero"},
      {".long a + b", "no relocation"},
      {".long a * 2", "only be added or subtracted"},
      {".long 99999999999999999999", "not a number"},
      {".long 1 2", "expected the end"},
      {".ascii \"open", "not closed"},
      {"/* open", "not closed"},
      {".bss\n.byte 1", "only zeros"},
      {".section a, \"a\"\n.section a, \"aw\"", "other flags"},
      {".section a, \"o\"", "flag 'o' is not supported"},
      {".popsection", "no '.pushsection'"},
      {".balign 3", "power of two"},
      {".if 1", "no '.endif'"},
      {".else", "no '.if'"},
      {".if later\n.endif", "expected a constant"},
      {".rept 2\nnop", "no '.endr'"},
      {".endm", "nothing is open"},
      {".macro m a:req\n.endm\nm", "'a' is missing"},
      {".macro m\n.endm\nm 1", "takes 0 arguments"},
      {".error \"stop\"", "stop"},
      {".thumb; moveq r0, r1", "gives it its condition"},
      {".thumb; it eq; movne r0, r1", "another condition"},
      {".thumb; it eq; adds r0, r1, r2", "another condition"},
      {".thumb; itt eq; beq 1f; moveq r0, r1; 1:", "must be the last"},
      {".thumb; ite eq; moveq r0, r1", "is missing"},
      {".thumb; 1: cbz r0, 1b", "out of reach"},
      {".fnstart\n.personality p\n.cantunwind\n.fnend", "has no personality"},
      {".handlerdata", "no '.fnstart'"},
      {".fnend", "no '.fnstart'"},
      {".fnstart\n.save {d8}", "other registers"},
  };
  for (const auto& [text, problem] : cases)
    EXPECT_TRUE(errorOf(text).find(problem) != std::string::npos) << errorOf(text);
  EXPECT_EQ(errorOf("r1 = -r2", "bpfel").substr(0, 19), ":1:1 no instruction");
  EXPECT_EQ(errorOf("r1 = 0x100000000", "bpfel"), ":1:1 an operand is out of range, in `r1 = 0x100000000`");
}

TEST(Assembler, BoundsWhatLittleTextCanAskFor) {
  const std::pair<std::string, const char*> cases[] = {
      {".macro m\nm\n.endm\nm", "nested more than"},
      {".macro m x\nm \\x\\x\\x\\x\n.endm\nm a", "too much text"},
      {".rept 1 << 40\nnop\n.endr", "too much text"},
      {".rept 9999\n.rept 9999\n.rept 0\n.endr\n.endr\n.endr", "too much text"},
      {".fill 1 << 40, 8, 1", "too large"},
      {".p2align 60", "power of two"},
      {".long " + std::string(100000, '('), "nested too deeply"},
  };
  for (const auto& [text, problem] : cases)
    EXPECT_TRUE(errorOf(text).find(problem) != std::string::npos) << errorOf(text);
}

TEST(Assembler, TakesWindowsLineEndsAndAByteOrderMark) {
  const Compilation plain = assembleFor(kArm, "a: nop @ one\n.ifc x, x\n.ascii \"b\"\n.endif");
  ASSERT_EQ(plain.error, std::nullopt);
  EXPECT_EQ(assembleFor(kArm,
                        "\xEF\xBB\xBF"
                        "a: nop @ one\r\n.ifc x, x\r\n.ascii \"b\"\r\n.endif\r\n")
                .output,
            plain.output);
}

TEST(InlineAssembly, ErrorsNameTheFunctionAndTheLine) {
  EXPECT_EQ(
      inlineErrorOf(R"("nop\0A\09mov r0, r1, $0", "i"(i32 3))"),
      "in function 'f': line 2 of inline assembly: no instruction of arm goes on with ', #3', in `mov r0, r1, #3`");
  EXPECT_EQ(inlineErrorOf(R"("mov r0, $1", "r"(i32 3))"),
            "in function 'f': inline assembly: '$1' names no operand, in `mov r0, $1`");
  EXPECT_EQ(inlineErrorOf(R"("r0 = ${0:H}", "r"(i64 3))", "bpfel"),
            "in function 'f': inline assembly: the modifier 'H' is not supported for this operand, in `r0 = ${0:H}`");
  EXPECT_EQ(inlineErrorOf(R"("goto nowhere", ""())", "bpfel"),
            "in assembly: 'nowhere' is not a label of this section, in `goto nowhere`");
  EXPECT_EQ(inlineErrorOf(R"(".data", ""())"), "in function 'f': inline assembly ends in the section '.data'");
}

}  // namespace
}  // namespace cg
