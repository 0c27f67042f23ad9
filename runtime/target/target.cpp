#include "target/target.h"

namespace cg {

const OperandType* Target::typeOfUse(const Instr& instr, u32 index) const {
  for (const Parameter& parameter : info(instr.op).parameters) {
    if (parameter.isResult || index < parameter.index || index >= u32{parameter.index} + parameter.type->width)
      continue;
    if (parameter.type->kind != OperandType::Kind::Compound) return parameter.type;
    const Form& form = parameter.type->forms[instr.use(parameter.index).form];
    return index - parameter.index < form.fields.size() ? form.fields[index - parameter.index].type : nullptr;
  }
  return nullptr;
}

u32 Target::trailingBytesOf(const Instr& instr) const {
  u32 bytes = 0;
  for (const Parameter& parameter : info(instr.op).parameters) {
    if (parameter.type->kind == OperandType::Kind::Compound)
      bytes = std::max<u32>(bytes, parameter.type->forms[instr.use(parameter.index).form].trailingBytes);
  }
  return bytes;
}

bool canRefer(const Function& function, const OperandType& type, Operand operand) {
  if (!operand.isReference()) return type.relative;
  const Reference& reference = function.references[operand.reference()];
  return type.relocates(reference.modifier) || (type.relative && reference.base != Reference::Base::Symbol);
}

Reg Target::registerAt(ClassId id, u32 unit) const {
  const std::span<const Reg> members = classes[id].registers;
  const auto startsThere = [&](Reg reg) { return registers[reg].firstUnit == unit; };
  // Most classes list every register of one view, in order.
  if (const u32 guess = unit - registers[members[0]].firstUnit; guess < members.size() && startsThere(members[guess]))
    return members[guess];
  const auto found = std::ranges::find_if(members, startsThere);
  return found == members.end() ? kNoReg : *found;
}

Reg Target::findRegister(std::string_view registerName, FeatureSet features) const {
  const auto alias = std::ranges::find(registerAliases, registerName, &RegisterAlias::name);
  if (alias != registerAliases.end()) return alias->reg;
  const auto found = std::ranges::find_if(
      registers, [&](const RegisterInfo& reg) { return reg.name == registerName && (reg.needs & ~features) == 0; });
  return found == registers.end() ? kNoReg : static_cast<Reg>(found - registers.begin());
}

Op Target::findIntrinsic(std::string_view intrinsicName) const {
  const Intrinsic* longest = nullptr;
  for (const Intrinsic& intrinsic : intrinsics) {
    const size_t length = intrinsic.name.size();
    if (!intrinsicName.starts_with(intrinsic.name)) continue;
    if (intrinsicName.size() > length && intrinsicName[length] != '.') continue;
    if (!longest || length > longest->name.size()) longest = &intrinsic;
  }
  return longest ? longest->op : Op::None;
}

Reg Target::registerWithEncoding(ClassId id, u32 encoding) const {
  for (const Reg reg : classes[id].registers) {
    if (registers[reg].encoding == encoding) return reg;
  }
  return kNoReg;
}

}  // namespace cg
