#include "read/bitcode/tables.h"

namespace cg::reading {
namespace {

// The places that a group of attributes can apply to. Parameters count from 1.
constexpr u32 kResultPlace = 0;
constexpr u32 kFunctionPlace = ~u32{0};

/// Far above the few dozen that LLVM and its users define.
constexpr u64 kMaxMetadataKinds = 1 << 16;

std::string_view takeTerminated(Record& record, Arena& arena) {
  const std::span<const u64> rest = Record(record).takeRest();
  const std::string_view text = record.takeText(arena, std::ranges::find(rest, 0U) - rest.begin());
  record.take();
  return text;
}

u8 takeRangeBits(Record& record) {
  const u64 width = record.take();
  if (width > 64) {
    skipRange(record, width);
    return 0;
  }
  const i64 lower = record.takeSigned();
  return bitsOfRange(lower, record.takeSigned(), width);
}

}  // namespace

void BitcodeTables::readTypes(BlockReader& reader, TypeTable& table) {
  std::vector<TypeRef> members;
  while (reader.nextRecord()) {
    const auto code = static_cast<TypeCode>(reader.record.code);
    if (code != TypeCode::Count && code != TypeCode::StructName)
      types.push_back(readType(reader.record, table, members));
  }
}

TypeRef BitcodeTables::readType(Record& record, TypeTable& table, std::vector<TypeRef>& members) const {
  const auto takeMembers = [&]() -> std::span<const TypeRef> {
    members.clear();
    while (!record.empty()) members.push_back(type(record.take()));
    return members;
  };
  switch (static_cast<TypeCode>(record.code)) {
    case TypeCode::Void: return table.nothing();
    case TypeCode::Metadata: return table.metadata();
    case TypeCode::Integer: return table.integer(record.take());
    case TypeCode::Half: return table.floating(Type::floating(16));
    case TypeCode::Float: return table.floating(Type::floating(32));
    case TypeCode::Double: return table.floating(Type::floating(64));
    case TypeCode::Quad: return table.floating(Type::floating(128));
    case TypeCode::BrainFloat: return table.floating(Type::brainFloat());
    case TypeCode::TypedPointer: record.take(); [[fallthrough]];
    case TypeCode::Pointer: return table.pointer(record.takeOptional());
    case TypeCode::Array: {
      const u64 count = record.take();
      return table.array(type(record.take()), count);
    }
    case TypeCode::Vector: {
      const u64 count = record.take();
      TypeRef lane = type(record.take());
      return record.takeOptional() ? table.unsupported(kScalableType) : table.vector(lane, count);
    }
    case TypeCode::LiteralStruct:
    case TypeCode::NamedStruct: {
      const bool packed = record.take();
      return table.structure(takeMembers(), packed);
    }
    case TypeCode::Function: {
      const bool variadic = record.take();
      TypeRef result = type(record.take());
      return table.function(result, takeMembers(), variadic);
    }
    case TypeCode::Opaque: return table.unsupported(kOpaqueType);
    case TypeCode::Label: return table.unsupported(kLabelType);
    case TypeCode::Token: return table.unsupported(kTokenType);
    case TypeCode::Extended80: return table.unsupported(kExtended80Type);
    case TypeCode::DoubleDouble: return table.unsupported(kDoubleDoubleType);
    default: return table.unsupported(kTargetType);
  }
}

void BitcodeTables::readAttributeGroups(BlockReader& reader, Arena& arena) {
  std::vector<cg::Attributes::Entry> entries;
  while (reader.nextRecord()) {
    Record& record = reader.record;
    Group group = {.number = record.take(), .place = record.takeIndex()};
    entries.clear();
    while (!record.empty()) readAttribute(record, arena, group.set, entries);
    if (group.place == kFunctionPlace) group.entries = arena.copy(std::span<const cg::Attributes::Entry>(entries));
    groups_.push_back(group);
  }
  std::ranges::sort(groups_, {}, &Group::number);
}

void BitcodeTables::readAttribute(Record& record, Arena& arena, AttributeSet& set,
                                  std::vector<cg::Attributes::Entry>& entries) const {
  const auto code = static_cast<AttributeCode>(record.takeIndex());
  if (code == AttributeCode::Key || code == AttributeCode::KeyAndValue) {
    const std::string_view key = takeTerminated(record, arena);
    set.add(key);
    entries.push_back({key, code == AttributeCode::Key ? "" : takeTerminated(record, arena)});
    return;
  }

  const u64 attribute = record.take();
  if (attribute == 0 || attribute >= std::size(kAttributeNames)) refuse(fmt::format("attribute number {}", attribute));
  u64 value = 0;
  TypeRef argument = nullptr;
  switch (code) {
    case AttributeCode::Plain:
    case AttributeCode::WithoutType: break;
    case AttributeCode::WithNumber: value = record.take(); break;
    case AttributeCode::WithType: argument = type(record.take()); break;
    case AttributeCode::WithRange: value = takeRangeBits(record); break;
    case AttributeCode::WithRanges:
      for (u64 count = record.take(), bits = record.take(); count > 0; --count) skipRange(record, bits);
      break;
    default: fail("an attribute has an unknown encoding");
  }
  set.add(attribute, value, argument);
  listAttribute(entries, arena, attribute, value);
}

void BitcodeTables::readAttributeLists(BlockReader& reader, Arena& arena) {
  std::vector<AttributeList::Parameter> parameters;
  while (reader.nextRecord()) {
    Attributes& result = attributes.emplace_back();
    parameters.clear();
    for (const u64 number : reader.record.takeRest()) {
      const auto group = std::ranges::lower_bound(groups_, number, {}, &Group::number);
      require(group != groups_.end() && group->number == number, "a group of attributes is not defined");
      if (group->place == kFunctionPlace) {
        require(result.entries.empty(), "a function has two groups of attributes");
        result.list.function = group->set;
        result.entries = group->entries;
      } else if (group->place == kResultPlace) {
        result.list.result.merge(group->set);
      } else if (!group->set.empty()) {
        parameters.push_back({group->place - 1, group->set});
      }
    }
    std::ranges::sort(parameters, {}, &AttributeList::Parameter::index);
    result.list.parameters = arena.copy(std::span<const AttributeList::Parameter>(parameters));
  }
}

void BitcodeTables::readMetadataKinds(BlockReader& reader, Arena& arena) {
  while (reader.nextRecord()) {
    const u64 kind = reader.record.take();
    require(kind < kMaxMetadataKinds, "a kind of metadata is out of range");
    if (kind >= metadataKinds.size()) metadataKinds.resize(kind + 1);
    metadataKinds[kind] = reader.record.takeText(arena);
  }
}

}  // namespace cg::reading
