// Finds and decodes single nodes of bitcode metadata.
//
// A block numbers its strings first, then its nodes in order. LLVM gives the module's block an index of where each node
// starts, unless it is small. A block without one is scanned.
//
// What only one function uses is in a block of that function's, whose numbers go on from the module's. To give those
// nodes ids of their own, the offset of the function's body is added: a body has more bytes than nodes.
#pragma once

#include <array>

#include "read/bitcode/running_sums.h"
#include "read/bitcode/tables.h"
#include "read/source/debug_nodes.h"
#include "read/source/metadata.h"

namespace cg::reading {

/// Where the strings and nodes of one block are.
class MetadataIndex {
 public:
  struct NamedNode {
    std::string name;
    std::vector<MetadataId> operands;
  };
  struct Attachment {
    u32 global;
    std::string_view kind;
    MetadataId node;
  };

  /// Indexes the block that `reader` has open.
  void build(BlockReader& reader, const BitcodeTables& tables);

  u64 size() const { return stringCount() + distances_.size() + scanned_.size(); }
  u64 stringCount() const { return lengths_.size(); }
  std::string_view string(u64 number) const;
  /// Of a node's record. `number` counts from the first node.
  u64 position(u64 number) const;

  std::vector<NamedNode> named;
  std::vector<Attachment> attachments;
  std::string_view characters;  ///< Of all the strings.

 private:
  void readStrings(Record& record);
  void readDistances(BlockReader& reader, std::string_view input);

  RunningSums lengths_, distances_;
  u64 origin_ = 0;  ///< Of the distances.
  std::vector<u64> scanned_;
};

class BitcodeMetadata : public MetadataDecoder {
 public:
  /// `indexer` is the reader that built the module's index, and holds the abbreviations of its block.
  BitcodeMetadata(const BitcodeTables& tables, const MetadataIndex& index, const BlockReader& indexer,
                  u64& failurePosition);

  /// The id of what a function's body, or with no body the module, knows by this number.
  MetadataId idOf(u64 number, const BlockSpan& body) const;
  /// The number of the value that a node wraps, if it is such a node.
  std::optional<u64> wrappedValue(MetadataId id);

 protected:
  void fill(MetadataId id, Metadata& node) override;

 private:
  /// What an id leads to: a string, or else the record of a node.
  struct Entry {
    std::string_view string;
    Record* record = nullptr;
    BlockSpan body;
  };

  Entry find(MetadataId id);
  void indexBody(const BlockSpan& body);
  void fillFields(const DebugNode& layout, const Entry& entry, Metadata& node);
  i64 constant(MetadataId id);
  const Constant* numberAt(std::optional<u64> value) const;
  void fillConstant(u64 value, Metadata& node) const;

  const BitcodeTables& tables_;
  const MetadataIndex& moduleIndex_;
  BlockReader moduleReader_, localReader_;
  BlockSpan indexedBody_;
  MetadataIndex localIndex_;
  /// Types share a few sizes and offsets, and each would take a record to find.
  std::array<std::pair<MetadataId, i64>, 128> recentConstants_{};
};

}  // namespace cg::reading
