// Random access to the running sums of a list of lengths, which stays in the input as chunks of six bits.
//
// A module's lists have tens of thousands of entries, of which a few hundred are wanted. Writing them all out would
// cost more in page faults than the rest of reading does, so only every sixteenth sum is kept.
#pragma once

#include "read/bitcode/bitstream.h"

namespace cg::reading {

class RunningSums {
 public:
  struct Entry {
    u64 before, length;
  };

  /// Returns the position after the list.
  u64 read(BitCursor cursor, u64 count) {
    require(count <= cursor.bitsLeft() / kChunkBits, "a list of lengths is truncated");
    cursor_ = cursor;
    count_ = count;
    samples_.clear();
    samples_.reserve(count / kStride + 1);
    for (u64 sum = 0; count > 0;) {
      samples_.push_back({cursor.position, sum});
      const u64 run = std::min(count, kStride);
      sum += addUp(cursor, run);
      count -= run;
    }
    return cursor.position;
  }

  u64 size() const { return count_; }
  Entry operator[](u64 index) const {
    const Sample& sample = samples_[index / kStride];
    BitCursor cursor = cursor_;
    cursor.position = sample.position;
    const u64 before = sample.sum + addUp(cursor, index % kStride);
    return {before, cursor.variable(kChunkBits)};
  }

 private:
  static constexpr u64 kStride = 16;
  static constexpr u32 kChunkBits = 6;

  struct Sample {
    u64 position, sum;
  };

  static u64 addUp(BitCursor& cursor, u64 count) {
    u64 sum = 0;
    for (; count > 0; --count) sum += cursor.variable(kChunkBits);
    return sum;
  }

  BitCursor cursor_;
  u64 count_ = 0;
  std::vector<Sample> samples_;
};

}  // namespace cg::reading
