// A flat hash table from ids, or pairs of them, to indices. It cannot be listed, so no output depends on their order.
#pragma once

#include <vector>

#include "ir/metadata.h"

namespace cg::dwarf {

class IdMap {
 public:
  static constexpr u32 kAbsent = ~u32{0};

  static u64 pair(MetadataId first, u32 second) { return u64{second} << 32 | first.index; }

  u32 find(u64 key) const {
    const Bucket& bucket = buckets_[place(key)];
    return bucket.generation == generation_ ? bucket.index : kAbsent;
  }
  /// A new key has `kAbsent`. The reference lasts until the next one is added.
  u32& operator[](u64 key) {
    if (count_ >= size_t{3} << (bits_ - 2)) grow();
    Bucket& bucket = buckets_[place(key)];
    if (bucket.generation != generation_) {
      bucket = {key, kAbsent, generation_};
      ++count_;
    }
    return bucket.index;
  }
  /// Starts again with room for about so many. It stays small enough for the cache after one large use.
  void clear(size_t expected) {
    ++generation_;
    count_ = 0;
    bits_ = std::bit_width(2 * expected | 8);
    if (buckets_.size() >> bits_ == 0) buckets_.resize(size_t{1} << bits_);
  }

 private:
  struct Bucket {
    u64 key = 0;
    u32 index = 0;
    u32 generation = 0;
  };

  size_t place(u64 key) const {
    size_t at = hashToBits(key, bits_);
    while (buckets_[at].generation == generation_ && buckets_[at].key != key) at = (at + 1) & lowMask(bits_);
    return at;
  }

  [[gnu::noinline]] void grow() {
    bits_ += 2;
    const std::vector<Bucket> old = std::exchange(buckets_, std::vector<Bucket>(size_t{1} << bits_));
    for (const Bucket& bucket : std::span(old).first(buckets_.size() / 4)) {
      if (bucket.generation == generation_) buckets_[place(bucket.key)] = bucket;
    }
  }

  u32 bits_ = 6;
  u32 generation_ = 1;
  size_t count_ = 0;
  std::vector<Bucket> buckets_ = std::vector<Bucket>(size_t{1} << bits_);
};

}  // namespace cg::dwarf
