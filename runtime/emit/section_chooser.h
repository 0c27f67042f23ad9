// Decides which section each definition goes in, by the conventions that linkers and their scripts rely on.
#pragma once

#include <map>

#include "emit/object.h"
#include "target/subtarget.h"

namespace cg {

/// Gives a section the type and flags that its name implies, if it implies any.
void followConvention(Section& section);

/// The section that the symbol or its attributes name, in any format. Empty if they name none.
std::string_view statedSection(const Module& module, const Machine& machine, const Symbol& symbol);

/// Adds ELF's sections to the object as they are first needed.
class SectionChooser {
 public:
  SectionChooser(const Module& module, const Machine& machine, bool isExecuteOnly, Object& object);

  /// For a function or a variable that is defined and is not common.
  SectionId choose(const Symbol& symbol);
  /// A section whose type and flags follow from its name, as those of ".init_array.5" do.
  SectionId named(std::string_view name, ComdatId group = {});

 private:
  using Key = std::pair<std::string_view, u32>;  ///< A name and the index of a group.

  SectionId intern(Section wanted);

  const Module& module_;
  const Machine& machine_;
  bool isExecuteOnly_;
  Object& object_;
  std::multimap<Key, SectionId> sections_;
  u32 uniqueCount_ = 0;
};

}  // namespace cg
