#include "simulate/program.h"

#include <fmt/format.h>

#include "simulate/decoder.h"
#include "simulate/disassembler.h"
#include "support/error.h"
#include "target/rewriter.h"

namespace cg {

Program::Program(const Subtarget& subtarget, std::span<const u8> code, u64 start) : code_(code), start_(start) {
  module_.pointer = Type::integer(subtarget.target.pointerBits);
  decoded_.subtarget = meaning_.subtarget = &subtarget;
  decoded_.reset(module_, {});
}

std::string Program::print(const Instr& instr) { return printDecoded(decoded_, instr); }

const Lifted& Program::at(u64 address) {
  if (const auto known = lifted_.find(address); known != lifted_.end()) return known->second;
  if (address - start_ >= code_.size()) fail("control has left the code");
  const std::span<const u8> bytes = code_.subspan(address - start_);
  const Instr* instr = Decoder(decoded_).decode(bytes, address);
  if (!instr)
    fail("no instruction is known that starts with {:02x}",
         fmt::join(bytes.first(std::min<size_t>(bytes.size(), 8)), " "));
  return lifted_[address] = lift(*instr);
}

Lifted Program::lift(const Instr& instr) {
  const Target& target = subtarget().target;
  if (instr.isPredicated()) fail("a predicated instruction cannot be simulated");
  meaning_.reset(module_, {});
  Instr* copy = meaning_.clone(instr);
  for (Operand& use : copy->uses()) {
    if (use.kind == Operand::Kind::WideImmediate)
      use.payload = meaning_.immediateOperand(decoded_.immediate(use)).payload;
  }
  Block* block = meaning_.newBlock();
  block->append(meaning_.create(Op::Unreachable, 0, 0));
  Rewriter lifter(Rewriter::Stage::Legalize);
  lifter.start(meaning_);
  lifter.moveTo(*block->last);
  target.lift(lifter, *copy);
  erase(*block->last);

  Lifted lifted{&instr, target.bytesOf(instr)};
  lifted.isVector =
      std::ranges::any_of(instr.operands(), [&](const Operand& operand) { return target.isPerLane(operand.reg); });
  std::vector<Cell> cells(meaning_.values.size());
  for (const Instr& operation : *block) {
    if (operation.op == Op::ReadRegister && meaning_[operation.result()].uses == 0) continue;
    if (!isGeneric(operation.op) || operation.defCount > 1)
      fail("the operation '{}' cannot be simulated", target.nameOf(operation.op));
    Step step{{operation.op}};
    step.space = operation.access.addressSpace;
    bool varies = false;
    u32 attributeCount = 0;
    for (const Operand& use : operation.uses()) {
      if (!use.isValue()) {
        step.attributes.at(attributeCount++) = meaning_.immediate(use);
        continue;
      }
      const Value& value = meaning_[use.value()];
      step.what.types.at(step.operandCount) = value.type;
      step.operands[step.operandCount] =
          value.isConstant() ? Cell{.constant = zeroExtend(value.bits, value.type.bits())} : cells[use.payload];
      varies |= step.operands[step.operandCount++].varies;
    }
    step.what.attribute = step.attributes[0];
    if (operation.defCount == 1) step.what.result = meaning_.typeOf(operation.result());
    switch (operation.op) {
      case Op::ReadRegister: varies = target.isPerLane(step.attributes[0]) || step.what.result == kBool; break;
      case Op::FirstLane: varies = false; break;
      case Op::ReadLane: varies = step.operands[1].varies; break;
      case Op::ReadState:
      case Op::NextAddress: break;
      case Op::LaneIndex:
      case Op::ActiveAnd: varies = true; break;
      default: varies |= lifted.isVector && (target.traits(operation.op) & (kReads | kWrites));
    }
    lifted.crossesLanes |= operation.op == Op::FirstLane || operation.op == Op::ReadLane;
    step.result = {lifted.cellCount, varies};
    lifted.cellCount += (step.what.result.bits() + 63) / 64;
    if (operation.defCount == 1) cells[operation.result().index] = step.result;
    lifted.steps.push_back(step);
  }
  return lifted;
}

}  // namespace cg
