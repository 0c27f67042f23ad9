// Adds a few lines to a small description, and checks what the generator makes of them.
#include <gtest/gtest.h>

#include <nlohmann/json.hpp>
#include <regex>

#include "scratch.h"
#include "target/rule_arithmetic.h"
#include "write/writers.h"

namespace cg::gen {
namespace {

const std::string kProject = PROJECT_FOLDER;

class Generator : public ::testing::Test {
 protected:
  void write(const std::string& addition) const {
    scratch_.write("test.cgd", addition + "\ninclude \"" + kProject + "/tests/generator/toy.cgd\"\n");
  }

  /// Returns the errors. The prelude is left out, as it would be most of the work.
  std::string load(const std::string& addition) {
    write(addition);
    scratch_.write("empty.cgd", "");
    diagnostics_ = std::make_unique<Diagnostics>();
    model_ = loadDescription(scratch_.path("test.cgd"), scratch_.path("empty.cgd"), *diagnostics_);
    return std::regex_replace(diagnostics_->render(), std::regex(scratch_.path("")), "");
  }

  testing::Scratch scratch_;
  std::unique_ptr<Diagnostics> diagnostics_;
  std::unique_ptr<Model> model_;
};

TEST_F(Generator, AnErrorHasItsPlaceAnExcerptAndTheNearestName) {
  EXPECT_EQ(load("\n\tselect sub(a, b) => ADDD(a, b)"),
            "test.cgd:2:22: error: unknown name 'ADDD'; expected an operation, an instruction or a function "
            "(did you mean 'ADD'?)\n"
            "  \tselect sub(a, b) => ADDD(a, b)\n"
            "  \t                    ^\n");
}

TEST_F(Generator, ReportsEveryMistakeOnceAndNoneThatFollowFromIt) {
  const std::string errors = load(
      "def broken(k) = k + missing\n"
      "combine add(x, k: const) if broken(k) => x\n"
      "for T in i8, i16 {\n  combine sub.T(x, y) => x + y\n}\n"
      "class FPR holds f32 in f0\n");
  const std::regex place(R"(test.cgd:(\d+):\d+: error)");
  std::vector<std::string> lines;
  for (std::sregex_iterator at(errors.begin(), errors.end(), place); at != std::sregex_iterator(); ++at)
    lines.push_back((*at)[1]);
  EXPECT_EQ(lines, (std::vector<std::string>{"1", "4", "6"})) << errors;
}

TEST_F(Generator, NamesTheCauseOfEachKindOfMistake) {
  const std::pair<const char*, const char*> kCases[] = {
      {"combine add(x, y) => => x", "1:22: error: unexpected '=>'"},
      {"include \"absent.cgd\"", "cannot find"},
      {"frobnicate 3", "'frobnicate' does not start a declaration"},
      {"feature fast", "'fast' is already declared"},
      {R"(spelling "a {x}" is "b {y}")", "both sides of a spelling need the same holes"},
      {R"(assembler memory "[]")", "this needs {} for the operand"},
      {"for (a, b) in (1, 2), (3, 4, 5) {\n}", "this row has 3 entries for 2 variables"},
      {"def loop(k) = loop(k)", "'loop' is defined in terms of itself"},
      {"combine add(x) => x", "'add' takes 2 arguments here, not 1"},
      {"combine add.i32(x, y: i64) => x", "this operand of 'add' has type i32"},
      {"combine icmp.i32(p, x, y) => x", "'icmp' gives a value of type i1, but this is a value of type i32"},
      {"combine sub(x, y) => zext(x)", "the type is not known"},
      {"combine sub(x, y) => x + y", "values need an operation"},
      {"legalize sub(x, y) => ADD(x, y)", "'ADD' is a machine instruction"},
      {"combine add(load(p), y) => y", "can name only constants outside that load"},
      {"select constant(k: const) => add.i32(k, 1)", "a constant takes one instruction"},
      {"expand copy(d, s) => ADD(d, s)", "'ADD' takes 3 arguments here, not 2"},
      {"expand copy(d, s) => ADD(d, s, 1)", "expected a register, but this is an integer"},
      {"expand copy(d, s) => ADD(d, s, s) when 1", "only a predicable instruction takes 'when'"},
      {"instr X(d: out GPR) {\n syntax \"x {e}\"\n bits 00000 d\n does d = 0\n}", "names 'e', which is not an operand"},
      {"instr X(d: out GPR) {\n syntax \"x\"\n bits 0000 d\n does d = 0\n}", "but this has 7"},
      {"instr X(d: out GPR) {\n syntax \"x\"\n bits 00000 d\n}", "this needs a 'does' clause"},
      {"pseudo X(d: out GPR, k: u4) {\n does d = k\n}\nselect trap() => X(16)", "16 does not fit 'u4'"},
      {"operand O : i32 {\n (a: GPR) means a syntax \"\" bits a\n (k: u4) means k syntax \"\" bits k\n}",
       "this form has 4 bits, but the first has 3"},
      {"instr X(d: out GPR) {\n syntax \"x\"\n encoding fast(e: GPR) bits 00000 d\n does d = 0\n}",
       "expected an operand's name"},
      {"instr X(d: out GPR) {\n syntax \"x\"\n encoding fast(d: u3) bits 00000 d\n does d = 0\n}",
       "'u3' is no part of 'GPR'"},
      {"operand O : i32 {\n (a: GPR) means a syntax \"\"\n}\n"
       "instr X(x: O) {\n syntax \"x\"\n encoding fast(x: u8) bits x\n does goto(x)\n}",
       "no form of 'O' means this"},
      {"operand O : i32 {\n (a: GPR) means a syntax \"\"\n}\n"
       "instr X(x: O) {\n syntax \"x\"\n bits 00000000 x\n does goto(x)\n}",
       "a form of 'O' has no bits"},
      {"instr X() {\n syntax \"x\"\n bits 00000000\n encoding fast bits own[8:1]\n does trap()\n}", "has only 8 bits"},
      {"instr X() {\n syntax \"x\"\n format absent\n does trap()\n}", "no format is called 'absent'"},
      {"format f(a) {\n}\ninstr X() {\n format f\n does trap()\n}", "'f' takes 1 argument, not 0"},
      {"pseudo Y(d: out GPR) {\n does d = 0\n}\n"
       "instr X() replaces Y {\n syntax \"x\"\n bits 00000000\n does trap()\n}",
       "need the same operands"},
      {"instr X() prefix {\n syntax \"x\"\n bits 00000000\n does trap()\n}", "there is one prefix"},
      {"immediate I in 0..3 aligned 4", "goes with 'relative'"},
      {R"(platform fast objects elf machine 1 temporary_prefix "L")", "expected one of macho, coff"},
      {"platform fast {\n objects coff\n machine 1\n temporary_prefix \"L\"\n relocation 1\n}",
       "either 'in' immediates, or for so many 'bytes'"},
      {"legal f32 in GPR", "'GPR' does not hold f32"},
      {"reserve r7 if pic", "'pic' is not known here"},
  };
  for (const auto& [addition, expected] : kCases) {
    const std::string errors = load(addition);
    EXPECT_NE(errors.find(expected), std::string::npos) << addition << "\n" << errors;
  }
}

TEST_F(Generator, AFamilyGivesAnInstructionAndARulePerRow) {
  ASSERT_EQ(load("for (NAME, op, code) in (SUB, sub, 10), (XOR, xor, 11) {\n"
                 "  instr ${NAME}_rr(d: out GPR, a: GPR, b: GPR) {\n"
                 "    syntax \"{mnemonic} {d}, {a}, {b}\"\n    bits 00000 code d a b\n    does d = op(a, b)\n  }\n}"),
            "");
  const nlohmann::json json = nlohmann::json::parse(dumpJson(*model_));
  EXPECT_EQ(json["instructions"][1]["name"], "XOR_rr");
  EXPECT_EQ(json["instructions"][1]["syntax"], "xor {d}, {a}, {b}");
  EXPECT_EQ(json["instructions"][1]["words"][0][1], nlohmann::json({{"width", 2}, {"value", 3}}));
  EXPECT_EQ(json["rules"]["select"][1]["patterns"][0][0], "xor");
  EXPECT_EQ(json["rules"]["select"][1]["result"], nlohmann::json::parse(R"(["do", ["XOR_rr", "a", "b"]])"));
}

TEST_F(Generator, AListInARowStandsForItsMembers) {
  ASSERT_EQ(load("for (NAME, regs, sum) in (ONE, a, add(a, 1)), (TWO, (a, b), add(a, b)) {\n"
                 "  for (SUFFIX, WAY, kept) in (new, out, ()), (same, inout, x) {\n"
                 "    pseudo ${NAME}_${SUFFIX}(d: WAY GPR, regs: GPR) manual {\n      does d = sum\n    }\n"
                 "    select mul(x, add(a, b)) => ${NAME}_${SUFFIX}(kept, regs)\n  }\n}"),
            "");
  std::vector<u32> uses;
  for (const Instruction& instruction : model_->instructions) uses.push_back(instruction.useCount);
  EXPECT_EQ(uses, (std::vector<u32>{1, 2, 2, 3, 2}));
}

TEST_F(Generator, RulesForVectorsAreKeptApart) {
  ASSERT_EQ(load("vector select mul(a, b) => ADD(a, b)"), "");
  EXPECT_NE(writeVectorRules(*model_).find("test.cgd:1\n"), std::string::npos);
  EXPECT_EQ(writeMatcher(*model_).find("test.cgd:1\n"), std::string::npos);
  EXPECT_NE(load("vector combine mul(a, b) => a").find("only 'legalize' and 'select'"), std::string::npos);
}

TEST_F(Generator, TheLargerPatternIsTriedFirstWhateverTheOrder) {
  ASSERT_EQ(load("select mul(a, b) => ADD(a, b)\nselect mul(add(a, b), c) => ADD(a, c)"), "");
  const std::string matcher = writeMatcher(*model_);
  ASSERT_NE(matcher.find("test.cgd:1\n"), std::string::npos);
  EXPECT_LT(matcher.rfind("test.cgd:2\n"), matcher.find("test.cgd:1\n"));
}

TEST_F(Generator, LineEndsAndAByteOrderMarkMakeNoDifference) {
  const std::string clean = "// Größe\ndef twice(k) =\n  2 * k\ncombine add(x, k: const) if twice(k) == 0\n  => x";
  ASSERT_EQ(load(clean), "");
  const std::string expected = dumpJson(*model_);
  ASSERT_EQ(load("\xEF\xBB\xBF" + std::regex_replace(clean, std::regex("\n"), "\r\n")), "");
  EXPECT_EQ(dumpJson(*model_), expected);
}

TEST_F(Generator, StringsStayDataInGeneratedCode) {
  ASSERT_EQ(load(R"(legalize trap() => call("a\"); */ evil(\""))"), "");
  EXPECT_EQ(writeLegalizer(*model_).find("evil"), std::string::npos);
  EXPECT_NE(writeRegisterInfo(*model_).find(R"("a\042); */ evil(\042")"), std::string::npos);
}

TEST_F(Generator, WritesOnlyTheFilesThatChange) {
  const std::string generate = GENERATOR " test.cgd -o out";
  write("");
  ASSERT_TRUE(scratch_.run(generate + " && touch -d 2000-01-01 out/* && touch -d 2001-01-01 stamp").succeeded);
  write("select sub(a, b) => ADD(a, b)");
  EXPECT_EQ(scratch_.run(generate + " && find out -name '*.cpp' -newer stamp").output, "out/matcher.cpp\n");
}

TEST_F(Generator, WritesNothingAfterAMistake) {
  write("nonsense");
  EXPECT_EQ(scratch_.run(GENERATOR " test.cgd -o out 2>/dev/null; echo $?; test ! -e out && echo none").output,
            "1\nnone\n");
}

TEST(Reciprocal, DividesEveryByteExactly) {
  using namespace arithmetic;
  for (i64 divisor = 3; divisor < 128; ++divisor) {
    if (isPowerOfTwo(divisor)) continue;
    const i64 shift = reciprocalShift(divisor, 8, 8);
    const i64 factor = asUnsigned(reciprocal(divisor, 8, shift), 8) + (shift > highestBit(divisor) ? 256 : 0);
    for (i64 dividend = 0; dividend < 256; ++dividend) ASSERT_EQ(dividend * factor >> (8 + shift), dividend / divisor);
  }
}

}  // namespace
}  // namespace cg::gen
