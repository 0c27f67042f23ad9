// Unwind data for Windows. `.pdata` has an entry for each function with a frame, and that points at a record in
// `.xdata`. The record has a code for each instruction of the prologue and of each epilogue, which gives the
// instruction's length and its effect on the stack, so that unwinding can start anywhere.
#include <map>

#include "emit/extension.h"

namespace cg::arm {
namespace {

constexpr u8 kStackFromRegister = 0xC0;
constexpr u8 kNothing = 0xFB;  ///< Plus one for a long instruction.
constexpr u8 kEnd = 0xFF;
constexpr u8 kEndAfterBranch = 0xFD;  ///< Plus one for a long one.
constexpr u32 kStackPointer = 13, kLink = 14, kProgramCounter = 15;

using Codes = std::vector<u8>;

/// What one instruction does to the stack.
struct Effect {
  enum class Kind : u8 { Nothing, Move, Core, Doubles, FromRegister };

  bool isLong = false;
  Kind kind = Kind::Nothing;
  bool releases = false;  ///< It is of the kind that an epilogue has.
  u32 amount = 0;         ///< Bytes, a mask of registers, or a register.

  u32 stackBytes() const {
    if (kind == Kind::Move) return amount;
    return kind == Kind::Core ? 4 * std::popcount(amount) : kind == Kind::Doubles ? 8 * std::popcount(amount) : 0;
  }
  bool returns() const { return kind == Kind::Core && (amount >> kProgramCounter) != 0; }
};

Effect effectOfShort(u32 bits) {
  using enum Effect::Kind;
  if ((bits & 0xFF00) == 0xB000) return {false, Move, !(bits & 0x80), 4 * (bits & 0x7F)};
  if ((bits & 0xF600) == 0xB400) {
    const bool pops = bits & 0x800;
    return {false, Core, pops, (bits & 0xFF) | (bits >> 8 & 1) << (pops ? kProgramCounter : kLink)};
  }
  if ((bits & 0xFF87) == 0x4685) return {false, FromRegister, true, bits >> 3 & 15};
  return {};
}

Effect effectOfLong(u32 first, u32 second) {
  using enum Effect::Kind;
  if (first == 0xE92D || first == 0xE8BD) return {true, Core, first == 0xE8BD, second};
  if ((first == 0xF84D && (second & 0xFFF) == 0xD04) || (first == 0xF85D && (second & 0xFFF) == 0xB04))
    return {true, Core, first == 0xF85D, 1U << (second >> 12)};
  if ((first == 0xED2D || first == 0xECBD) && (second & 0xF00) == 0xB00)
    return {true, Doubles, first == 0xECBD, static_cast<u32>(lowMask((second & 0xFF) / 2) << (second >> 12))};
  if ((second & 0x8F00) != kStackPointer << 8) return {true};
  const u32 field = (first >> 10 & 1) << 11 | (second >> 12 & 7) << 8 | (second & 0xFF);
  const u32 modified = field < 0x100 ? field : std::rotr(0x80 | (field & 0x7F), static_cast<int>(field >> 7));
  switch (first & ~0x400) {
    case 0xF10D: return {true, Move, true, modified};
    case 0xF1AD: return {true, Move, false, modified};
    case 0xF20D: return {true, Move, true, field};
    case 0xF2AD: return {true, Move, false, field};
    case 0xEBAD & ~0x400: return {true, Move};  // By a register, after a probe.
    default: return {true};
  }
}

void addBytes(Codes& codes, u32 value, u32 count) {
  while (count-- > 0) codes.push_back(value >> (8 * count));
}

void addMove(Codes& codes, u32 words, bool isLong) {
  if (!isLong) return codes.push_back(words);
  if (words < 0x400) return addBytes(codes, 0xE800 | words, 2);
  if (words >> 24) fail("the frame is too large for Windows to unwind");
  words >> 16 ? addBytes(codes, 0xFAU << 24 | words, 4) : addBytes(codes, 0xF9 << 16 | words, 3);
}

void addCore(Codes& codes, u32 mask, bool isLong) {
  const u32 link = mask >> kLink ? 1 : 0;
  const u32 others = mask & lowMask(kStackPointer);
  const u32 last = std::bit_width(others) - 1;
  // A run from r4 has a code of one byte, if the instruction is short just when it could be.
  if (others >> 4 && others == (lowMask(last + 1) & ~0xFU) && last < 12 && isLong == (last >= 8))
    return codes.push_back(0xD0 | (isLong ? 8 : 0) | link << 2 | last % 4);
  addBytes(codes, isLong ? 0x8000 | link << 13 | others : 0xEC00 | link << 8 | others, 2);
}

void addCode(Codes& codes, const Effect& effect) {
  const u32 first = std::countr_zero(effect.amount);
  const u32 last = std::bit_width(effect.amount) - 1;
  switch (effect.kind) {
    case Effect::Kind::Nothing: return codes.push_back(kNothing + effect.isLong);
    case Effect::Kind::Move: return addMove(codes, effect.amount / 4, effect.isLong);
    case Effect::Kind::Core: return addCore(codes, effect.amount, effect.isLong);
    case Effect::Kind::FromRegister: return codes.push_back(kStackFromRegister | effect.amount);
    case Effect::Kind::Doubles:
      return first == 8 ? codes.push_back(0xE0 | (last - 8)) : addBytes(codes, 0xF500 | first << 4 | last, 2);
  }
}

class RecordWriter {
 public:
  explicit RecordWriter(const Function& function)
      : function_(function),
        target_(function.subtarget->target),
        framePointer_(target_.registers[function.subtarget->mode->framePointer].encoding) {}

  void write(std::vector<u8>& record) {
    list();
    findEpilogues(describePrologue());
    codes_.resize(alignUp(codes_.size(), 4), kEnd);
    const u32 halves = size_ / 2;
    const u32 words = codes_.size() / 4;
    const u32 count = epilogues_.size();
    if (halves >> 18 || count > UINT16_MAX || words > UINT8_MAX) fail("the function is too long for Windows to unwind");

    const auto addWord = [&](u32 word) { storeInteger(&*record.insert(record.end(), 4, 0), word, 4, false); };
    const bool endsInEpilogue = count == 1 && epilogues_[0].end == size_ && epilogues_[0].firstCode < 32;
    if (endsInEpilogue && words < 16) {
      addWord(halves | 1 << 21 | epilogues_[0].firstCode << 23 | words << 28);
    } else {
      const bool isSmall = count < 32 && words < 16;
      addWord(halves | (isSmall ? count << 23 | words << 28 : 0));
      if (!isSmall) addWord(count | words << 16);
      constexpr u32 kAlways = 0xE;
      for (const Epilogue& each : epilogues_) addWord(each.start / 2 | kAlways << 20 | each.firstCode << 24);
    }
    record.append_range(codes_);
  }

 private:
  struct Step {
    u32 offset;
    Effect effect;

    u32 end() const { return offset + (effect.isLong ? 4 : 2); }
  };
  struct Epilogue {
    u32 start, end, firstCode;
  };

  void list() {
    for (const Block* block : function_.blocks) {
      for (const Instr& instr : *block) {
        if (instr.op == Op::Align) size_ = alignUp(size_, instr.attribute(0));
        if (instr.op == Op::Data || instr.op == Op::Text) size_ += instr.attribute(0);
        if (isGeneric(instr.op)) continue;
        steps_.push_back({size_, effectOf(instr)});
        size_ = steps_.back().end();
      }
    }
  }

  Effect effectOf(const Instr& instr) const {
    const bool isLong = target_.bytesOf(instr) == 4;
    std::array<u8, 4> bytes{};
    target_.encode(function_, instr, 0, bytes.data());
    const u32 first = loadInteger(bytes.data(), 2, false);
    Effect effect = isLong ? effectOfLong(first, loadInteger(&bytes[2], 2, false)) : effectOfShort(first);
    // Neither inline assembly nor the end of an object of varying size is part of an epilogue.
    if (instr.has(kVolatile) || (effect.kind == Effect::Kind::FromRegister && effect.amount != framePointer_))
      effect.releases = false;
    return effect;
  }

  /// Returns how many instructions it has. Its codes undo it from the end. If the stack pointer moves afterwards, it
  /// ends where the frame pointer is set, as that is where unwinding starts from.
  size_t describePrologue() {
    std::vector<Effect> effects;
    for (const FrameStep& step : function_.prologue) {
      if (step.kind == FrameStep::Kind::SetFramePointer) {
        effects.push_back(steps_[effects.size()].effect);
        if (!function_.frame.movesStackPointer) continue;
        effects.back() = {false, Effect::Kind::FromRegister, false, framePointer_};
        break;
      }
      const u64 each = step.kind == FrameStep::Kind::Save ? target_.classes[step.registerClass].bytes : 0;
      for (u64 left = each ? each * std::popcount(step.amount) : step.amount; left > 0;) {
        Effect& effect = effects.emplace_back(steps_.at(effects.size()).effect);
        if (effect.kind == Effect::Kind::Move && effect.amount == 0) effect.amount = left;
        left -= effect.stackBytes();
      }
    }
    for (const Effect& effect : std::views::reverse(effects)) addCode(codes_, effect);
    codes_.push_back(kEnd);
    return effects.size();
  }

  /// Nothing but an epilogue releases the stack. It ends by popping the program counter, or with a branch.
  void findEpilogues(size_t next) {
    std::map<Codes, u32> known = {{codes_, 0}};
    for (; next < steps_.size(); ++next) {
      if (!steps_[next].effect.releases) continue;
      const u32 start = steps_[next].offset;
      Codes codes;
      for (; steps_.at(next).effect.releases; ++next) {
        addCode(codes, steps_[next].effect);
        if (steps_[next].effect.returns()) break;
      }
      const Effect& last = steps_[next].effect;
      codes.push_back(last.returns() ? kEnd : kEndAfterBranch + last.isLong);
      const auto [entry, isNew] = known.try_emplace(codes, codes_.size());
      if (isNew) codes_.append_range(codes);
      epilogues_.push_back({start, steps_[next].end(), entry->second});
    }
  }

  const Function& function_;
  const Target& target_;
  u32 framePointer_;
  std::vector<Step> steps_;
  u32 size_ = 0;
  Codes codes_;
  std::vector<Epilogue> epilogues_;
};

class Extension final : public FormatExtension {
 public:
  /// The summary is the record. A function with no frame needs none.
  void summarize(const Function& function, std::vector<u8>& record) const override {
    if (!function.prologue.empty()) RecordWriter(function).write(record);
  }

  void describeFunctions(Outline& outline, const EmitContext& /*context*/,
                         std::span<const std::span<const u8>> records) override {
    Object& object = outline.object;
    std::map<u32, std::pair<SectionId, SectionId>> sectionsByGroup;
    for (const auto& [start, record] : std::views::zip(outline.starts, records)) {
      if (record.empty()) continue;
      const ComdatId group = object.sections[object.symbols[start].section].group;
      auto& [index, table] = sectionsByGroup[group.index];
      if (!index) {
        table = object.sections.add({.name = ".xdata", .flags = SHF_ALLOC, .group = group});
        index = object.sections.add({.name = ".pdata", .flags = SHF_ALLOC, .group = group});
      }
      const SymbolId label = object.symbols.add({.section = table, .temporary = true});
      const DataReference entry[] = {{0, 4, start, object.imageBase}, {4, 4, label, object.imageBase}};
      outline.data.push_back({label, table, 4, record.size(), record});
      outline.data.push_back({{}, index, 4, 8, {}, object.arena.copy<DataReference>(entry)});
    }
  }
};

}  // namespace

std::unique_ptr<FormatExtension> makeCoffExtension() { return std::make_unique<Extension>(); }

}  // namespace cg::arm
