#include "optimize/recurrences.h"

#include "optimize/probe.h"

namespace cg {
namespace {

constexpr i64 kLargestFactor = 1 << 24;
constexpr size_t kMostInductions = 8;
constexpr size_t kMostGroups = 16;

}  // namespace

std::optional<Sum> Sum::plus(const Sum& other, i64 factor) const {
  if (std::abs(factor) > kLargestFactor) return std::nullopt;
  Sum sum = plusNumber(static_cast<u64>(other.number) * factor);
  for (const Term& term : other.terms()) {
    const auto past = sum.stored.begin() + sum.count;
    const auto at =
        std::find_if(sum.stored.begin(), past, [&](const Term& own) { return own.value.index >= term.value.index; });
    if (at == past || at->value != term.value) {
      if (sum.count++ == kMostTerms) return std::nullopt;
      std::shift_right(at, sum.stored.end(), 1);
      *at = {term.value};
    }
    at->factor += term.factor * factor;
    if (std::abs(at->factor) > kLargestFactor) return std::nullopt;
    if (at->factor != 0) continue;
    *std::shift_left(at, sum.stored.end(), 1) = {};
    --sum.count;
  }
  return sum;
}

i64 Sum::dividedBy(const Sum& unit) const {
  const i64 own = isNumber() ? number : stored[0].factor;
  const i64 other = unit.isNumber() ? unit.number : unit.stored[0].factor;
  if (other == 0 || own != static_cast<i32>(own) || count != unit.count) return 0;
  return Sum().plus(unit, own / other) == *this ? own / other : 0;
}

RecurrenceFinder::RecurrenceFinder(Function& function)
    : function_(function), affines_(function.arena), affineOf_(function.arena.array<u32>(function.values.size())) {}

bool RecurrenceFinder::isInvariant(ValueId value) const {
  const Value& known = function_[value];
  if (known.isConstant()) return known.kind != Value::Kind::Undefined;
  // What a terminator defines is not there yet where a loop is set up.
  return known.definition->block->loop != loop_ && known.definition->next;
}

Sum RecurrenceFinder::invariant(ValueId value) const {
  const Value known = function_[value];
  if (known.isNumber()) return {.number = known.bits};
  if (known.kind == Value::Kind::Slot)
    return {{{{function_.address(SlotId(known.base()), known.type), 1}}}, 1, known.offset()};
  return {{{{value, 1}}}, 1};
}

RecurrenceFinder::Affine* RecurrenceFinder::affine(const Operand& use) {
  if (!use.isValue() || use.payload >= affineOf_.size()) return nullptr;
  const u32 index = affineOf_[use.payload];
  return index < affines_.size() && affines_[index].value == use.value() ? &affines_[index] : nullptr;
}

void RecurrenceFinder::note(const Affine& affine) {
  affineOf_[affine.value.index] = affines_.size();
  affines_.push_back(affine);
}

std::optional<RecurrenceFinder::Affine> RecurrenceFinder::derive(const Instr& instr) {
  const bool scales = instr.op == Op::Shl || instr.op == Op::Mul || instr.op == Op::Xor;
  if ((!scales && instr.op != Op::Add && instr.op != Op::Sub) || (!affine(instr.use(0)) && !affine(instr.use(1))))
    return std::nullopt;
  Affine result = {instr.result()};
  std::array<i64, 2> factors = {1, instr.op == Op::Sub ? -1 : 1};
  if (scales) {
    const Value& right = function_[instr.input(1)];
    const bool suits = instr.op == Op::Xor   ? right.bits == -1
                       : instr.op == Op::Shl ? right.bits >= 0 && right.bits < 24
                                             : right.bits == static_cast<i32>(right.bits);
    if (!right.isNumber() || !suits) return std::nullopt;
    factors = {instr.op == Op::Shl ? i64{1} << right.bits : right.bits, instr.op == Op::Xor};
  }
  for (u32 i = 0; i < 2; ++i) {
    const Affine* input = affine(instr.use(i));
    if (input ? result.scale != 0 && input->induction != result.induction : !isInvariant(instr.input(i)))
      return std::nullopt;
    const std::optional<Sum> rest = result.rest.plus(input ? input->rest : invariant(instr.input(i)), factors[i]);
    if (!rest) return std::nullopt;
    result.rest = *rest;
    if (!input) continue;
    result.induction = input->induction;
    result.scale += input->scale * factors[i];
  }
  if (result.scale == 0 || std::abs(result.scale) > kLargestFactor) return std::nullopt;
  return result;
}

void RecurrenceFinder::findInductions(LoopRecurrences& found) {
  for (Instr& phi : loop_->header->phis()) {
    const ValueId start = phi.input(found.entry->index);
    const ValueId next = phi.input(found.back->index);
    const Op op = function_[next].op;
    if (function_.typeOf(next) != function_.module->pointer || (op != Op::Add && op != Op::Sub)) continue;
    const Instr& stepping = *function_[next].definition;
    const u32 own = op == Op::Add && stepping.input(1) == phi.result() ? 1 : 0;
    if (stepping.input(own) != phi.result() || !isInvariant(stepping.input(1 - own)) || !isInvariant(start)) continue;
    const Sum step = Sum().plus(invariant(stepping.input(1 - own)), op == Op::Add ? 1 : -1).value_or(Sum());
    if (step == Sum() || found.inductions.size() == kMostInductions) continue;
    note({phi.result(), static_cast<u32>(found.inductions.size()), 1});
    found.inductions.push_back({&phi, next, {invariant(start), step}});
  }
}

std::optional<Recurrence> RecurrenceFinder::recurrenceOf(const Affine& affine, const LoopRecurrences& found) const {
  const Recurrence& basic = found.inductions[affine.induction].recurrence;
  const std::optional<Sum> start = affine.rest.plus(basic.start, affine.scale);
  const std::optional<Sum> step = Sum().plus(basic.step, affine.scale);
  if (!start || !step) return std::nullopt;
  return Recurrence{*start, *step};
}

bool RecurrenceFinder::addExitTest(Instr& comparison, LoopRecurrences& found) {
  const Block& block = *comparison.block;
  const auto predicate = static_cast<IntPredicate>(comparison.attribute(0));
  if (found.exit.comparison || (predicate != IntPredicate::Eq && predicate != IntPredicate::Ne) ||
      block.last->op != Op::Branch || block.last->input(0) != comparison.result() ||
      function_[comparison.result()].uses != 1 || !block.dominates(found.back->from) ||
      block.successor(predicate == IntPredicate::Eq ? 0 : 1)->loop == loop_)
    return false;
  const u32 side = affine(comparison.use(1)) ? 1 : 2;
  Affine* tested = affine(comparison.use(side));
  if (!tested || !isInvariant(comparison.input(3 - side))) return false;
  const std::optional<Recurrence> recurrence = recurrenceOf(*tested, found);
  const Sum bound = invariant(comparison.input(3 - side));
  const std::optional<Sum> distance = recurrence ? bound.plus(recurrence->start, -1) : std::nullopt;
  if (!distance || !recurrence->step.isNumber() || std::abs(recurrence->step.number / 2) > kLargestFactor) return false;
  ++tested->usesSeen;
  found.exit = {&comparison, tested->induction, *distance, recurrence->step.number, bound != Sum()};
  return true;
}

void RecurrenceFinder::addUse(UseGroup::Use use, const Affine& used, LoopRecurrences& found) const {
  std::optional<Recurrence> recurrence = recurrenceOf(used, found);
  if (!recurrence || recurrence->start.number != static_cast<i32>(recurrence->start.number)) {
    found.inductions[used.induction].escapes = true;
    return;
  }
  use.offset = std::exchange(recurrence->start.number, 0);
  auto group = std::ranges::find_if(found.groups, [&](const UseGroup& each) {
    return each.induction == used.induction && each.recurrence.start == recurrence->start &&
           each.recurrence.step == recurrence->step;
  });
  if (group == found.groups.end())
    group = found.groups.insert(group, {*recurrence, used.induction, Scratch<UseGroup::Use>(function_.arena)});
  group->uses.insert(use.user ? group->uses.end() : group->uses.begin(), use);
}

std::optional<LoopRecurrences> RecurrenceFinder::find(const Loop& loop, std::span<Block* const> blocks) {
  if (loop.header->predecessors.size() != 2) return std::nullopt;
  loop_ = &loop;
  affines_.clear();
  LoopRecurrences found(function_.arena);
  for (Edge* edge : loop.header->predecessors) (edge->from->loop == &loop ? found.back : found.entry) = edge;
  if (!found.entry || !found.back) return std::nullopt;
  findInductions(found);
  if (found.inductions.empty()) return std::nullopt;

  const auto visitUses = [&](Instr& user) {
    const auto own = std::ranges::find(found.inductions, &user, &Induction::phi);
    const std::optional<Affine> derived = derive(user);
    for (u32 i = 0; i < user.useCount; ++i) {
      Affine* used = affine(user.use(i));
      if (!used) continue;
      ++used->usesSeen;
      if (derived || own != found.inductions.end()) continue;
      Instr* place = user.op == Op::Phi ? user.block->predecessors[i]->from->last : &user;
      addUse({used->value, place, &user, i, 0, addressUse(user) == static_cast<i32>(i)}, *used, found);
    }
    if (derived && derived->value.index < affineOf_.size()) note(*derived);
    return found.groups.size() <= kMostGroups;
  };
  for (Block* block : blocks) {
    for (Instr* instr = block == loop.header ? block->afterPhis() : block->first; instr; instr = instr->next) {
      found.makesCalls |= instr->op == Op::Call || instr->op == Op::InlineAsm || !isGeneric(instr->op);
      if ((instr->op != Op::ICmp || !addExitTest(*instr, found)) && !visitUses(*instr)) return std::nullopt;
    }
    for (const Edge* edge : block->successors) found.exitCount += edge->to->loop != &loop ? 1 : 0;
  }
  for (Instr& phi : loop.header->phis()) {
    if (!visitUses(phi)) return std::nullopt;
  }
  for (const Affine& each : affines_) {
    Induction& induction = found.inductions[each.induction];
    if (function_[each.value].uses == each.usesSeen) continue;
    if (each.value == induction.phi->result() || each.value == induction.next) {
      induction.escapes = true;
    } else {
      addUse({each.value, function_[each.value].definition}, each, found);
    }
    if (found.groups.size() > kMostGroups) return std::nullopt;
  }
  return found;
}

}  // namespace cg
