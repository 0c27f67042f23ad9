// What a module holds besides function bodies. A reader fills it in; workers then share it and only read.
#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "ir/metadata.h"
#include "ir/type.h"
#include "support/arena.h"
#include "support/id.h"

namespace cg {

using SymbolId = Id<struct SymbolTag>;
using ComdatId = Id<struct ComdatTag>;
using AttributesId = Id<struct AttributesTag>;

enum class Linkage : u8 { External, Internal, Private, Weak, LinkOnce, Common, ExternWeak };
enum class Visibility : u8 { Default, Hidden, Protected };
enum class DllStorage : u8 { Default, Import, Export };
/// From the most general to the most specific.
enum class TlsModel : u8 { None, GeneralDynamic, LocalDynamic, InitialExec, LocalExec };

/// A place in an initialiser that holds `symbol - minus + addend`. Its bytes in the initialiser are zero.
struct DataReference {
  u64 offset = 0;
  u8 bytes = 0;
  SymbolId symbol;
  SymbolId minus;
  i64 addend = 0;
};

struct Symbol {
  /// A label is the address of a block that is taken outside its function.
  /// A pointer is a word that holds another symbol's address. It is defined only in an object whose code uses it.
  enum class Kind : u8 { Function, Variable, Alias, IndirectFunction, Label, Pointer };
  /// Starts a name that is to reach the object without the prefix that others get there.
  static constexpr char kVerbatim = '\1';

  std::string_view name;  ///< Unique, and never empty. It lacks the prefix that private names get in assembly.
  Kind kind = Kind::Function;
  Linkage linkage = Linkage::External;
  Visibility visibility = Visibility::Default;
  TlsModel tls = TlsModel::None;
  DllStorage dllStorage = DllStorage::Default;
  bool defined = false;  ///< False for `available_externally`, whose body or initialiser is skipped.
  bool dsoLocal = false;
  bool unnamedAddress = false;
  bool constant = false;
  bool retained = false;  ///< Listed in `llvm.used`.
  bool reserved = false;  ///< Intrinsics and `llvm.used` and its like, which are not in the output.
  u8 characterBytes = 0;  ///< Non-zero for an array of integers of this size whose only zero is the last.
  u32 addressSpace = 0;
  u32 alignment = 0;   ///< In bytes. For a function, zero unless the IR states it.
  u32 convention = 0;  ///< Of a function, as in Signature.
  std::string_view section;
  ComdatId comdat;
  AttributesId attributes;
  MetadataId debugInfo;     ///< `!dbg`. That of a function with a body is in its Function.
  MetadataId accessedType;  ///< `!llvm.preserve.access.index`.

  // Functions
  SymbolId personality;
  SymbolId exceptionTable;  ///< The variable that holds it, where exceptions use setjmp and longjmp.

  // Variables
  u64 size = 0;
  std::span<const u8> bytes;                  ///< The initialiser. Zeros follow it up to `size`.
  std::span<const DataReference> references;  ///< By rising offset.

  /// What an alias or an indirect function stands for (never an alias), what a pointer points at, or the function that
  /// holds a label.
  SymbolId base;
  i64 offset = 0;

  bool isLocal() const { return linkage == Linkage::Internal || linkage == Linkage::Private; }
  bool isAllZeros() const {
    return references.empty() && std::ranges::all_of(bytes, [](u8 byte) { return byte == 0; });
  }
};

struct Comdat {
  /// Which of several copies the linker keeps, or what it asks of them. Only COFF has more than the first.
  enum class Selection : u8 { Any, ExactMatch, Largest, SameSize };

  std::string_view name;
  bool deduplicate = true;
  Selection selection = Selection::Any;
};

/// The attributes of a function or a variable. Equal sets share one record.
struct Attributes {
  struct Entry {
    std::string_view key, value;  ///< LLVM's own attributes are here too, under their names in text: "nounwind".
  };
  std::span<const Entry> entries;

  const Entry* find(std::string_view key) const {
    const auto entry = std::ranges::find(entries, key, &Entry::key);
    return entry == entries.end() ? nullptr : &*entry;
  }
  bool has(std::string_view key) const { return find(key) != nullptr; }
  std::string_view value(std::string_view key) const { return has(key) ? find(key)->value : std::string_view(); }
};

/// An entry of `llvm.global_ctors` or `llvm.global_dtors`.
struct Structor {
  u32 priority = 0;
  SymbolId function;
  SymbolId key;
};

/// A module flag whose value is an integer or a string.
struct ModuleFlag {
  std::string_view name;
  i64 number = 0;
  std::string_view text;
};

struct Module {
  Arena arena;  ///< Owns the names and bytes that do not point into the input.

  std::string_view sourceName;
  std::string_view triple;
  std::string_view dataLayout;
  std::string_view assembly;
  bool bigEndian = false;
  Type pointer;       ///< Of address space 0.
  Type stackPointer;  ///< Of `stackSpace`, where allocas are.
  u8 stackSpace = 0;
  bool hasDebugInfo = false;
  bool describesSource = false;  ///< Some unit of that information asks for more than nothing.
  const MetadataSource* metadata = nullptr;

  Table<SymbolId, Symbol> symbols;
  Table<ComdatId, Comdat> comdats;
  Table<AttributesId, Attributes> attributes;  ///< Every function has a record, which may be empty.
  std::vector<SymbolId> bodies;                ///< The defined functions, in the order of the input.
  std::vector<Structor> constructors, destructors;
  std::vector<ModuleFlag> flags;
  std::vector<std::string_view> syncScopes;
  std::vector<std::vector<std::string_view>> linkerOptions;  ///< The words of each.

  const ModuleFlag* flag(std::string_view name) const {
    const auto found = std::ranges::find(flags, name, &ModuleFlag::name);
    return found == flags.end() ? nullptr : &*found;
  }
};

}  // namespace cg
