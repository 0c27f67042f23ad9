#include "read/bitcode/metadata_reader.h"

namespace cg::reading {
namespace {

constexpr const char* kOutOfRange = "a metadata number is out of range";
/// A wrong number is an error only if its node is wanted.
constexpr MetadataId kWrongId(MetadataId::kNone - 1);

constexpr u64 bitOf(MetadataCode code) { return u64{1} << static_cast<u32>(code); }
constexpr u64 kNodeCodes =
    ~(bitOf(MetadataCode::Strings) | bitOf(MetadataCode::IndexOffset) | bitOf(MetadataCode::Name) |
      bitOf(MetadataCode::NamedNode) | bitOf(MetadataCode::GlobalAttachment));

/// The record holds flags, the width, the name and the value.
i64 enumeratorValue(std::span<const u64> operands) {
  constexpr u64 kUnsigned = 2;
  const i64 value = decodeSigned(operands[3]);
  return (operands[0] & kUnsigned) || operands[1] == 0 ? value : signExtend(value, std::min<u64>(operands[1], 64));
}

}  // namespace

void MetadataIndex::build(BlockReader& reader, const BitcodeTables& tables) {
  lengths_.read({}, 0);
  distances_.read({}, 0);
  scanned_.clear();
  while (true) {
    while (reader.skipRecord(kNodeCodes)) scanned_.push_back(reader.entryStart());
    if (!reader.nextRecord()) return;
    Record& record = reader.record;
    switch (static_cast<MetadataCode>(record.code)) {
      case MetadataCode::Strings: readStrings(record); break;
      case MetadataCode::IndexOffset: readDistances(reader, tables.input); break;
      case MetadataCode::Name: {
        const std::span<const u64> name = record.takeRest();
        named.push_back({std::string(name.begin(), name.end())});
        break;
      }
      case MetadataCode::NamedNode:
        require(!named.empty(), "named metadata has no name");
        while (!record.empty()) named.back().operands.emplace_back(record.takeIndex());
        break;
      case MetadataCode::GlobalAttachment:
        for (const u32 global = record.takeIndex(); !record.empty();) {
          attachments.push_back({global, tables.metadataKind(record.take()), MetadataId(record.takeIndex())});
        }
        break;
      default: scanned_.push_back(reader.entryStart());
    }
  }
}

/// The blob holds the lengths as a bitstream, and then the characters.
void MetadataIndex::readStrings(Record& record) {
  const u64 count = record.take();
  const u64 offset = record.take();
  require(size() == 0 && offset <= record.blob.size(), "the metadata strings are malformed");
  lengths_.read(BitCursor(record.blob), count);
  characters = record.blob.substr(offset);
}

/// Jumps over the nodes to the index, which lists the distance from each node to the next.
void MetadataIndex::readDistances(BlockReader& reader, std::string_view input) {
  const std::span<const u64> halves = reader.record.take(2);
  const u64 distance = halves[0] | halves[1] << 32;
  origin_ = reader.position();
  require(size() == stringCount() && distance < ~origin_, "the index of metadata is malformed");
  reader.seek(origin_ + distance);
  const std::optional<u64> count = reader.startList(static_cast<u32>(MetadataCode::Index));
  require(count.has_value(), "the index of metadata is missing");
  BitCursor cursor(input);
  cursor.position = reader.position();
  reader.seek(distances_.read(cursor, *count));
}

std::string_view MetadataIndex::string(u64 number) const {
  const auto [start, length] = lengths_[number];
  require(start <= characters.size() && length <= characters.size() - start, "the metadata strings are malformed");
  return characters.substr(start, length);
}

u64 MetadataIndex::position(u64 number) const {
  if (number >= distances_.size()) return itemAt(scanned_, number - distances_.size(), kOutOfRange);
  const auto [before, distance] = distances_[number];
  return origin_ + before + distance;
}

BitcodeMetadata::BitcodeMetadata(const BitcodeTables& tables, const MetadataIndex& index, const BlockReader& indexer,
                                 u64& failurePosition)
    : tables_(tables),
      moduleIndex_(index),
      moduleReader_(tables.input, tables.blockInfo, failurePosition),
      localReader_(tables.input, tables.blockInfo, failurePosition) {
  moduleReader_.openLike(indexer);
}

MetadataId BitcodeMetadata::idOf(u64 number, const BlockSpan& body) const {
  if (number < moduleIndex_.size()) return MetadataId(number);
  if (number == ~u64{0}) return {};  // One less than the zero that stands for null.
  const bool isInBody = number - moduleIndex_.size() < (body.end - body.start) / 8;
  return isInBody ? MetadataId(std::min<u64>(number + body.start / 8, kWrongId.index)) : kWrongId;
}

void BitcodeMetadata::indexBody(const BlockSpan& body) {
  indexedBody_ = {};
  localReader_.open(body);
  for (BlockReader::Entry entry; (entry = localReader_.next()) != BlockReader::Entry::End;) {
    if (entry != BlockReader::Entry::Block || kindOf(localReader_.block) != BlockKind::Metadata) continue;
    localReader_.open(localReader_.block);
    localIndex_.build(localReader_, tables_);
    indexedBody_ = body;
    return;
  }
  fail("{}", kOutOfRange);
}

BitcodeMetadata::Entry BitcodeMetadata::find(MetadataId id) {
  const auto findIn = [](const MetadataIndex& index, BlockReader& reader, u64 number, const BlockSpan& body) -> Entry {
    if (number < index.stringCount()) return {.string = index.string(number)};
    reader.seek(index.position(number - index.stringCount()));
    require(reader.nextRecord(), "the index of metadata leads to no node");
    return {.record = &reader.record, .body = body};
  };
  if (id.index < moduleIndex_.size()) return findIn(moduleIndex_, moduleReader_, id.index, {});

  const u64 position = (id.index - moduleIndex_.size()) * 8;
  if (position < indexedBody_.start || position >= indexedBody_.end) {
    const auto body = std::ranges::upper_bound(tables_.bodies, position, {}, &BlockSpan::end);
    require(body != tables_.bodies.end() && body->start <= position, kOutOfRange);
    indexBody(*body);
  }
  return findIn(localIndex_, localReader_, (position - indexedBody_.start) / 8, indexedBody_);
}

std::optional<u64> BitcodeMetadata::wrappedValue(MetadataId id) {
  Record* record = id ? find(id).record : nullptr;
  if (!record || static_cast<MetadataCode>(record->code) != MetadataCode::Value) return std::nullopt;
  return record->take(2)[1];
}

const Constant* BitcodeMetadata::numberAt(std::optional<u64> value) const {
  return value && *value < tables_.values.size() && tables_.values[*value]->isNumber() ? tables_.values[*value]
                                                                                       : nullptr;
}

void BitcodeMetadata::fillConstant(u64 value, Metadata& node) const {
  const Constant* constant = numberAt(value);
  if (!constant) return;
  if (constant->type->is(TypeKind::Integer)) node.kind = Metadata::Kind::Number;
  const Type type = constant->type->lowered;
  if (type == Type::floating(32) || type == Type::floating(64)) node.kind = Metadata::Kind::Float;
  if (node.kind == Metadata::Kind::Other) return;
  node.number = constant->number;
  node.size = type.bits();
}

/// A number that is only known when the program runs, such as the length of some arrays, reads as zero.
i64 BitcodeMetadata::constant(MetadataId id) {
  auto& recent = recentConstants_[id.index % recentConstants_.size()];
  if (recent.first != id) {
    const Constant* found = numberAt(wrappedValue(id));
    recent = {id, found && found->type->is(TypeKind::Integer) ? found->number : 0};
  }
  return recent.second;
}

void BitcodeMetadata::fill(MetadataId id, Metadata& node) {
  const Entry entry = find(id);
  if (!entry.record) {
    node.kind = Metadata::Kind::String;
    node.text = entry.string;
    return;
  }
  Record& record = *entry.record;
  const auto code = static_cast<MetadataCode>(record.code);
  if (code == MetadataCode::Tuple || code == MetadataCode::DistinctTuple) {
    const std::span<MetadataId> operands = arena_.array<MetadataId>(record.size());
    for (MetadataId& operand : operands) operand = idOf(record.take() - 1, entry.body);
    node.kind = Metadata::Kind::Tuple;
    node.operands = operands;
  } else if (code == MetadataCode::Value) {
    fillConstant(record.take(2)[1], node);
  } else if (code == MetadataCode::Expression) {
    constexpr u64 kVersion = 3;
    if (record.take() >> 1 != kVersion) refuse("a DIExpression from an older LLVM");
    node.kind = Metadata::Kind::Expression;
    node.operations = arena_.copy(record.takeRest());
  } else if (const DebugNode* layout = std::ranges::find(kDebugNodes, record.code, &DebugNode::code);
             layout != std::end(kDebugNodes)) {
    fillFields(*layout, entry, node);
  }
}

void BitcodeMetadata::fillFields(const DebugNode& layout, const Entry& entry, Metadata& node) {
  using Form = DebugField::Form;
  const std::span<const u64> operands = entry.record->takeRest();
  if (operands.empty() || (operands[0] & layout.version) != layout.version)
    refuse(fmt::format("a {} from an older LLVM", layout.name));
  node.kind = layout.kind;
  bool hasConstants = false;
  for (const DebugField& field : layout.fields) {
    // Operands that a writer leaves out are zero.
    const u64 operand = field.position < operands.size() ? operands[field.position] : 0;
    if (field.link) {
      node.*field.link = idOf(field.form == Form::Required ? operand : operand - 1, entry.body);
    } else if (field.form == Form::Truth) {
      if ((operand >> field.stated) & 1) node.properties |= field.property;
    } else {
      node.*field.number =
          field.form == Form::Enumerator && operand ? enumeratorValue(operands) : static_cast<i64>(operand);
      hasConstants |= field.form == Form::Constant && operand;
    }
  }
  if (!hasConstants) return;
  // These come last, as looking one up reads another record.
  for (const DebugField& field : layout.fields) {
    if (field.form == Form::Constant) node.*field.number = constant(idOf(node.*field.number - u64{1}, entry.body));
  }
}

}  // namespace cg::reading
