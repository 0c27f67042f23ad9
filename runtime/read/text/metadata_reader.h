// Decodes single nodes of metadata in text. The id of a node is the offset of its text.
#pragma once

#include "read/source/debug_nodes.h"
#include "read/text/outline.h"

namespace cg::reading {

class TextMetadata : public MetadataDecoder {
 public:
  TextMetadata(const Outline& outline, u32& failurePosition)
      : outline_(outline), lexer_(outline.input, failurePosition) {}

 protected:
  void fill(MetadataId id, Metadata& node) override;

 private:
  void fillTuple(Metadata& node);
  void fillFloat(Metadata& node);
  void fillExpression(Metadata& node);
  void fillFields(const DebugNode& layout, Metadata& node);
  i64 takeNumber();
  void skipTo(char close);

  const Outline& outline_;
  Lexer lexer_;
  const Token& token_ = lexer_.token;
  std::vector<MetadataId> operands_;
  std::vector<u64> operations_;
};

}  // namespace cg::reading
