// Metadata, which is most of many files and is decoded only a node at a time, when someone asks.
#pragma once

#include <string_view>
#include <vector>

#include "read/source/limits.h"
#include "support/id.h"

namespace cg::reading {

/// A reader's number for a node, a string or a constant. A null operand has none.
using MetadataId = Id<struct MetadataTag>;

struct Metadata {
  /// `Other` covers the nodes of debug information, whose fields nothing decodes yet.
  enum class Kind : u8 { Other, String, Number, Tuple };

  Kind kind = Kind::Other;
  std::string_view text;  ///< Valid until the decoder is next used.
  i64 number = 0;         ///< Sign-extended.
  std::vector<MetadataId> operands;
};

/// The first operand of the `!prof` node of a terminator.
inline constexpr std::string_view kBranchWeights = "branch_weights";

/// Each thread has its own.
class MetadataDecoder {
 public:
  virtual ~MetadataDecoder() = default;

  /// Overwrites `node`, reusing its memory, and returns it.
  const Metadata& decode(MetadataId id, Metadata& node) {
    node.kind = Metadata::Kind::Other;
    node.text = {};
    node.number = 0;
    node.operands.clear();
    if (id) fill(id, node);
    return node;
  }

 private:
  virtual void fill(MetadataId id, Metadata& node) = 0;
};

/// Refuses the kinds of metadata on a function or a variable that would change the object file.
inline void checkGlobalAttachment(std::string_view kind) {
  for (const std::string_view refused : {"associated", "exclude", "func_sanitize", "kcfi_type", "pcsections"}) {
    if (kind == refused) refuse(fmt::format("!{} metadata", kind));
  }
}

}  // namespace cg::reading
