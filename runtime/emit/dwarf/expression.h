// LLVM's expressions, and the part of them that can be written as DWARF's with the same meaning.
#pragma once

#include "emit/dwarf/bytes.h"
#include "ir/dwarf.h"

namespace cg::dwarf {

/// Some bits of a variable.
struct Fragment {
  static constexpr u32 kWhole = ~u32{0};

  u32 start = 0, end = kWhole;

  bool isWhole() const { return end == kWhole; }
  u32 bits() const { return end - start; }
  bool overlaps(const Fragment& other) const { return start < other.end && other.start < end; }
  bool contains(const Fragment& other) const { return start <= other.start && other.end <= end; }
  bool operator==(const Fragment&) const = default;
};

struct Expression {
  explicit Expression(const Metadata& node);

  bool isUnderstood = true;  ///< If not, it counts as being about the whole variable.
  bool isValue = false;      ///< It ended in `DW_OP_stack_value`.
  bool endsInLoad = false;
  std::span<const u64> operations;  ///< Without that, or the fragment.
  Fragment fragment;
};

/// Writes operations that apply to an integer of `bits` bits, zero-extended on the stack. Returns false if the result
/// would depend on more bits than an address has, or on the sign of fewer.
bool writeOperations(std::span<const u64> operations, u32 bits, Bytes& out);
/// Clears all but the low bits of the top of the stack.
void writeMask(u32 bits, Bytes& out);
/// Ends the description of so many bits, which start `offset` bits into their place.
void writePiece(u32 bits, u32 offset, Bytes& out);

}  // namespace cg::dwarf
