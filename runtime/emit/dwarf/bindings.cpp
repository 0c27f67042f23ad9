#include "emit/dwarf/bindings.h"

#include "emit/dwarf/underlying_type.h"
#include "support/name_table.h"

namespace cg::dwarf {
namespace {

using Base = Term::Base;

Term operandOf(const Function& function, const VariableRecord& record) {
  if (record.value) return termOf(function, record.value);
  return {.base = record.type ? Base::Zero : Base::Unknown, .bits = record.type.bits(), .addend = record.number};
}

}  // namespace

Bindings::Bindings(const Function& function, const Scopes& scopes, SourceCache& cache, Maps& maps, Format format,
                   Arena& arena)
    : locals(arena),
      parts(arena),
      bindings(arena),
      current(0, arena),
      function_(function),
      metadata_(*function.metadata),
      scopes_(scopes),
      cache_(cache),
      maps_(maps),
      arena_(arena),
      operations_(format),
      expressions_(arena),
      assignments_(arena),
      flow_(arena) {
  const std::vector<VariableRecord>& records = function.source.records;
  for (IdMap* map : {&maps.locals, &maps.calls, &maps.bindings}) map->clear(records.size() / 2);
  maps.expressions.clear(0);
  locals.reserve(records.size());
  parts.reserve(records.size());
  addDeclaredLocals();
  if (records.empty()) return;
  followed = arena.array<u32>(function.values.size());
  firstAssignments_ = arena.array<u32>(records.size() + 1);
  assignments_.reserve(records.size());
  for (size_t i = 0; i < records.size(); ++i) {
    addRecord(records[i]);
    firstAssignments_[i + 1] = assignments_.size();
  }
  hasUnsettledParts = !std::ranges::all_of(parts, &Part::isSettled);
  if (hasUnsettledParts) solve();
}

// Locals and their parts

/// A variable with no record still hides those of its name further out.
void Bindings::addDeclaredLocals() {
  for (const Scopes::Instance& instance : scopes_.instances) {
    for (const MetadataId node : instance.declared) localOf(node, instance.inlinedAt);
  }
}

/// None if its scope has no code left.
u32 Bindings::localOf(MetadataId node, MetadataId inlinedAt) {
  u32& index = maps_.locals[IdMap::pair(node, inlinedAt.index)];
  if (index != kNone) return index;
  const SourceCache::Variable variable = cache_.variable(node, metadata_);
  const u32 scope = scopes_.find(variable.scope, inlinedAt);
  if (scope == Scopes::kNone) return kNone;
  locals.push_back({node, scope, variable.rank});
  return index = locals.size() - 1;
}

MetadataId Bindings::inlinedAt(MetadataId location) {
  u32& known = maps_.calls[location.index];
  // One more than the id, so that having none differs from not being known yet.
  if (known == kNone) known = metadata_.decode(location).inlinedAt.index + 1;
  return MetadataId(known - 1);
}

Expression Bindings::expression(MetadataId id) {
  u32& index = maps_.expressions[id.index];
  if (index == kNone) {
    index = expressions_.size();
    expressions_.emplace_back(metadata_.decode(id));
  }
  return expressions_[index];
}

u32 Bindings::partOf(u32 local, Fragment fragment) {
  ArenaList<u32>& known = locals[local].parts;
  const u32* found = std::ranges::find(known, fragment, [&](u32 part) { return parts[part].fragment; });
  if (found != known.end()) return *found;
  if (!fragment.isWhole() && locals[local].bits == 0)
    locals[local].bits = underlyingType(metadata_, metadata_.decode(locals[local].node).type).size;
  const u32 scope = locals[local].scope;
  Part added = {local, scope, scopes_.instances[scope].ranges.back().end, fragment};
  for (const u32 other : known) {
    if (parts[other].fragment.overlaps(fragment)) parts[other].isSteady = added.isSteady = false;
  }
  known.push(arena_, parts.size());
  parts.push_back(added);
  return known.back();
}

// Records

void Bindings::addRecord(const VariableRecord& record) {
  const u32 local = localOf(record.variable, inlinedAt(record.location));
  if (local == kNone) return;
  const Expression stated = expression(record.expression);
  const Term term = stated.isUnderstood ? operandOf(function_, record) : Term();
  const std::span<const u64> operations = stated.operations;
  if (record.kind != VariableRecord::Kind::Value) return addInMemory(local, record, stated.fragment, term);
  if (const u32 home = record.type ? kNone : homeAround(local, stated.fragment); home != kNone)
    return addGap(home, stated.fragment);
  if (operations.empty() && (term.base == Base::Pair || term.bits == record.type.bits()))
    return addValue(local, stated.fragment, term);

  u32 binding = kNone;
  if (stated.isValue || operations.empty()) {
    binding = bindValue(term, operations, record.type.bits());
  } else if (stated.endsInLoad) {
    binding = bindAddress(term, operations.first(operations.size() - 1));
  }
  assign(partOf(local, stated.fragment), binding);
}

void Bindings::addValue(u32 local, Fragment fragment, const Term& term) {
  if (term.base != Base::Pair) return assign(partOf(local, fragment), bindValue(term, {}, term.bits));
  if (!fragment.isWhole() && fragment.bits() != term.bits) return assign(partOf(local, fragment), kNone);
  const u32 half = term.bits / 2;
  u32 start = fragment.start;
  const bool isHighFirst = operations_.format().bigEndian;
  for (const ValueId value : {isHighFirst ? term.high : term.value, isHighFirst ? term.value : term.high}) {
    const Term own = termOf(function_, value);
    const Fragment bits = {start, start + half};
    own.bits == half ? addValue(local, bits, own) : assign(partOf(local, bits), bindValue(own, {}, half));
    start += half;
  }
}

void Bindings::addInMemory(u32 local, const VariableRecord& record, Fragment fragment, const Term& address) {
  const bool isStore = record.kind == VariableRecord::Kind::Store;
  if (const u32 home = isStore ? homeAround(local, fragment) : kNone; home != kNone)
    return assign(home, parts[home].home, fragment);
  const Expression path = expression(isStore ? record.addressExpression : record.expression);
  const u32 binding = path.isUnderstood && !path.isValue ? bindAddress(address, path.operations) : kNone;
  const u32 part = partOf(local, fragment);
  parts[part].home = binding;
  parts[part].hasFixedHome = binding != kNone && bindings[binding].value == kNone;
  assign(part, binding);
}

void Bindings::assign(u32 index, u32 binding, Fragment stored) {
  Part& part = parts[index];
  if (part.firstBinding == kNone) part.firstBinding = binding;
  part.isSteady &= binding != kNone && binding == part.firstBinding;
  assignments_.push_back({index, binding, stored});
}

/// The part in memory that is larger than the fragment and holds it, if any.
u32 Bindings::homeAround(u32 local, Fragment fragment) const {
  for (const u32 index : locals[local].parts) {
    const Part& part = parts[index];
    if (part.home != kNone && part.fragment != fragment && part.fragment.contains(fragment)) return index;
  }
  return kNone;
}

void Bindings::addGap(u32 home, Fragment fragment) {
  parts[home].hasGaps = true;
  parts[home].isSteady = false;
  ArenaList<u32>& gaps = locals[parts[home].local].gaps;
  const u32* gap = std::ranges::find(gaps, fragment, [&](u32 part) { return parts[part].fragment; });
  if (gap == gaps.end()) {
    gaps.push(arena_, parts.size());
    parts.push_back({.local = parts[home].local,
                     .scope = parts[home].scope,
                     .codeEnd = parts[home].codeEnd,
                     .fragment = fragment,
                     .isGap = true});
    gap = &gaps.back();
  }
  assign(*gap, kNone);
}

bool Bindings::hasNoOpenGap(u32 part) const {
  return std::ranges::none_of(locals[parts[part].local].gaps, [&](u32 gap) {
    return current[gap] == kNone && parts[gap].fragment.overlaps(parts[part].fragment);
  });
}

// Bindings

/// The operand is `bits` wide in the source.
u32 Bindings::bindValue(const Term& term, std::span<const u64> operations, u32 bits) {
  operations_.clear();
  const bool isPlain = operations.empty() && term.bits == bits;
  if (isPlain && term.base == Base::Zero && bits > operations_.format().addressBits()) {
    if (bits > 64) return kNone;
    operations_.byte(kOpImplicitValue).number((bits + 7) / 8).integer(zeroExtend(term.addend, bits), (bits + 7) / 8);
  } else if (isPlain && bits == term.baseBits && bits % 8 == 0 && term.addend == 0 &&
             (term.base == Base::Value || term.base == Base::FrameWord)) {
    if (term.base == Base::FrameWord) operations_.byte(kOpFramePlus).signedNumber(term.offset);
  } else {
    if (bits > operations_.format().addressBits() || !writeTerm(term) ||
        !writeOperations(operations, bits, operations_))
      return kNone;
    operations_.byte(kOpStackValue);
  }
  return intern(term);
}

u32 Bindings::bindAddress(const Term& term, std::span<const u64> operations) {
  operations_.clear();
  if (term.bits != operations_.format().addressBits() || !writeTerm(term) ||
      !writeOperations(operations, term.bits, operations_))
    return kNone;
  if (operations_.size() == 0) operations_.byte(kOpAddUnsigned).number(0);
  return intern(term);
}

/// Puts the term on the stack, where a value that is followed will be already.
bool Bindings::writeTerm(const Term& term) {
  const u32 most = operations_.format().addressBits();
  if (term.base == Base::Unknown || term.base == Base::Pair) return false;
  if (term.base == Base::Zero) {
    const i64 number =
        term.bits < most ? static_cast<i64>(zeroExtend(term.addend, term.bits)) : signExtend(term.addend, most);
    operations_.byte(kOpSigned).signedNumber(number);
    return true;
  }
  if (term.baseBits > most || (term.base == Base::FrameWord && term.baseBits < most)) return false;
  i64 addend = signExtend(term.addend, most);
  if (term.base == Base::FrameAddress && term.mask == -1) {
    operations_.byte(kOpFramePlus).signedNumber(term.offset + std::exchange(addend, 0));
  } else if (term.base != Base::Value) {
    operations_.byte(kOpFramePlus).signedNumber(term.offset);
    term.base == Base::FrameWord ? operations_.byte(kOpLoad)
                                 : operations_.byte(kOpSigned).signedNumber(term.mask).byte(kOpAnd);
  }
  if (addend != 0) operations_.byte(kOpSigned).signedNumber(addend).byte(kOpAdd);
  writeMask(term.bits, operations_);
  return true;
}

/// Equal bindings are one, so that they agree where paths join.
u32 Bindings::intern(const Term& term) {
  u32 value = kNone;
  if (term.base == Base::Value) {
    u32& index = followed[term.value.index];
    if (index == 0) index = ++followedCount;
    value = index - 1;
  }
  u32& known = maps_.bindings[mixHash(hashName(operations_.text()), value)];
  if (known == kNone || bindings[known].value != value ||
      !std::ranges::equal(bindings[known].operations, operations_.view())) {
    known = bindings.size();
    bindings.push_back({value, arena_.copy(operations_.view())});
  }
  return known;
}

// Control flow

void Bindings::solve() {
  const std::vector<SourceBlock>& blocks = function_.source.blocks;
  current = FactSet(parts.size(), arena_);
  while (flow_.size() < blocks.size()) flow_.addNode();
  for (u32 i = 0; i < blocks.size(); ++i) {
    for (const u32 predecessor : blocks[i].predecessors) flow_.connect(predecessor, i);
  }
  flow_.addEntrance(0);
  flow_.solve(current, [&](u32 block) {
    apply(blocks[block].firstRecord, blocks[block].endRecord);
    // Otherwise the variables of every inlined call would pile up.
    current.eraseIf([&](u32 part) { return scopes_.instances[parts[part].scope].lastBlock < block; });
  });
}

void Bindings::apply(u32 firstRecord, u32 endRecord) {
  for (u32 i = firstAssignments_[firstRecord]; i < firstAssignments_[endRecord]; ++i) {
    const auto [index, binding, stored] = assignments_[i];
    const Part& part = parts[index];
    if (part.isSettled()) continue;
    const Local& local = locals[part.local];
    for (const u32 other : local.parts) {
      // A gap leaves the memory around it bound, but nothing else.
      const bool isKept = other == index || (part.isGap && current[other] == parts[other].home);
      if (!isKept && parts[other].fragment.overlaps(part.fragment)) current.set(other, kNone);
    }
    current.set(index, stored != part.fragment && current[index] != binding ? kNone : binding);
    for (const u32 gap : local.gaps) {
      if (!part.isGap && stored.contains(parts[gap].fragment)) current.set(gap, 0);
    }
  }
}

void Bindings::moveTo(const SourcePoint& point) {
  if (point.block != block_ || point.endRecord < endRecord_) {
    block_ = point.block;
    endRecord_ = function_.source.blocks[block_].firstRecord;
    current.load(flow_.atStart(block_));
  }
  apply(std::exchange(endRecord_, point.endRecord), point.endRecord);
}

}  // namespace cg::dwarf
