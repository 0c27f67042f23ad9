// Decodes single nodes of metadata in text. The id of a node is the offset of its text, or of a reference to it.
#pragma once

#include "read/source/metadata.h"
#include "read/text/outline.h"

namespace cg::reading {

class TextMetadata : public MetadataDecoder {
 public:
  TextMetadata(const Outline& outline, u32& failurePosition)
      : outline_(outline), lexer_(outline.input, failurePosition) {}

 private:
  void fill(MetadataId id, Metadata& node) override;
  void fillTuple(Metadata& node);

  const Outline& outline_;
  Lexer lexer_;
  Arena strings_;
};

}  // namespace cg::reading
