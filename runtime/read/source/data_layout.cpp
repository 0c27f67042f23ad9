#include "read/source/data_layout.h"

#include <algorithm>
#include <array>
#include <charconv>

#include "ir/type.h"
#include "read/source/limits.h"

namespace cg::reading {
namespace {

/// Removes the text up to the next separator, and returns it.
std::string_view takeUntil(std::string_view& text, char separator) {
  const std::string_view head = text.substr(0, text.find(separator));
  text.remove_prefix(std::min(text.size(), head.size() + 1));
  return head;
}

[[noreturn]] void rejectItem(std::string_view item) { fail("the data layout has a malformed item '{}'", item); }

/// The numbers of an item such as "p1:64:64". Those that it omits are zero.
std::array<u32, 5> numbersOf(std::string_view item) {
  std::array<u32, 5> numbers{};
  std::string_view rest = item.substr(1);
  for (u32& number : numbers) {
    const std::string_view field = takeUntil(rest, ':');
    const auto [end, error] = std::from_chars(field.begin(), field.end(), number);
    if (!field.empty() && (error != std::errc() || end != field.end())) rejectItem(item);
  }
  return numbers;
}

DataLayout::Alignment alignmentOf(u32 requiredBits, u32 preferredBits) {
  const u32 required = checkedAlignment(std::max(requiredBits / 8, 1U));
  return {required, checkedAlignment(std::max(preferredBits / 8, required))};
}

}  // namespace

DataLayout::DataLayout(std::string_view text) {
  while (!text.empty()) parseItem(takeUntil(text, '-'));
}

void DataLayout::parseItem(std::string_view item) {
  if (item.empty()) rejectItem(item);
  // Mangling, native widths, and the alignment of the stack and of functions are the target's to know.
  if (std::string_view("mnSFG").find(item[0]) != std::string_view::npos) return;
  const std::array<u32, 5> numbers = numbersOf(item);
  const auto rule = [&] { return Rule{numbers[0], alignmentOf(numbers[1], numbers[2])}; };
  switch (item[0]) {
    case 'e': bigEndian = false; break;
    case 'E': bigEndian = true; break;
    case 'P': programSpace = numbers[0]; break;
    case 'A': stackSpace = numbers[0]; break;
    case 'a': aggregate = rule().alignment; break;
    case 'i': setRule(integers_, rule()); break;
    case 'f': setRule(floats_, rule()); break;
    case 'v': setRule(vectors_, rule()); break;
    case 'p': {
      const auto [space, bits, required, preferred, indexBits] = numbers;
      if (bits == 0 || bits % 8 != 0 || bits > Type::kMaxBits) rejectItem(item);
      const Pointer stated = {space, bits, indexBits ? indexBits : bits, alignmentOf(required, preferred)};
      (space == 0 ? pointers_.front() : pointers_.emplace_back()) = stated;
      break;
    }
    default: rejectItem(item);
  }
}

void DataLayout::setRule(std::vector<Rule>& rules, Rule rule) {
  std::erase_if(rules, [&](const Rule& old) { return old.bits == rule.bits; });
  rules.insert(std::ranges::lower_bound(rules, rule.bits, {}, &Rule::bits), rule);
}

DataLayout::Alignment DataLayout::ofInteger(u32 bits) const {
  const auto wideEnough = std::ranges::lower_bound(integers_, bits, {}, &Rule::bits);
  return wideEnough == integers_.end() ? integers_.back().alignment : wideEnough->alignment;
}

DataLayout::Alignment DataLayout::exactOrNatural(const std::vector<Rule>& rules, u32 bits) {
  const auto exact = std::ranges::find(rules, bits, &Rule::bits);
  const u32 natural = std::bit_ceil((bits + 7) / 8);
  return exact == rules.end() ? Alignment{natural, natural} : exact->alignment;
}

const DataLayout::Pointer& DataLayout::pointer(u32 addressSpace) const {
  const auto stated = std::ranges::find(pointers_, addressSpace, &Pointer::addressSpace);
  return stated == pointers_.end() ? pointers_.front() : *stated;
}

}  // namespace cg::reading
