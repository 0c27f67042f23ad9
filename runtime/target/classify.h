// How widely an operation's results are spread over the lanes, given how its operands are.
#pragma once

#include "target/rewriter.h"

namespace cg {

inline Classification classify(Rewriter& rewriter, Instr& instr) {
  switch (instr.op) {
    case Op::Phi:
    case Op::Uniformly:
    case Op::Concat:
    case Op::Slice: return Classification::Follows;
    case Op::FirstLane:
    case Op::ReadLane:
    case Op::Ballot: return Classification::Uniform;
    default: break;
  }
  return static_cast<Classification>(
      rewriter.ask(rewriter.target().classify, instr, static_cast<i64>(Classification::InLanes)));
}

inline Spread spreadOf(const Instr& instr, Classification kind, Spread widestOperand) {
  if (instr.op == Op::Uniformly && widestOperand == Spread::Vector) return Spread::Scalar;
  switch (kind) {
    case Classification::Follows: return widestOperand;
    case Classification::InLanes: return std::max(widestOperand, Spread::Vector);
    case Classification::Divergent: return Spread::Divergent;
    case Classification::Uniform: break;
  }
  return Spread::Scalar;
}

}  // namespace cg
