// What the readers refuse outright, so that no input can exhaust the stack, memory or the user's patience.
#pragma once

#include "support/error.h"
#include "support/integers.h"

namespace cg::reading {

inline constexpr u32 kMaxNesting = 256;                    ///< Of types, constants and chains of aliases.
inline constexpr u32 kMaxParts = 0xFFFF;                   ///< The values that an aggregate or a call flattens to.
inline constexpr u64 kMaxTypeBytes = u64{1} << 60;         ///< So that sums of sizes cannot overflow.
inline constexpr u64 kMaxInitializerBytes = u64{1} << 30;  ///< Up to the last byte that is not zero.
inline constexpr u64 kMaxAlignment = u64{1} << 31;
inline constexpr u64 kMaxAddressSpace = 0xFFFFFF;

/// Rejects malformed input.
inline void require(bool holds, const char* problem) {
  if (!holds) [[unlikely]] {
    fail("{}", problem);
  }
}

/// Rejects valid input that we do not compile.
[[noreturn, gnu::cold]] inline void refuse(std::string_view construct) { fail("{} is not supported", construct); }

inline u32 checkedAlignment(u64 bytes) {
  require(std::has_single_bit(bytes) && bytes <= kMaxAlignment, "an alignment must be a power of two, up to 2^31");
  return static_cast<u32>(bytes);
}

/// Counts one level of recursion while it lives.
class NestingGuard {
 public:
  explicit NestingGuard(u32& depth) : depth_(depth) {
    if (depth_ == kMaxNesting) fail("nesting is circular, or over {} levels deep", kMaxNesting);
    ++depth_;
  }
  NestingGuard(const NestingGuard&) = delete;
  ~NestingGuard() { --depth_; }

 private:
  u32& depth_;
};

}  // namespace cg::reading
