#include "read/lower/initializer.h"

#include "read/lower/element_address.h"

namespace cg::reading {
namespace {

using Kind = Constant::Kind;

[[noreturn]] void refuseExpression() { refuse("a constant expression that a linker cannot work out"); }

class Evaluator {
 public:
  explicit Evaluator(const ModuleBuilder& builder) : builder_(builder) {}

  LinkTimeValue evaluate(const Constant& constant) {
    const NestingGuard guard(depth_);
    require(++steps_ <= kMaxSteps, "a constant expression is too large");
    if (constant.kind == Kind::Unsupported) refuse(constant.text());
    const Type type = constant.type->lowered;
    if (!type || type.isVector() || type.bits() > 64) refuseExpression();
    switch (constant.kind) {
      case Kind::Zero:
      case Kind::Undefined:
      case Kind::Number: return {.addend = constant.number, .bits = type.bits()};
      case Kind::Symbol:
      case Kind::BlockAddress: return {.symbol = builder_.symbolOf(constant), .bits = type.bits()};
      case Kind::Cast: return cast(constant);
      case Kind::Binary: return binary(constant);
      case Kind::ElementAddress: return elementAddress(constant);
      default: refuseExpression();
    }
  }

 private:
  /// Bitcode can share operands, so a small file can hold a vast tree.
  static constexpr u32 kMaxSteps = 1 << 16;

  static LinkTimeValue plus(LinkTimeValue value, u64 addend) {
    value.addend = signExtend(static_cast<u64>(value.addend) + addend, value.bits);
    value.zeroExtended = false;
    return value;
  }

  LinkTimeValue cast(const Constant& constant) {
    const Constant& operand = *constant.operands()[0];
    checkCast(constant.cast, operand.type, constant.type);
    if (constant.cast == Cast::AddressSpace) refuse("an addrspacecast in an initialiser");
    if (constant.cast > Cast::ZExt && constant.cast < Cast::PointerToInteger) refuseExpression();

    LinkTimeValue value = evaluate(operand);
    const u32 from = operand.type->lowered.bits();
    const u32 to = constant.type->lowered.bits();
    if (!value.symbol && !value.minus && value.bits == from) {
      return {.addend = signExtend(zeroExtend(value.addend, from), to), .bits = to};
    }
    if (to > value.bits) {
      value.zeroExtended |= value.bits == from;
      return value;
    }
    value.bits = to;
    return plus(value, 0);
  }

  LinkTimeValue binary(const Constant& constant) {
    for (const Constant* operand : constant.operands()) requireType(operand->type, constant.type);
    if (constant.op != Op::Add && constant.op != Op::Sub) refuseExpression();
    LinkTimeValue sum = evaluate(*constant.operands()[0]);
    LinkTimeValue term = evaluate(*constant.operands()[1]);
    if (constant.op == Op::Sub) {
      std::swap(term.symbol, term.minus);
      term.addend = static_cast<i64>(-static_cast<u64>(term.addend));
    }
    if (sum.symbol == term.minus) sum.symbol = term.minus = {};
    if (sum.minus == term.symbol) sum.minus = term.symbol = {};
    if ((sum.symbol && term.symbol) || (sum.minus && term.minus)) refuseExpression();
    if (term.symbol) sum.symbol = term.symbol;
    if (term.minus) sum.minus = term.minus;
    sum.bits = std::min(sum.bits, term.bits);
    return plus(sum, term.addend);
  }

  LinkTimeValue elementAddress(const Constant& constant) {
    const Constant& base = *constant.operands()[0];
    requireType(base.type, constant.type);
    ElementWalk walk(constant.indexed, base.type);
    for (const Constant* index : constant.operands().subspan(1)) {
      if (walk.step(index->type, uniformNumber(*index)) != 0) refuseExpression();
    }
    return plus(evaluate(base), walk.offset());
  }

  const ModuleBuilder& builder_;
  u32 depth_ = 0;
  u32 steps_ = 0;
};

/// Writes by rising offset, and only what is not zero, so that a zero tail takes no memory.
class InitializerWriter {
 public:
  explicit InitializerWriter(const ModuleBuilder& builder) : builder_(builder) {}

  void write(const Constant& constant, u64 offset) {
    require(++steps_ <= kMaxSteps, "an initialiser has too many members");
    TypeRef type = constant.type;
    if (constant.kind == Kind::Zero || constant.kind == Kind::Undefined || type->size == 0) return;
    if (constant.kind == Kind::Bytes && type->offsetOf(1) == 1) return writeText(constant.text(), offset);
    if (type->isAggregate() || type->is(TypeKind::Vector)) {
      if (type->lowered.bits() % 8 != 0) refuse("an initialiser with vector lanes that are not whole bytes");
      for (u64 i = 0; i < type->count; ++i) write(constant.member(i), offset + type->offsetOf(i));
    } else if (constant.kind == Kind::Number) {
      writeNumber(constant.number, type->lowered, offset);
    } else if (constant.kind == Kind::Wide) {
      writeWords(constant.words(), type->lowered, offset);
    } else {
      writeExpression(evaluate(builder_, constant), type->lowered, offset);
    }
  }

  void finish(Symbol& symbol) const {
    symbol.bytes = builder_.module.arena.copy(std::span<const u8>(bytes_));
    symbol.references = builder_.module.arena.copy(std::span<const DataReference>(references_));
  }

 private:
  static constexpr u32 kMaxSteps = 1 << 26;

  void extendTo(u64 size) {
    if (size > kMaxInitializerBytes) refuse("an initialiser of over 1 GiB");
    if (size > bytes_.size()) bytes_.resize(size);
  }

  void writeText(std::string_view text, u64 offset) {
    text = text.substr(0, text.find_last_not_of('\0') + 1);
    if (text.empty()) return;
    extendTo(offset + text.size());
    std::memcpy(&bytes_[offset], text.data(), text.size());
  }

  void writeNumber(u64 number, Type type, u64 offset) { writeWords({&number, 1}, type, offset); }

  /// The last word's sign extends the number.
  void writeWords(std::span<const u64> words, Type type, u64 offset) {
    const u64 sign = static_cast<i64>(words.back()) >> 63;
    for (u32 i = 0; i < type.bytes(); ++i) {
      const u64 word = i / 8 < words.size() ? words[i / 8] : sign;
      const u8 byte = zeroExtend(word >> (i % 8 * 8), type.bits() - 8 * i);
      if (byte == 0) continue;
      const u64 at = offset + (builder_.layout.bigEndian ? type.bytes() - 1 - i : i);
      extendTo(at + 1);
      bytes_[at] = byte;
    }
  }

  void writeExpression(const LinkTimeValue& value, Type type, u64 offset) {
    if (value.bits < type.bits() && !value.zeroExtended) refuseExpression();
    const Type field = Type::integer(value.bits);
    if (builder_.layout.bigEndian) offset += type.bytes() - field.bytes();
    if (!value.symbol && !value.minus) return writeNumber(value.addend, field, offset);
    if (!value.symbol || value.bits < 8 || !std::has_single_bit(value.bits)) refuseExpression();
    references_.push_back({offset, static_cast<u8>(field.bytes()), value.symbol, value.minus, value.addend});
  }

  const ModuleBuilder& builder_;
  std::vector<u8> bytes_;
  std::vector<DataReference> references_;
  u32 steps_ = 0;
};

}  // namespace

LinkTimeValue evaluate(const ModuleBuilder& builder, const Constant& constant) {
  return Evaluator(builder).evaluate(constant);
}

void layOutInitializer(const ModuleBuilder& builder, const Constant& initializer, Symbol& symbol) {
  InitializerWriter writer(builder);
  writer.write(initializer, 0);
  writer.finish(symbol);
}

}  // namespace cg::reading
