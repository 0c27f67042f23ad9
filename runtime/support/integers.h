// Short names for fixed-width integers, and the bit arithmetic that every stage needs.
#pragma once

#include <bit>
#include <cstdint>

namespace cg {

using u8 = std::uint8_t;
using u16 = std::uint16_t;
using u32 = std::uint32_t;
using u64 = std::uint64_t;
using i8 = std::int8_t;
using i16 = std::int16_t;
using i32 = std::int32_t;
using i64 = std::int64_t;

constexpr u64 lowMask(u64 bits) { return bits >= 64 ? ~u64{0} : (u64{1} << bits) - 1; }
constexpr u64 zeroExtend(u64 value, u64 bits) { return value & lowMask(bits); }
constexpr i64 signExtend(u64 value, u64 bits) {
  return bits >= 64 ? static_cast<i64>(value) : static_cast<i64>(value << (64 - bits)) >> (64 - bits);
}

/// `alignment` is a power of two.
template <class T>
constexpr T alignUp(T value, u64 alignment) {
  return static_cast<T>((static_cast<u64>(value) + alignment - 1) & ~(alignment - 1));
}

/// An index for a hash table of 2^bits entries.
constexpr u64 hashToBits(u64 key, u32 bits) { return (key * 0x9E3779B97F4A7C15) >> (64 - bits); }

constexpr u32 floorLog2(u64 value) { return 63 - std::countl_zero(value | 1); }

}  // namespace cg
