// How names and bytes from the input are written in assembly, so that none of them is ever read as syntax.
#pragma once

#include "emit/object.h"
#include "emit/text.h"
#include "target/target.h"

namespace cg {

inline constexpr std::pair<u64, char> kSectionFlagLetters[] = {
    {SHF_ALLOC, 'a'},   {SHF_WRITE, 'w'}, {SHF_EXECINSTR, 'x'}, {SHF_MERGE, 'M'},
    {SHF_STRINGS, 'S'}, {SHF_TLS, 'T'},   {SHF_GNU_RETAIN, 'R'}};
inline constexpr std::pair<u32, std::string_view> kSectionTypeNames[] = {
    {SHT_PROGBITS, "progbits"},     {SHT_NOBITS, "nobits"},         {SHT_NOTE, "note"},
    {SHT_INIT_ARRAY, "init_array"}, {SHT_FINI_ARRAY, "fini_array"}, {SHT_PREINIT_ARRAY, "preinit_array"}};
inline constexpr std::pair<u32, std::string_view> kSymbolTypeNames[] = {
    {STT_FUNC, "function"}, {STT_OBJECT, "object"}, {STT_TLS, "tls_object"},   {STT_GNU_IFUNC, "gnu_indirect_function"},
    {STT_NOTYPE, "notype"}, {STT_FUNC, "STT_FUNC"}, {STT_OBJECT, "STT_OBJECT"}};

/// In quotes, with escapes.
void printString(Text& text, std::string_view bytes);
/// The name of a symbol, a section or a group, in quotes if it needs them. Fails if assemblers have no way to write it.
void printName(Text& text, std::string_view name);
/// "+4", "-4", or nothing for zero.
void printAddend(Text& text, i64 addend);
/// The directive for an integer of 1, 2, 4 or 8 bytes, between tabs.
std::string_view dataDirective(u32 bytes);

/// The allocator knows only the class that the given one may be a view of.
std::string_view registerName(const Target& target, ClassId id, Reg reg);

/// The spelling of each symbol of an object, worked out once.
class SymbolNames {
 public:
  explicit SymbolNames(const Object& object);

  std::string_view operator[](SymbolId symbol) const { return names_[symbol]; }
  /// Spells the symbols that have been added to the object since. A temporary one with no name gets a label's.
  void catchUp(const Object& object);
  /// Adds a temporary symbol to the object, whose name is unlike any other.
  SymbolId addLabel(Object& object);
  /// No symbol's name starts with this, so labels that do cannot clash with one.
  std::string_view labelPrefix() const { return labelPrefix_; }

 private:
  Arena arena_;
  Table<SymbolId, std::string_view> names_;
  std::string labelPrefix_;
};

}  // namespace cg
