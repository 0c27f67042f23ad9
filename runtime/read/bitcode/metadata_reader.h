// Finds and decodes single nodes of bitcode metadata.
//
// A block numbers its strings first, then its nodes in order; a function's numbers go on from the module's. LLVM gives
// the module's block an index of where each node starts, unless it is small. A block without one is scanned.
#pragma once

#include "read/bitcode/tables.h"
#include "read/source/metadata.h"

namespace cg::reading {

/// Where the strings and nodes of one block are.
class MetadataIndex {
 public:
  struct NamedNode {
    std::string name;
    std::vector<MetadataId> operands;
  };

  /// Indexes the block that `reader` has open.
  void build(BlockReader& reader, const BitcodeTables& tables);

  u64 size() const { return strings.size() + positions.size(); }

  std::vector<std::string_view> strings;
  std::vector<u64> positions;
  std::vector<NamedNode> named;

 private:
  void readStrings(Record& record);
  void readPositions(BlockReader& reader);
};

class BitcodeMetadata : public MetadataDecoder {
 public:
  /// `indexer` is the reader that built the module's index, and holds the abbreviations of its block.
  BitcodeMetadata(const BitcodeTables& tables, const MetadataIndex& index, const BlockReader& indexer,
                  u64& failurePosition);

  /// States the metadata block of the current function, if it has one. It is indexed when a node of it is wanted.
  void setLocalBlock(const BlockSpan& block);
  /// Whether a string of the module or the function may be `branch_weights`. Most have none, and their attachments
  /// need not be read.
  bool mayHaveWeights() const;

 private:
  void fill(MetadataId id, Metadata& node) override;
  void fill(const MetadataIndex& index, BlockReader& reader, u64 number, Metadata& node) const;

  const BitcodeTables& tables_;
  const MetadataIndex& moduleIndex_;
  bool moduleHasWeights_;
  BlockReader moduleReader_, localReader_;
  BlockSpan localBlock_;
  MetadataIndex localIndex_;
  bool localIndexed_ = false;
};

}  // namespace cg::reading
