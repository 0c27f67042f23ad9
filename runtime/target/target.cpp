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

Reg Target::findRegister(std::string_view registerName) const {
  const auto alias = std::ranges::find(registerAliases, registerName, &RegisterAlias::name);
  if (alias != registerAliases.end()) return alias->reg;
  const auto found = std::ranges::find(registers, registerName, &RegisterInfo::name);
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
