// The verifier, on functions that no reader would make.
#include <gtest/gtest.h>

#include "ir/verifier.h"
#include "support/error.h"

namespace cg {
namespace {

class Verifier : public ::testing::Test {
 protected:
  Verifier() {
    function.reset(module, {});
    block = function.newBlock();
  }

  Instr& add(Type result, ValueId left, ValueId right) {
    Instr& instr = *function.create(Op::Add, {Operand()}, {Operand::of(left), Operand::of(right)});
    function.define(instr, 0, function.newValue(result));
    block->append(&instr);
    return instr;
  }
  void terminate(Op op = Op::Return) { block->append(function.create(op, 0, 0)); }

  std::string problem(IrForm form = IrForm::Ssa) {
    try {
      verify(function, form);
      return "";
    } catch (const Error& error) {
      return error.what();
    }
  }

  static constexpr Type kWord = Type::integer(32);
  Module module;
  Function function;
  Block* block;
};

TEST_F(Verifier, WantsATerminatorOnlyInSsaForm) {
  EXPECT_EQ(problem(), "invalid IR: block b0: it does not end in a terminator");
  EXPECT_EQ(problem(IrForm::Allocated), "");
}

TEST_F(Verifier, CountsSuccessors) {
  terminate(Op::Jump);
  EXPECT_EQ(problem(), "invalid IR: it needs one successor, in `jump`");
}

TEST_F(Verifier, ChecksTypes) {
  add(kWord, function.number(kWord, 1), function.number(kBool, 1));
  terminate();
  EXPECT_EQ(problem(), "invalid IR: an operand has the wrong type, in `%2:i32 = add 1, true`");
}

TEST_F(Verifier, AcceptsOnlyAConstantInNoBlock) {
  const ValueId one = function.number(kWord, 1);
  Instr& first = add(kWord, one, one);
  add(kWord, first.result(), one);
  terminate();
  EXPECT_EQ(problem(), "");
  erase(first);
  EXPECT_EQ(problem(), "invalid IR: the definition of %1 does not dominate its use, in `%2:i32 = add %1, 1`");
  function[first.result()].op = first.op = Op::FirstOfTarget;
  EXPECT_EQ(problem(), "");
}

}  // namespace
}  // namespace cg
