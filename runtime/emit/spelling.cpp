#include "emit/spelling.h"

#include <unordered_set>

#include "support/error.h"

namespace cg {
namespace {

bool isDigit(char character) { return '0' <= character && character <= '9'; }
bool isControl(char character) { return static_cast<u8>(character) < ' ' || character == '\x7F'; }

bool isPlainInName(char character) {
  const char lower = static_cast<char>(character | ('a' - 'A'));
  return ('a' <= lower && lower <= 'z') || isDigit(character) || character == '_' || character == '.';
}

void printInQuotes(Text& text, char character) {
  if (character == '"' || character == '\\') text << '\\';
  text << character;
}

}  // namespace

void printString(Text& text, std::string_view bytes) {
  text << '"';
  for (const char character : bytes) {
    const u8 code = character;
    if (isControl(character) || code >= 0x80) {
      text << '\\' << (code >> 6) << (code >> 3 & 7) << (code & 7);
    } else {
      printInQuotes(text, character);
    }
  }
  text << '"';
}

void printName(Text& text, std::string_view name) {
  // Assemblers take no numeric escapes in a name, and read "." as the current place even in quotes.
  if (name.empty() || name == "." || std::ranges::any_of(name, isControl)) {
    Text quoted;
    printString(quoted, name);
    fail("the name {} cannot be written in assembly; use -filetype=obj", quoted.view());
  }
  if (!isDigit(name.front()) && std::ranges::all_of(name, isPlainInName)) {
    text << name;
    return;
  }
  text << '"';
  for (const char character : name) printInQuotes(text, character);
  text << '"';
}

void printAddend(Text& text, i64 addend) {
  if (addend > 0) text << '+';
  if (addend != 0) text << addend;
}

std::string_view dataDirective(u32 bytes) {
  switch (bytes) {
    case 1: return "\t.byte\t";
    case 2: return "\t.short\t";
    case 4: return "\t.long\t";
    case 8: return "\t.quad\t";
    default: fail("assembly has no directive for a {}-byte address", bytes);
  }
}

std::string_view registerName(const Target& target, ClassId id, Reg reg) {
  const RegisterInfo& given = target.registers[reg];
  const bool isView = !given.isIn(id) && target.classes[id].allocatedAs != id;
  return (isView ? target.registers[target.registerWithEncoding(id, given.encoding)] : given).name;
}

SymbolNames::SymbolNames(const Object& object) : labelPrefix_(std::string(object.temporaryPrefix) + "BB") {
  // A private "x" is written ".Lx", which the input may have as another symbol's name.
  std::unordered_set<std::string_view> taken;
  for (const ObjectSymbol& symbol : object.symbols) {
    if (!symbol.temporary && symbol.name.starts_with(object.temporaryPrefix)) taken.insert(symbol.name);
  }
  std::string name;
  Text spelling;
  names_.reserve(object.symbols.size());
  for (const ObjectSymbol& symbol : object.symbols) {
    name.assign(symbol.temporary ? object.temporaryPrefix : "")
        .append(symbol.type == STT_SECTION ? object.sections[symbol.section].name : symbol.name);
    if (symbol.temporary && taken.contains(name)) fail("two symbols would be named '{}' in assembly", name);
    while (name.starts_with(labelPrefix_)) labelPrefix_ += name[labelPrefix_.size()] == '_' ? '.' : '_';
    spelling.clear();
    printName(spelling, name);
    names_.add(arena_.copy(spelling.view()));
  }
}

void SymbolNames::catchUp(const Object& object) {
  while (names_.size() < object.symbols.size()) {
    Text spelling;
    const ObjectSymbol& symbol = object.symbols[SymbolId(names_.size())];
    if (symbol.temporary && symbol.name.empty()) {
      spelling << labelPrefix_ << '_' << names_.size();
    } else {
      printName(spelling, symbol.type == STT_SECTION ? object.sections[symbol.section].name : symbol.name);
    }
    names_.add(arena_.copy(spelling.view()));
  }
}

SymbolId SymbolNames::addLabel(Object& object) {
  names_.add(arena_.copy(labelPrefix_ + '_' + std::to_string(names_.size())));
  return object.symbols.add({.temporary = true});
}

}  // namespace cg
