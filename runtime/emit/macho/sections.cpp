#include "emit/macho/sections.h"

#include "support/error.h"

namespace cg::macho {
namespace {

struct Name {
  std::string_view text;
  u32 number;
};

constexpr Name kTypes[] = {{"regular", kRegular},
                           {"zerofill", kZeroFill},
                           {"cstring_literals", kStrings},
                           {"4byte_literals", 0x03},
                           {"8byte_literals", 0x04},
                           {"literal_pointers", 0x05},
                           {"non_lazy_symbol_pointers", kPointers},
                           {"mod_init_funcs", kConstructors},
                           {"mod_term_funcs", kDestructors},
                           {"coalesced", 0x0B},
                           {"interposing", 0x0D},
                           {"16byte_literals", 0x0E},
                           {"thread_local_regular", kThreadData},
                           {"thread_local_zerofill", kThreadZeroFill},
                           {"thread_local_variables", 0x13},
                           {"thread_local_variable_pointers", kThreadPointers}};
constexpr Name kAttributes[] = {{"pure_instructions", kPureInstructions},
                                {"no_toc", 1U << 30},
                                {"strip_static_syms", 1U << 29},
                                {"no_dead_strip", 1U << 28},
                                {"live_support", 1U << 27},
                                {"self_modifying_code", 1U << 26},
                                {"debug", 1U << 25}};

/// Removes the text up to the separator, and returns it without the blanks around it.
std::string_view take(std::string_view& text, char separator) {
  std::string_view word = text.substr(0, text.find(separator));
  text.remove_prefix(std::min(text.size(), word.size() + 1));
  word.remove_prefix(std::min(word.size(), word.find_first_not_of(' ')));
  return word.substr(0, word.find_last_not_of(' ') + 1);
}

/// Assembly has no quotes for these names.
bool isValidName(std::string_view name) {
  constexpr size_t kLongest = 16;
  const auto isPlain = [](u8 character) { return std::isalnum(character) || character == '_' || character == '.'; };
  return !name.empty() && name.size() <= kLongest && !std::isdigit(static_cast<u8>(name[0])) &&
         std::ranges::all_of(name, isPlain);
}

}  // namespace

Section parseSection(std::string_view specifier, Arena& arena) {
  const auto numberOf = [&](std::span<const Name> names, std::string_view word) {
    const auto found = std::ranges::find(names, word, &Name::text);
    if (found == names.end()) fail("'{}' in the section '{}' is not supported", word, specifier);
    return found->number;
  };
  std::string_view rest = specifier;
  const std::string_view segment = take(rest, ',');
  const std::string_view name = take(rest, ',');
  if (!isValidName(segment) || !isValidName(name))
    fail("the section '{}' is not a segment and a section, each a plain name of up to 16 characters", specifier);
  const u32 type = rest.empty() ? kRegular : numberOf(kTypes, take(rest, ','));
  Section section = {.name = arena.copy(fmt::format("{},{}", segment, name)),
                     .type = type == kZeroFill || type == kThreadZeroFill ? u32{SHT_NOBITS} : u32{SHT_PROGBITS},
                     .machFlags = type};
  while (!rest.empty()) section.machFlags |= numberOf(kAttributes, take(rest, '+'));
  return section;
}

std::string spellSection(const Section& section) {
  std::string text(section.name);
  text.append(",").append(std::ranges::find(kTypes, section.machFlags & kTypeMask, &Name::number)->text);
  char separator = ',';
  for (const Name& attribute : kAttributes) {
    if (section.machFlags & attribute.number) text.append(1, std::exchange(separator, '+')).append(attribute.text);
  }
  return text;
}

}  // namespace cg::macho
