// Numbers the values or the blocks of a function, from zero, in the order that their names are first met.
#pragma once

#include "read/text/lexer.h"
#include "support/name_table.h"

namespace cg::reading {

class LocalNames {
 public:
  /// Starts on a function whose text has this many bytes.
  void reset(u32 length) {
    limit_ = u64{length} + kNumberingSlack;
    named_.clear();
    numbered_.clear();
    firstMentions_.clear();
  }

  u32 numberOf(const Token& name) {
    const u32 number = name.numbered ? insertNumbered(name.number) : named_.insert(name.text, size());
    if (number == size()) firstMentions_.push_back(name.offset);
    return number;
  }

  /// Numbers the labels of the body that opens at `offset`, in their order.
  void addLabels(Lexer lexer, u32 offset) {
    lexer.seek(offset);
    for (lexer.advance(); !lexer.token.is('}') && !lexer.token.is(TokenKind::End); lexer.skip()) {
      if (lexer.token.is(TokenKind::Label)) numberOf(lexer.token);
    }
  }

  u32 size() const { return firstMentions_.size(); }
  Token firstMention(u32 number) const { return {.offset = firstMentions_[number]}; }

 private:
  u32 insertNumbered(u64 name) {
    if (name >= numbered_.size()) {
      require(name < limit_, "the number of a value or a block is too large");
      numbered_.resize(name + 64, NameTable::kAbsent);
    }
    if (numbered_[name] == NameTable::kAbsent) numbered_[name] = size();
    return numbered_[name];
  }

  u64 limit_ = 0;
  NameTable named_;
  std::vector<u32> numbered_;
  std::vector<u32> firstMentions_;
};

}  // namespace cg::reading
