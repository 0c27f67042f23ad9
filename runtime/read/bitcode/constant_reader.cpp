#include "read/bitcode/constant_reader.h"

namespace cg::reading {
namespace {

using Kind = Constant::Kind;

void decodeNumber(Record& record, Constant& constant, Arena& arena, TypeKind kind) {
  if (!constant.type->holds(kind)) rejectType(constant.type, "the type of a number");
  const auto takeWord = [&] { return kind == TypeKind::Integer ? record.takeSigned() : record.take(); };
  if (constant.type->lowered.bits() <= 64 || static_cast<ConstantCode>(record.code) == ConstantCode::Integer) {
    return constant.setNumber(takeWord());
  }
  const std::span<u64> words = arena.array<u64>(wordCount(constant.type->lowered));
  for (u64& word : words) word = record.empty() ? 0 : takeWord();
  constant.setWords(words);
}

void requireSequence(TypeRef type, u64 count) {
  const bool isSequence = type->is(TypeKind::Array) || type->is(TypeKind::Vector);
  require(isSequence && type->count == count && type->element->kind <= TypeKind::Float &&
              type->element->lowered.bits() <= 64,
          "a string or a list of numbers does not fit its type");
}

void decodeString(Record& record, Constant& constant, Arena& arena, bool terminated) {
  requireSequence(constant.type, record.size() + terminated);
  const std::span<char> text = arena.array<char>(constant.type->count);
  std::ranges::copy(record.takeRest(), text.begin());
  constant.setText(Kind::Bytes, {text.data(), text.size()});
}

void decodeInlineAsm(Record& record, Constant& constant, Arena& arena) {
  record.take();  // The call states the type again.
  const u64 flags = record.take();
  const std::string_view assembly = record.takeText(arena, record.take());
  const std::string_view constraints = record.takeText(arena, record.take());
  constant.setInlineAsm(arena, assembly, constraints, {(flags & 2) != 0, (flags & 4) != 0, (flags & 8) != 0});
}

}  // namespace

std::span<const Constant* const> ConstantReader::read(BlockReader& reader, TypeTable& types, Arena& arena, u32 first) {
  constants_.clear();
  links_.clear();
  TypeRef type = types.integer(32);
  while (reader.nextRecord()) {
    if (static_cast<ConstantCode>(reader.record.code) == ConstantCode::SetType) {
      type = tables_.type(reader.record.take());
      continue;
    }
    Constant& constant = newConstant(arena, type);
    constants_.push_back(&constant);
    // Whatever uses a constant of a type that we do not compile is refused for that.
    if (type->refusal.empty()) decode(reader.record, constant, arena);
  }
  for (const auto& [operand, number] : links_) {
    *operand = number < tables_.values.size() ? tables_.values[number]
                                              : itemAt(constants_, number - first, "an operand is not a constant");
  }
  return constants_;
}

std::pair<SymbolId, u32> ConstantReader::takeBlockAddress(Record& record) const {
  record.take();
  const Constant& function = *itemAt(tables_.values, record.take(), "a block address names no function");
  require(function.kind == Kind::Symbol, "a block address names no function");
  return {function.symbol, record.takeIndex()};
}

void ConstantReader::decode(Record& record, Constant& constant, Arena& arena) {
  switch (static_cast<ConstantCode>(record.code)) {
    case ConstantCode::Null: return;
    case ConstantCode::Undefined:
    case ConstantCode::Poison: constant.kind = Kind::Undefined; return;
    case ConstantCode::Integer:
    case ConstantCode::WideInteger: return decodeNumber(record, constant, arena, TypeKind::Integer);
    case ConstantCode::Float: return decodeNumber(record, constant, arena, TypeKind::Float);
    case ConstantCode::String: return decodeString(record, constant, arena, false);
    case ConstantCode::TerminatedString: return decodeString(record, constant, arena, true);
    case ConstantCode::InlineAsm: return decodeInlineAsm(record, constant, arena);
    case ConstantCode::ElementAddress:
    case ConstantCode::ElementAddressInRange: return decodeElementAddress(record, constant, arena);
    case ConstantCode::Data:
      requireSequence(constant.type, record.size());
      constant.kind = Kind::Elements;
      return constant.setItems(arena.copy(record.takeRest()));
    case ConstantCode::Aggregate:
      require(constant.type->kind >= TypeKind::Vector, "a scalar constant has members");
      return link(constant, Kind::Aggregate, record.takeRest(), arena);
    case ConstantCode::Binary:
      constant.op = decodeBinary(record.take(), constant.type);
      return link(constant, Kind::Binary, record.take(2), arena);
    case ConstantCode::Cast:
      constant.cast = decodeCast(record.take());
      return link(constant, Kind::Cast, record.take(2), arena, 2);
    case ConstantCode::BlockAddress:
      constant.kind = Kind::BlockAddress;
      std::tie(constant.symbol, constant.number) = takeBlockAddress(record);
      return;
    case ConstantCode::LocalEquivalent: return constant.setText(Kind::Unsupported, "dso_local_equivalent");
    case ConstantCode::NoControlFlowIntegrity: return constant.setText(Kind::Unsupported, "no_cfi");
    default:
      return constant.setText(Kind::Unsupported,
                              arena.copy(fmt::format("a constant with record code {}", record.code)));
  }
}

void ConstantReader::decodeElementAddress(Record& record, Constant& constant, Arena& arena) {
  constant.indexed = tables_.type(record.take());
  record.take();  // Flags, which only promise that it does not wrap.
  if (static_cast<ConstantCode>(record.code) == ConstantCode::ElementAddressInRange) skipRange(record, record.take());
  require(!record.empty() && record.size() % 2 == 0, "a getelementptr needs a type and a value for each operand");
  link(constant, Kind::ElementAddress, record.takeRest(), arena, 2);
}

void ConstantReader::link(Constant& constant, Kind kind, std::span<const u64> numbers, Arena& arena, size_t stride) {
  const std::span<const Constant*> operands = arena.array<const Constant*>(numbers.size() / stride);
  for (size_t i = 0; i < operands.size(); ++i) links_.push_back({&operands[i], numbers[(i + 1) * stride - 1]});
  constant.kind = kind;
  constant.setItems(operands);
}

}  // namespace cg::reading
