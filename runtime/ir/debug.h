// What a function keeps of its source, beyond the location of each instruction. None of it changes the code.
#pragma once

#include <string_view>
#include <vector>

#include "ir/instr.h"
#include "ir/metadata.h"

namespace cg {

/// How much of a function's debug information its reader keeps.
enum class DebugDetail : u8 { None, Locations, Variables };

struct SourceFacts {
  struct Attachment {
    std::string_view name;
    MetadataId node;
  };

  /// The metadata on the function itself, but for `!dbg`. Only a target with lanes gets it.
  std::vector<Attachment> attachments;

  MetadataId attachment(std::string_view name) const {
    const auto found = std::ranges::find(attachments, name, &Attachment::name);
    return found == attachments.end() ? MetadataId() : found->node;
  }
  void clear() { attachments.clear(); }
};

}  // namespace cg
