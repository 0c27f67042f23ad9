#include "simulate/decoder.h"

#include "emit/object.h"

namespace cg {
namespace {

constexpr u64 kMostTries = 1 << 16;
constexpr int kMostGaps = 8;

}  // namespace

/// Returns false if a constant differs, or the bytes end.
bool Decoder::readPieces(std::span<const BitPiece> pieces, u32 offset, Knowledge& knowledge) {
  const bool bigEndian = (function_.subtarget->features & target_.bigEndian) != 0;
  for (const BitPiece& piece : pieces) {
    if (size_t{offset} + piece.wordOffset + piece.wordBytes > bytes_.size()) return false;
    const u64 bits = zeroExtend(
        loadInteger(&bytes_[offset + piece.wordOffset], piece.wordBytes, bigEndian) >> piece.position, piece.width);
    if (piece.parameter == BitPiece::kConstant) {
      if (bits != piece.constant) return false;
      continue;
    }
    Known& known = piece.parameter == BitPiece::kPredicate ? knowledge.back() : knowledge.at(piece.parameter);
    known.mask |= lowMask(piece.width) << piece.from;
    known.value |= bits << piece.from;
  }
  return true;
}

Instr* Decoder::decode(std::span<const u8> bytes, u64 address, u8 given) {
  bytes_ = bytes;
  for (const InstrInfo& info : target_.instrs) {
    Knowledge knowledge{};
    if (info.bytes == 0 || !readPieces(info.bits, 0, knowledge) || !info.available(function_.subtarget->features))
      continue;
    instr_ = function_.create(targetOp(&info - target_.instrs.data()), info.defCount, info.useCount);
    std::ranges::fill(instr_->operands(), Operand());
    instr_->predicate = given;
    for (const Parameter& parameter : info.parameters) {
      if (parameter.form != 0) instr_->use(parameter.index).form = parameter.form;
    }
    if (const Known predicate = knowledge.back(); predicate.mask != 0) {
      if (predicate.value >= target_.predicate->spellings.size()) continue;
      if (predicate.value != target_.alwaysPredicate) instr_->predicate = predicate.value;
    }
    if (!chooseAll(info.parameters, knowledge, 0, 0, [&] { return encodesAsGiven(); })) continue;
    for (u32 i = 0; i < info.useCount; ++i) {
      const OperandType* type = target_.typeOfUse(*instr_, i);
      if (type && type->relative)
        instr_->use(i) =
            function_.immediateOperand(type->originAt(static_cast<i64>(address)) + function_.immediate(instr_->use(i)));
    }
    return instr_;
  }
  return nullptr;
}

bool Decoder::encodesAsGiven() {
  const u32 number = target_.info(instr_->op).encodingNumber;
  const u32 size = target_.bytesOf(*instr_);
  if (size > bytes_.size() ||
      (number != 0 && !((target_.encodingsFor(function_, *instr_, function_.subtarget->features) >> number) & 1)))
    return false;
  std::array<u8, 32> encoded{};
  target_.encode(function_, *instr_, 0, encoded.data());
  return std::ranges::equal(std::span(encoded).first(size), bytes_.first(size));
}

bool Decoder::chooseAll(std::span<const Parameter> parameters, const Knowledge& knowledge, size_t index, u32 firstUse,
                        const Next& next) {
  if (index == parameters.size()) return next();
  const Parameter& parameter = parameters[index];
  const Next rest = [&] { return chooseAll(parameters, knowledge, index + 1, firstUse, next); };
  Operand& operand = parameter.isResult ? instr_->def(parameter.index) : instr_->use(firstUse + parameter.index);
  for (Operand& def : firstUse == 0 && !parameter.isResult ? instr_->defs() : std::span<Operand>()) {
    if (!def.tied || def.form != parameter.index) continue;
    operand = Operand::physical(def.reg);
    return rest();
  }
  switch (parameter.type->kind) {
    case OperandType::Kind::Compound: return chooseForm(parameter, knowledge[index], rest);
    case OperandType::Kind::Register: return chooseRegister(parameter, knowledge[index], operand, rest);
    default: return chooseNumber(*parameter.type, knowledge[index], operand, rest);
  }
}

bool Decoder::chooseForm(const Parameter& parameter, Known known, const Next& next) {
  for (u8 index = 0; const Form& form : parameter.type->forms) {
    Knowledge knowledge{};
    bool isPossible = form.hasBits && readPieces(form.trailing, target_.info(instr_->op).bytes, knowledge);
    for (const BitPiece& piece : form.bits) {
      const Known part = {zeroExtend(known.mask >> piece.position, piece.width),
                          zeroExtend(known.value >> piece.position, piece.width)};
      if (piece.parameter == BitPiece::kConstant) {
        isPossible &= part.allows(piece.constant);
      } else {
        knowledge.at(piece.parameter).mask |= part.mask << piece.from;
        knowledge.at(piece.parameter).value |= part.value << piece.from;
      }
    }
    std::fill_n(&instr_->use(parameter.index), parameter.type->width, Operand());
    instr_->use(parameter.index).form = index++;
    if (isPossible && chooseAll(form.fields, knowledge, 0, parameter.index, next)) return true;
  }
  return false;
}

bool Decoder::chooseRegister(const Parameter& parameter, Known known, Operand& operand, const Next& next) {
  const auto attempt = [&](Reg reg) {
    const RegisterInfo& info = target_.registers[reg];
    if (!info.isIn(parameter.type->registerClass) || !known.allows(info.encoding) ||
        (info.needs & ~function_.subtarget->features))
      return false;
    operand.kind = Operand::Kind::Register;
    operand.reg = reg;
    operand.tied = parameter.tiedUse >= 0;
    if (operand.tied) operand.form = parameter.tiedUse;
    return next();
  };
  if (parameter.fixed) return attempt(parameter.fixed);
  // A register that an encoding only implies is most likely one of these.
  if (known.mask == 0 && (std::ranges::any_of(target_.lanes.favouredMasks, attempt) ||
                          (instr_->defCount > 0 && attempt(instr_->def().reg))))
    return true;
  return std::ranges::any_of(target_.classes[parameter.type->registerClass].registers, attempt);
}

bool Decoder::chooseNumber(const OperandType& type, Known known, Operand& operand, const Next& next) {
  const auto attempt = [&](i64 value) {
    if (!type.fits(value)) return false;
    const u8 form = operand.form;
    operand = function_.immediateOperand(value);
    operand.form = form;
    return next();
  };
  if (type.decode) return known.mask != 0 && attempt(type.decode(static_cast<i64>(known.value)));
  if (known.mask != 0) {
    // A few bits in the middle may be held in some other way.
    u64 gaps = lowMask(std::bit_width(known.mask)) & ~known.mask & -u64{type.multiple};
    if (std::popcount(gaps) > kMostGaps) gaps = 0;
    u64 filling = 0;
    do {
      const u64 value = known.value | filling;
      if (attempt(signExtend(value, std::bit_width(known.mask))) || attempt(static_cast<i64>(value))) return true;
      filling = (filling - gaps) & gaps;
    } while (filling != 0);
    return false;
  }
  if (static_cast<u64>(type.maximum) - static_cast<u64>(type.minimum) <= kMostTries)
    return std::ranges::any_of(std::views::iota(type.minimum, type.maximum + 1), attempt);
  // A large type that no bits hold directly is a run of ones, or of zeros.
  for (u32 first = 0; first < 32; ++first) {
    for (u32 count = 1; first + count <= 32; ++count) {
      const i64 run = static_cast<i64>(lowMask(count) << first);
      if (attempt(run) || attempt(signExtend(run, 32)) || attempt(signExtend(~run, 32))) return true;
    }
  }
  return false;
}

}  // namespace cg
