#include "read/bitcode/metadata_reader.h"

namespace cg::reading {

void MetadataIndex::build(BlockReader& reader, const BitcodeTables& tables) {
  strings.clear();
  positions.clear();
  named.clear();
  while (reader.nextRecord()) {
    Record& record = reader.record;
    switch (static_cast<MetadataCode>(record.code)) {
      case MetadataCode::Strings: readStrings(record); break;
      case MetadataCode::IndexOffset: readPositions(reader); break;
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
        record.take();
        tables.checkAttachments(record.takeRest());
        break;
      default: positions.push_back(reader.entryStart());
    }
  }
}

/// The blob holds the lengths as a bitstream, and then the characters.
void MetadataIndex::readStrings(Record& record) {
  const u64 count = record.take();
  const u64 offset = record.take();
  require(size() == 0 && offset <= record.blob.size() && count <= offset * 8 / 6, "the metadata strings are malformed");
  BitCursor lengths(record.blob);
  BitCursor characters(record.blob.substr(offset));
  strings.resize(count);
  for (std::string_view& string : strings) string = characters.bytes(lengths.variable(6));
}

/// Jumps over the nodes to the index, which lists the distance from each node to the next.
void MetadataIndex::readPositions(BlockReader& reader) {
  const std::span<const u64> halves = reader.record.take(2);
  const u64 distance = halves[0] | halves[1] << 32;
  u64 position = reader.position();
  require(positions.empty() && distance < ~position, "the index of metadata is malformed");
  reader.seek(position + distance);
  require(reader.nextRecord() && static_cast<MetadataCode>(reader.record.code) == MetadataCode::Index,
          "the index of metadata is missing");
  positions.reserve(reader.record.size());
  for (const u64 step : reader.record.takeRest()) positions.push_back(position += step);
}

BitcodeMetadata::BitcodeMetadata(const BitcodeTables& tables, const MetadataIndex& index, const BlockReader& indexer,
                                 u64& failurePosition)
    : tables_(tables),
      moduleIndex_(index),
      moduleHasWeights_(std::ranges::find(index.strings, kBranchWeights) != index.strings.end()),
      moduleReader_(tables.input, tables.blockInfo, failurePosition),
      localReader_(tables.input, tables.blockInfo, failurePosition) {
  moduleReader_.openLike(indexer);
}

void BitcodeMetadata::setLocalBlock(const BlockSpan& block) {
  localBlock_ = block;
  localIndexed_ = false;
}

bool BitcodeMetadata::mayHaveWeights() const {
  const std::string_view bytes = tables_.input.substr(localBlock_.start / 8, (localBlock_.end - localBlock_.start) / 8);
  return moduleHasWeights_ || bytes.find(kBranchWeights) != std::string_view::npos;
}

void BitcodeMetadata::fill(MetadataId id, Metadata& node) {
  if (id.index < moduleIndex_.size()) return fill(moduleIndex_, moduleReader_, id.index, node);
  require(static_cast<bool>(localBlock_), "a metadata number is out of range");
  if (!std::exchange(localIndexed_, true)) {
    localReader_.open(localBlock_);
    localIndex_.build(localReader_, tables_);
  }
  fill(localIndex_, localReader_, id.index - moduleIndex_.size(), node);
}

void BitcodeMetadata::fill(const MetadataIndex& index, BlockReader& reader, u64 number, Metadata& node) const {
  if (number < index.strings.size()) {
    node.kind = Metadata::Kind::String;
    node.text = index.strings[number];
    return;
  }
  reader.seek(itemAt(index.positions, number - index.strings.size(), "a metadata number is out of range"));
  require(reader.nextRecord(), "the index of metadata leads to no node");
  Record& record = reader.record;
  switch (static_cast<MetadataCode>(record.code)) {
    case MetadataCode::Tuple:
    case MetadataCode::DistinctTuple:
      node.kind = Metadata::Kind::Tuple;
      // Zero, for a null operand, wraps around to no id.
      while (!record.empty()) node.operands.emplace_back(record.takeIndex() - 1);
      break;
    case MetadataCode::Value:
      if (const u64 value = record.take(2)[1]; value < tables_.values.size()) {
        const Constant& constant = *tables_.values[value];
        if (!constant.isNumber() || !constant.type->is(TypeKind::Integer)) break;
        node.kind = Metadata::Kind::Number;
        node.number = constant.number;
      }
      break;
    default: break;
  }
}

}  // namespace cg::reading
