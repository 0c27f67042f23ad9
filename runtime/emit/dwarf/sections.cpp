#include "emit/dwarf/sections.h"

namespace cg::dwarf {

Sections::Sections(Outline& outline, Format format)
    : abbreviations(outline, format, {".debug_abbrev"}),
      lines(outline, format, {".debug_line"}),
      entries(outline, format, {".debug_info"}),
      frames(outline, format, {.name = ".debug_frame", .alignment = format.addressBytes}),
      strings_(outline, format, {.name = ".debug_str", .flags = SHF_MERGE | SHF_STRINGS, .entrySize = 1}),
      ranges_(outline, format, {format.version >= 5 ? ".debug_rnglists" : ".debug_ranges"}),
      locations_(outline, format, {format.version >= 5 ? ".debug_loclists" : ".debug_loc"}) {}

CodePlace Sections::string(std::string_view text) {
  const u32 offset = stringOffsets_.insert(text, strings_.size());
  if (offset == strings_.size()) strings_.string(text);
  return strings_.at(offset);
}

CodePlace Sections::uniqueString(std::string_view text) {
  const CodePlace place = strings_.end();
  strings_.string(text);
  return place;
}

DebugSection& Sections::lists(ListOf kind) {
  DebugSection& section = kind == ListOf::Ranges ? ranges_ : locations_;
  const Format& format = section.format();
  if (section.size() == 0 && format.version >= 5) {
    section.openLength();
    section.integer(format.version, 2).byte(format.addressBytes).byte(0).integer(0, 4);  // No segments, and no index.
  }
  return section;
}

void Sections::finish() {
  for (DebugSection* section : {&ranges_, &locations_}) {
    if (section->size() > 0 && section->format().version >= 5) section->closeLength(Format::kOffsetBytes);
  }
  // In assembly, each comes before those that refer to it by name.
  for (DebugSection* section : {&strings_, &abbreviations, &lines, &ranges_, &locations_, &entries, &frames})
    section->finish();
}

}  // namespace cg::dwarf
