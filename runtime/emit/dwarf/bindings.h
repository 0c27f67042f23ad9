// What each variable is at each point of the source, in terms of values. It knows nothing of registers.
#pragma once

#include "emit/dwarf/expression.h"
#include "emit/dwarf/facts.h"
#include "emit/dwarf/scopes.h"
#include "emit/dwarf/terms.h"

namespace cg::dwarf {

class Bindings {
 public:
  static constexpr u32 kNone = FactSet::kNone;

  /// A variable in one instance of its scope.
  struct Local {
    MetadataId node;
    u32 scope, rank;
    u32 bits = 0;  ///< Known only if it has fragments.
    ArenaList<u32> parts;
    /// Parts of its memory that are sometimes out of date, as a store is gone. Each is bound while it is up to date.
    ArenaList<u32> gaps;
  };
  /// A fragment of a local that some record is about. Those that overlap are never bound at once.
  struct Part {
    u32 local, scope;
    u32 codeEnd;  ///< Of its scope.
    Fragment fragment;
    u32 home = kNone;          ///< The binding to its memory, if it has some.
    u32 firstBinding = kNone;  ///< What the first record makes it.
    bool hasFixedHome = false;
    bool hasGaps = false;
    bool isGap = false;
    bool isSteady = true;  ///< No record makes it anything else.

    /// It is at home throughout, and is left out of `current`.
    bool isSettled() const { return isSteady && home != kNone && hasFixedHome; }
  };
  struct Binding {
    u32 value;  ///< An index of the values that are followed, or none if `operations` is all there is to it.
    std::span<const u8> operations;  ///< They apply to the value. With none, the part is simply where that is.
  };
  /// Those of the describer, which keep their memory from one function to the next.
  struct Maps {
    IdMap locals, calls, expressions, bindings;
  };

  Bindings(const Function& function, const Scopes& scopes, SourceCache& cache, Maps& maps, Format format, Arena& arena);

  /// Brings `current` to the point.
  void moveTo(const SourcePoint& point);
  /// Of a part that is bound.
  bool isUpToDate(u32 part) const { return !parts[part].isGap && (!parts[part].hasGaps || hasNoOpenGap(part)); }

  Scratch<Local> locals;
  Scratch<Part> parts;
  Scratch<Binding> bindings;
  std::span<u32> followed;  ///< By ValueId: one more than its index, or zero.
  u32 followedCount = 0;
  bool hasUnsettledParts = false;
  FactSet current;  ///< From parts to bindings.

 private:
  struct Assignment {
    u32 part, binding;
    Fragment stored;  ///< If that is not all of the part, it does not bring the rest up to date.
  };

  void addDeclaredLocals();
  u32 localOf(MetadataId node, MetadataId inlinedAt);
  MetadataId inlinedAt(MetadataId location);
  Expression expression(MetadataId id);
  u32 partOf(u32 local, Fragment fragment);
  void addRecord(const VariableRecord& record);
  void addValue(u32 local, Fragment fragment, const Term& term);
  void addInMemory(u32 local, const VariableRecord& record, Fragment fragment, const Term& address);
  void assign(u32 part, u32 binding) { assign(part, binding, parts[part].fragment); }
  void assign(u32 part, u32 binding, Fragment stored);
  u32 homeAround(u32 local, Fragment fragment) const;
  void addGap(u32 home, Fragment fragment);
  bool hasNoOpenGap(u32 part) const;
  u32 bindValue(const Term& term, std::span<const u64> operations, u32 bits);
  u32 bindAddress(const Term& term, std::span<const u64> operations);
  bool writeTerm(const Term& term);
  u32 intern(const Term& term);
  void solve();
  void apply(u32 firstRecord, u32 endRecord);

  const Function& function_;
  MetadataDecoder& metadata_;
  const Scopes& scopes_;
  SourceCache& cache_;
  Maps& maps_;
  Arena& arena_;
  Bytes operations_;
  Scratch<Expression> expressions_;
  Scratch<Assignment> assignments_;
  std::span<u32> firstAssignments_;  ///< By record, and then the end.
  FactFlow flow_;
  u32 block_ = kNone, endRecord_ = 0;
};

}  // namespace cg::dwarf
