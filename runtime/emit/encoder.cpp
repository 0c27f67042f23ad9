#include "emit/encoder.h"

#include "support/error.h"

namespace cg {
namespace {

constexpr u32 kUnplaced = ~u32{0};

}  // namespace

bool holdsAddend(const OperandType& type, i64 addend) {
  if (type.minimum < 0) return type.fits(addend);
  return -(type.maximum / 2) - 1 <= addend && addend <= type.maximum / 2;
}

u32 dataRelocationType(const Target& target, u32 bytes, u8 modifier, bool relative) {
  for (const DataRelocation& candidate : target.object.dataRelocations) {
    if (candidate.bytes == bytes && candidate.modifier == modifier && candidate.relative == relative) {
      return candidate.type;
    }
  }
  fail("{} has no relocation for a {}-byte {} address", target.name, bytes, relative ? "relative" : "absolute");
}

const RelocationChoice* relocationFor(const OperandType& type, u8 modifier, bool relative) {
  const RelocationChoice* found = nullptr;
  for (const RelocationChoice& choice : type.relocations) {
    if (choice.modifier == modifier && (choice.relative ? relative : !found)) found = &choice;
  }
  return found;
}

const PlatformRelocation& platformRelocation(const Target& target, const PlatformRelocation& wanted,
                                             std::string_view symbol) {
  const auto purpose = [](const PlatformRelocation& each) {
    return std::tuple(each.field, each.bytes, each.modifier, each.relative, each.fromImage);
  };
  const auto found = std::ranges::find(target.platform->relocations, purpose(wanted), purpose);
  if (found == target.platform->relocations.end())
    fail("{} has no relocation for this reference to '{}'", target.platform->formatName(), symbol);
  return *found;
}

bool needsFiller(const Function& function) {
  if (!function.subtarget->target.platform) return false;
  for (const Block* block : function.blocks) {
    for (const Instr& instr : *block) {
      if (instr.op != Op::Label) return false;
    }
  }
  return true;
}

EncodedFunction Encoder::encode(const Function& function) {
  function_ = &function;
  size_ = 0;
  alignment_ = std::max(function.subtarget->mode->alignment, function.module->symbols[function.symbol].alignment);
  labelOffsets_.assign(function.labelCount, kUnplaced);
  pending_.clear();
  fixups_.clear();
  patches_.clear();
  dataBoundaries_.clear();
  marker_.start(function);

  for (const Block* block : function.blocks) {
    for (const Instr& instr : *block) isGeneric(instr.op) ? addDirective(instr) : addInstruction(instr);
  }
  if (const u32 bytes = function.subtarget->mode->alignment; needsFiller(function))
    std::fill_n(extend(bytes), bytes, 0);
  for (const Pending& pending : pending_) {
    pending.instr->op == Op::Data ? resolveData(pending) : resolveInstruction(pending);
  }

  const auto labels = results_.array<EncodedFunction::Label>(function.exportedLabels.size());
  std::ranges::transform(function.exportedLabels, labels.begin(), [&](const Function::ExportedLabel& exported) {
    return EncodedFunction::Label{exported.symbol, offsetOf(exported.label)};
  });
  return {alignment_,
          results_.copy<u8>({bytes_.data(), size_}),
          results_.copy<EncodedFunction::Fixup>(fixups_),
          labels,
          results_.copy<u32>(dataBoundaries_),
          results_.copy(marker_.marks()),
          function.subtarget->mode,
          results_.copy<EncodedFunction::LocalPatch>(patches_)};
}

void Encoder::complete(u32 hole, i64 number, u8* place) {
  keeper_.subtarget = unfinished_[hole].subtarget;
  target_.encode(keeper_, *unfinished_[hole].instr, number, place);
}

u32 Encoder::postpone(const Instr& instr) {
  Instr* copy = keeper_.clone(instr);
  for (Operand& use : copy->uses()) {
    if (use.kind == Operand::Kind::WideImmediate)
      use.payload = keeper_.immediateOperand(function_->immediate(use)).payload;
  }
  unfinished_.push_back({copy, function_->subtarget});
  return unfinished_.size() - 1;
}

inline u8* Encoder::extend(u32 bytes) {
  size_ += bytes;
  if (size_ > bytes_.size()) [[unlikely]] {
    bytes_.resize(size_t{2} * size_);
  }
  return bytes_.data() + size_ - bytes;
}

inline void Encoder::markData(bool isData) {
  if (isData != (dataBoundaries_.size() % 2 == 1)) dataBoundaries_.push_back(size_);
}

inline void Encoder::addInstruction(const Instr& instr) {
  const InstrInfo& info = target_.info(instr.op);
  if (!(info.traits & kMachine) || (info.traits & kPseudo)) fail("internal error: '{}' has no encoding", info.name);
  markData(false);
  const u32 offset = size_;
  u8* place = extend(target_.bytesOf(instr));
  if (CodeMark* mark = marker_.note(instr, offset)) {
    mark->hole = postpone(instr);
    return;
  }
  for (u32 use = 0; use < info.useCount; ++use) {
    if (instr.use(use).isReference()) return pending_.push_back({&instr, offset, use});
  }
  target_.encode(*function_, instr, 0, place);
}

void Encoder::addDirective(const Instr& instr) {
  if (instr.op == Op::Label) {
    labelOffsets_[LabelId(function_->references[instr.use(0).reference()].index)] = size_;
  } else if (instr.op == Op::Align) {
    const u32 alignment = instr.attribute(0);
    const u32 padding = alignUp(size_, alignment) - size_;
    alignment_ = std::max(alignment_, alignment);
    if (padding > 0) markData(true);
    std::fill_n(extend(padding), padding, 0);
  } else if (instr.op == Op::Data) {
    markData(true);
    marker_.note(instr, size_);
    pending_.push_back({&instr, size_, 1});
    extend(instr.attribute(0));
  } else {
    fail("internal error: '{}' has no encoding", target_.nameOf(instr.op));
  }
}

u32 Encoder::offsetOf(LabelId label) const {
  if (labelOffsets_[label] == kUnplaced) fail("internal error: label {} is in no block", label.index);
  return labelOffsets_[label];
}

/// Completes the relocation from the reference, and returns its addend.
i64 Encoder::addFixup(const Reference& reference, Relocation relocation) {
  relocation.addend += reference.addend;
  // The linker subtracts the place, so this leaves the anchor subtracted.
  if (reference.anchor) relocation.addend += static_cast<i64>(relocation.offset) - offsetOf(reference.anchor);
  relocation.needsSymbol = reference.modifier != 0;
  if (reference.base == Reference::Base::Label) {
    fixups_.push_back({relocation, offsetOf(LabelId(reference.index))});
  } else if (reference.base == Reference::Base::Symbol) {
    relocation.symbol = SymbolId(reference.index);
    fixups_.push_back({relocation});
  } else {
    fail("internal error: a reference in finished code is to neither a symbol nor a label");
  }
  return relocation.addend;
}

Patch& Encoder::addPatch(const Reference& reference, u32 offset, const OperandType* field, u8 bytes) {
  const bool isLabel = reference.base == Reference::Base::Label;
  if (!isLabel && reference.base != Reference::Base::Symbol)
    fail("internal error: a reference in finished code is to neither a symbol nor a label");
  const SymbolId symbol = isLabel ? SymbolId() : SymbolId(reference.index);
  const PlatformRelocation& kind = platformRelocation(
      target_, {field, field ? u8{0} : bytes, reference.modifier, static_cast<bool>(reference.anchor)},
      function_->module->symbols[isLabel ? function_->symbol : symbol].name);
  patches_.push_back({{offset, reference.addend, symbol, {}, &kind, bytes},
                      isLabel ? offsetOf(LabelId(reference.index)) : 0,
                      reference.anchor ? offsetOf(reference.anchor) : 0});
  return patches_.back().patch;
}

void Encoder::resolveInstruction(const Pending& pending) {
  const Instr& instr = *pending.instr;
  const Reference& reference = function_->references[instr.use(pending.use).reference()];
  const OperandType& type = *target_.typeOfUse(instr, pending.use);
  i64 value = 0;
  bool fits = true;
  if (reference.base == Reference::Base::Label && reference.modifier == 0 && (reference.anchor || type.relative)) {
    value = offsetOf(LabelId(reference.index)) + reference.addend;
    if (reference.anchor) value -= offsetOf(reference.anchor);
    if (type.relative) value -= type.originAt(pending.offset);
    alignment_ = std::max<u32>(alignment_, type.originAlignment);
    fits = type.fits(value);
  } else if (target_.platform) {
    Patch& patch = addPatch(reference, pending.offset, &type, target_.bytesOf(instr));
    patch.hole = postpone(instr);
    patch.encoder = this;
  } else {
    const RelocationChoice* choice = relocationFor(type, reference.modifier, static_cast<bool>(reference.anchor));
    if (!choice) {
      fail("internal error: '{}' has no relocation for this reference", target_.nameOf(instr.op));
    }
    const i64 addend = addFixup(reference, {.offset = u64{pending.offset} + type.relocationOffset,
                                            .addend = type.relative ? -type.bias : 0,
                                            .type = choice->type});
    if (!target_.object.explicitAddends) {
      value = addend;
      fits = holdsAddend(type, addend);
    }
  }
  if (!fits) fail("internal error: {} is out of range for '{}'", value, target_.nameOf(instr.op));
  target_.encode(*function_, instr, value, &bytes_[pending.offset]);
}

void Encoder::resolveData(const Pending& pending) {
  const u8 bytes = pending.instr->attribute(0);
  const Operand operand = pending.instr->use(pending.use);
  const Reference reference = operand.isReference() ? function_->references[operand.reference()]
                                                    : Reference{.addend = function_->immediate(operand)};
  const i64 step = target_.object.modifiers[reference.modifier].step;
  i64 value = 0;
  if (reference.base == Reference::Base::None && !reference.anchor) {
    value = reference.addend;
  } else if (reference.base == Reference::Base::Label && (reference.modifier == 0 || step > 1) && reference.anchor) {
    value = (offsetOf(LabelId(reference.index)) + reference.addend - offsetOf(reference.anchor)) / step;
  } else if (target_.platform) {
    addPatch(reference, pending.offset, nullptr, bytes);
  } else {
    const u32 type = dataRelocationType(target_, bytes, reference.modifier, static_cast<bool>(reference.anchor));
    addFixup(reference, {.offset = pending.offset, .type = type, .dataBytes = bytes});
  }
  if (!fitsInBytes(value, bytes)) fail("internal error: {} does not fit in {} bytes", value, bytes);
  storeInteger(&bytes_[pending.offset], value, bytes, function_->module->bigEndian);
}

}  // namespace cg
