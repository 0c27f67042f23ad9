// Everything about the output that is known before any function is compiled: the sections, the symbols with their
// bindings, and what goes where. Objects and assembly text are both written from this, so they cannot disagree.
#pragma once

#include <functional>
#include <vector>

#include "emit/emitter.h"
#include "emit/exception_table.h"
#include "emit/format.h"
#include "emit/object.h"
#include "target/subtarget.h"

namespace cg {

struct Outline {
  /// A variable, or with no symbol debug information or an entry of the table of constructors or destructors.
  struct Datum {
    SymbolId symbol;
    SectionId section;
    u32 alignment = 1;
    u64 size = 0;
    std::span<const u8> bytes;
    std::span<const DataReference> references;
  };

  struct Alias {
    SymbolId symbol;
    SymbolId base;  ///< A function or a variable.
    i64 offset = 0;
  };

  explicit Outline(const EmitContext& context);
  /// Defines those of the module's symbols of the kind Pointer that code has used.
  void addPointers(const Module& module, const std::function<bool(SymbolId)>& isUsed);
  /// The section that ObjectInfo::labelTables names, which is added when first asked for.
  SectionId labelTables(std::string_view name);
  /// Gives a variable that was declared for it the contents of an exception table.
  void fill(SymbolId variable, const ExceptionTable& table);

  /// Its sections are empty and its symbols have no offsets yet. The module's symbols keep their ids in it.
  Object object;
  std::vector<SectionId> stackNotes;  ///< Empty sections that tell the linker about the stack.
  std::vector<Datum> data;
  std::vector<Alias> aliases;
  /// What code names in place of each of the module's symbols: itself, or an alias that no other module can preempt.
  Table<SymbolId, SymbolId> nameInCode;
  /// In COFF the emitter adds a label for the start of each body, as the linker may give its name to another.
  std::vector<SymbolId> starts;
  std::unique_ptr<Format> format;
};

}  // namespace cg
