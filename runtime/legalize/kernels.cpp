// What a target with lanes adds to calling conventions: a kernel's parameters, and the inputs that a call passes on.
#include "legalize/legalizer.h"

namespace cg {

/// The launcher lays the parameters out in constant memory, like the members of a structure. They are read in whole
/// words.
void Legalizer::lowerKernelEntry(Instr& entry) {
  constexpr u32 kWordBytes = 4;
  constexpr u8 kAlignmentLog2 = 4;
  const LaneInfo& lanes = target().lanes;
  const Input& input = lanes.inputs[lanes.parameterInput];
  insertWith(Op::Entry, {}, {});
  const MemoryPlace parameters = {build(input.op, input.type, {}), {kAlignmentLog2, lanes.constantSpace}, kInvariant};
  u32& end = function().lanes.parameterBytes;
  u32 start = 0;
  for (u32 i = 0; const Argument& part : function().signature.arguments) {
    if (part.offset == 0) {
      start = alignUp(end, part.parameterAlignment);
      end = start + part.parameterBytes;
    }
    const u32 offset = start + part.offset;
    const u32 skipped = offset % kWordBytes;
    ValueId value;
    if (part.byReference) {
      value = offsetPlace(parameters, offset).address;
    } else if (skipped == 0 && part.type.totalBits() % (8 * kWordBytes) == 0) {
      value = load(part.type, parameters, offset);
    } else {
      const ValueId words =
          load(Type::integer(8 * alignUp(skipped + part.type.bytes(), kWordBytes)), parameters, offset - skipped);
      value = unary(Op::Bitcast, part.type,
                    unary(Op::Trunc, Type::integer(part.type.totalBits()), binary(Op::LShr, words, i64{8} * skipped)));
    }
    function().replace(entry.def(i++).value(), value);
  }
  remove();
}

void Legalizer::passInputs(ValueId callee, Scratch<Operand>& registers) {
  const Module& module = *function().module;
  const AttributesId attributes = kindOf(callee) == Value::Kind::Symbol
                                      ? module.symbols[SymbolId(function()[callee].base())].attributes
                                      : AttributesId();
  // What this function has no use for, it was not given.
  const auto isDeclined = [&](std::string_view name) {
    return subtarget().attributes.has(name) || (attributes && module.attributes[attributes].has(name));
  };
  for (const Input& input : target().lanes.inputs) {
    if (!std::ranges::all_of(input.unless, isDeclined))
      registers.push_back(Operand::of(build(input.op, input.type, {}), input.passedIn));
  }
}

}  // namespace cg
