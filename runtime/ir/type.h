// The type of a value: an integer, a floating-point number, or a vector of either.
// A pointer is an integer of its width, and an aggregate is a list of values, so a type needs no table.
#pragma once

#include <string>

#include "support/integers.h"

namespace cg {

class Type {
 public:
  enum class Kind : u8 { None, Integer, Float, BrainFloat };

  static constexpr u32 kMaxBits = 1 << 14;
  static constexpr u32 kMaxLanes = 1 << 14;

  constexpr Type() = default;
  static constexpr Type integer(u32 bits) { return {Kind::Integer, bits, 0}; }
  /// IEEE binary16, 32, 64 or 128.
  static constexpr Type floating(u32 bits) { return {Kind::Float, bits, 0}; }
  static constexpr Type brainFloat() { return {Kind::BrainFloat, 16, 0}; }
  static constexpr Type vector(Type element, u32 lanes) { return {element.kind(), element.bits(), lanes}; }

  constexpr Kind kind() const { return static_cast<Kind>(code_ & 3); }
  /// The width of a scalar, or of one lane.
  constexpr u32 bits() const { return (code_ >> 2) & 0x7FFF; }
  /// Zero for a scalar.
  constexpr u32 lanes() const { return code_ >> 17; }
  constexpr u32 totalBits() const { return isVector() ? bits() * lanes() : bits(); }
  /// The bytes that a store writes.
  constexpr u32 bytes() const { return (totalBits() + 7) / 8; }
  constexpr Type element() const { return {kind(), bits(), 0}; }
  /// Half the lanes of a vector, or an integer of half a scalar's bits.
  constexpr Type half() const { return isVector() ? withLanes(lanes() / 2) : integer(bits() / 2); }
  constexpr Type withLanes(u32 count) const { return {kind(), bits(), count}; }

  constexpr bool isVector() const { return lanes() != 0; }
  constexpr bool isInteger() const { return kind() == Kind::Integer && !isVector(); }
  constexpr bool isFloat() const { return kind() >= Kind::Float && !isVector(); }

  constexpr u32 code() const { return code_; }
  constexpr explicit operator bool() const { return code_ != 0; }
  constexpr bool operator==(const Type&) const = default;

  /// As descriptions spell it: i32, f64, bf16, v4i32.
  std::string name() const {
    constexpr const char* kPrefixes[] = {"void", "i", "f", "bf"};
    const std::string scalar = kPrefixes[code_ & 3] + (code_ ? std::to_string(bits()) : "");
    return isVector() ? std::string("v").append(std::to_string(lanes())).append(scalar) : scalar;
  }

 private:
  constexpr Type(Kind kind, u32 bits, u32 lanes) : code_(static_cast<u32>(kind) | bits << 2 | lanes << 17) {}

  u32 code_ = 0;
};

inline constexpr Type kBool = Type::integer(1);

}  // namespace cg
