// Lists of ranges and of locations. Version 5 gives each entry a kind, where version 4 has pairs of addresses.
#pragma once

#include "emit/dwarf/description.h"

namespace cg::dwarf {

enum class ListOf : u8 { Ranges, Locations };

inline constexpr u32 kLongestListedExpression = 0xFFFF;

/// The entries that follow count from here.
inline void writeListBase(ListOf kind, CodePlace base, Contents& list) {
  constexpr u8 kBaseOfRanges = 5, kBaseOfLocations = 6;
  list.format().version >= 5 ? list.byte(kind == ListOf::Ranges ? kBaseOfRanges : kBaseOfLocations)
                             : list.integer(~u64{0}, list.format().addressBytes);
  list.address(base);
}

inline void writeListEntry(Range range, Bytes& list) {
  constexpr u8 kOffsets = 4;
  const u32 bytes = list.format().addressBytes;
  list.format().version >= 5 ? list.byte(kOffsets).number(range.start).number(range.end)
                             : list.integer(range.start, bytes).integer(range.end, bytes);
}

inline void writeListEntry(Range range, std::span<const u8> expression, Bytes& list) {
  writeListEntry(range, list);
  (list.format().version >= 5 ? list.number(expression.size()) : list.integer(expression.size(), 2)).append(expression);
}

inline void writeListEnd(Bytes& list) {
  list.format().version >= 5 ? void(list.byte(0)) : writeListEntry({0, 0}, list);
}

}  // namespace cg::dwarf
