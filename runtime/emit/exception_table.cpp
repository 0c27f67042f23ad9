// A header; the call sites; the chains of actions that they start; the types, last first; the exception specifications.
#include "emit/exception_table.h"

#include <map>

#include "emit/dwarf/bytes.h"
#include "target/subtarget.h"

namespace cg {
namespace {

using dwarf::Bytes;

enum Encoding : u8 { kPointer = 0x00, kVariableLength = 0x01, kOmitted = 0xFF };

u32 lengthOfNumber(u64 value) { return (std::bit_width(value | 1) + 6) / 7; }

class TableWriter {
 public:
  explicit TableWriter(const Function& function)
      : function_(function),
        exceptions_(function.exceptions),
        byJumps_(function.subtarget->machine.unwindsByJumps),
        format_{0, static_cast<u8>(function.module->pointer.bytes()), function.module->bigEndian} {}

  ExceptionTable write(Arena& results) {
    placeFilters();
    writeActions();
    byJumps_ ? writeNumberedSites() : writeCodeSites();
    table_.byte(kOmitted);  // Landing pads count from the start of the function.
    const bool hasTypes = !exceptions_.types.empty() || !exceptions_.filters.empty();
    table_.byte(hasTypes ? kPointer : kOmitted);
    if (hasTypes) writeDistanceToFilters();
    table_.byte(kVariableLength).number(sites_.size()).append(sites_.view()).append(actions_.view());
    while (table_.size() % format_.addressBytes != 0) table_.byte(0);
    for (const SymbolId type : std::views::reverse(exceptions_.types)) writeType(type);
    writeFilters();
    return {function_.module->symbols[function_.symbol].personality, results.copy(table_.view()),
            results.copy<DataReference>(types_)};
  }

 private:
  /// With unwind tables, ARM's routines expect the types themselves in a specification, and count in words.
  void placeFilters() {
    for (i32 place = 0; const u32 type : exceptions_.filters) {
      filterPlaces_.push_back(place);
      place += byJumps_ ? static_cast<i32>(lengthOfNumber(type)) : 1;
    }
  }

  void writeFilters() {
    for (const u32 type : exceptions_.filters) {
      if (byJumps_) {
        table_.number(type);
      } else {
        writeType(type == 0 ? SymbolId() : exceptions_.types[type - 1]);
      }
    }
  }

  void writeType(SymbolId type) {
    if (type) types_.push_back({table_.size(), format_.addressBytes, type});
    table_.integer(0, format_.addressBytes);
  }

  /// An action is one more than the offset of its record, or zero for none. Chains that end alike share their ends.
  void writeActions() {
    std::map<std::pair<i32, u32>, u32> known;
    const auto prepend = [&](i32 filter, u32 next) {
      const auto [entry, isNew] = known.emplace(std::pair(filter, next), actions_.size() + 1);
      if (isNew) {
        actions_.signedNumber(filter);
        actions_.signedNumber(next == 0 ? 0 : i64{next} - 1 - actions_.size());
      }
      return entry->second;
    };
    for (const LandingPad& pad : exceptions_.pads) {
      u32 action = pad.isCleanup && !pad.clauses.empty() ? prepend(0, 0) : 0;
      for (const i32 clause : std::views::reverse(pad.clauses))
        action = prepend(clause > 0 ? clause : -1 - filterPlaces_[-1 - clause], action);
      firstActions_.push_back(action);
    }
  }

  void writeNumberedSites() {
    for (u32 pad = 0; pad < firstActions_.size(); ++pad) sites_.number(pad).number(firstActions_[pad]);
  }

  struct Site {
    u32 start = 0, end = 0;
    LabelId landing;
    u32 action = 0;
  };

  /// A call that no site covers ends the program if it throws, so those with no landing pad get sites too.
  void writeCodeSites() {
    if (function_.source.firstPaddedStatement < function_.statements.size())
      fail("inline assembly that aligns code is not supported in a function with landing pads");
    const Target& target = function_.subtarget->target;
    std::vector<u32> labels(function_.labelCount);
    std::vector<Site> calls;
    auto unwinding = exceptions_.calls.begin();
    u32 offset = 0;
    for (const Block* block : function_.blocks) {
      for (const Instr& instr : *block) {
        if (!isGeneric(instr.op)) {
          const u32 start = std::exchange(offset, offset + target.bytesOf(instr));
          if (target.traits(instr.op) & kCall) calls.push_back({start, offset});
        } else if (instr.op != Op::Label) {
          offset = instr.op == Op::Align ? alignUp(offset, instr.attribute(0)) : offset + instr.attribute(0);
        } else {
          const LabelId label(function_.references[instr.use(0).reference()].index);
          labels[label.index] = offset;
          if (unwinding == exceptions_.calls.end() || unwinding->after != label) continue;
          calls.back().landing = unwinding->landing;
          calls.back().action = firstActions_[unwinding++->pad];
        }
      }
    }
    const auto agree = [](const Site& a, const Site& b) { return a.landing == b.landing && a.action == b.action; };
    for (const auto run : std::views::chunk_by(calls, agree)) {
      const Site& first = run.front();
      sites_.number(first.start).number(run.back().end - first.start);
      sites_.number(first.landing ? labels[first.landing.index] : 0).number(first.action);
    }
  }

  /// The distance includes padding that depends on its own length, so it is written at the most that it could need.
  void writeDistanceToFilters() {
    const u32 lists = 1 + lengthOfNumber(sites_.size()) + sites_.size() + actions_.size();
    const u32 types = exceptions_.types.size() * format_.addressBytes;
    const u32 length = lengthOfNumber(lists + format_.addressBytes - 1 + types);
    const u32 start = table_.size() + length;
    u32 distance = alignUp(start + lists, format_.addressBytes) + types - start;
    for (u32 i = 1; i <= length; ++i, distance >>= 7) table_.byte((distance & 0x7F) | (i < length ? 0x80 : 0));
  }

  const Function& function_;
  const Exceptions& exceptions_;
  const bool byJumps_;
  const dwarf::Format format_;
  Bytes sites_{format_}, actions_{format_}, table_{format_};
  std::vector<i32> filterPlaces_;
  std::vector<u32> firstActions_;  ///< By landing pad.
  std::vector<DataReference> types_;
};

}  // namespace

ExceptionTable makeExceptionTable(const Function& function, Arena& results) {
  if (function.exceptions.calls.empty() && !function.module->symbols[function.symbol].exceptionTable) return {};
  return TableWriter(function).write(results);
}

}  // namespace cg
