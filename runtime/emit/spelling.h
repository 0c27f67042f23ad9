// How names and bytes from the input are written in assembly, so that none of them is ever read as syntax.
#pragma once

#include "emit/object.h"
#include "emit/text.h"

namespace cg {

/// In quotes, with escapes.
void printString(Text& text, std::string_view bytes);
/// The name of a symbol, a section or a group, in quotes if it needs them. Fails if assemblers have no way to write it.
void printName(Text& text, std::string_view name);
/// "+4", "-4", or nothing for zero.
void printAddend(Text& text, i64 addend);
/// The directive for an integer of 1, 2, 4 or 8 bytes, between tabs.
std::string_view dataDirective(u32 bytes);

/// The spelling of each symbol of an object, worked out once.
class SymbolNames {
 public:
  explicit SymbolNames(const Object& object);

  std::string_view operator[](SymbolId symbol) const { return names_[symbol]; }
  /// No symbol's name starts with this, so labels that do cannot clash with one.
  std::string_view labelPrefix() const { return labelPrefix_; }

 private:
  Arena arena_;
  Table<SymbolId, std::string_view> names_;
  std::string labelPrefix_;
};

}  // namespace cg
