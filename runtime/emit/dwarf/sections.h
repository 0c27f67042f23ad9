// The sections that all units add to.
#pragma once

#include "emit/dwarf/lists.h"
#include "support/name_table.h"

namespace cg::dwarf {

/// It joins the object when something first refers to it or it is finished.
class DebugSection : public Contents {
 public:
  DebugSection(Outline& outline, Format format, const Section& header)
      : Contents(format), outline_(outline), header_(header) {}

  CodePlace at(u32 offset) { return {outline_.object.sectionSymbol(id()), offset}; }
  CodePlace end() { return at(size()); }
  /// The outline then points into this.
  void finish() {
    if (size() > 0) outline_.data.push_back({{}, id(), header_.alignment, size(), view(), references});
  }

 private:
  SectionId id() { return id_ ? id_ : add(); }
  [[gnu::noinline]] SectionId add() { return id_ = outline_.object.sections.add(header_); }

  Outline& outline_;
  Section header_;
  SectionId id_;
};

class Sections {
 public:
  Sections(Outline& outline, Format format);

  /// The text must outlive this.
  CodePlace string(std::string_view text);
  /// For one that is unlikely to come again, and so not worth looking up.
  CodePlace uniqueString(std::string_view text);
  /// The section of such lists, ready for another.
  DebugSection& lists(ListOf kind);
  void finish();

  DebugSection abbreviations, lines, entries, frames;

 private:
  DebugSection strings_, ranges_, locations_;
  NameTable stringOffsets_;
};

}  // namespace cg::dwarf
