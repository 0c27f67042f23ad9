// A flat hash table from names to numbers.
#pragma once

#include <cstring>
#include <string_view>
#include <vector>

#include "support/integers.h"

namespace cg {

constexpr u64 mixHash(u64 hash, u64 item) { return std::rotl((hash ^ item) * 0x9E3779B97F4A7C15, 29); }

inline u64 hashName(std::string_view name) {
  u64 hash = name.size();
  for (u64 word; name.size() >= sizeof word; name.remove_prefix(sizeof word)) {
    std::memcpy(&word, name.data(), sizeof word);
    hash = mixHash(hash, word);
  }
  u64 tail = 0;
  for (const char c : name) tail = tail << 8 | static_cast<u8>(c);
  return mixHash(mixHash(hash, tail), 0);
}

/// The names must outlive the table.
class NameTable {
 public:
  static constexpr u32 kAbsent = ~u32{0};

  u32 find(std::string_view name) const { return buckets_.empty() ? kAbsent : buckets_[place(name)].number; }

  /// Gives the name this number unless it has one already, and returns the one that it has.
  u32 insert(std::string_view name, u32 number) {
    if (2 * count_ >= buckets_.size()) grow();
    Bucket& bucket = buckets_[place(name)];
    if (bucket.number == kAbsent) {
      bucket = {name, number};
      ++count_;
    }
    return bucket.number;
  }

  void clear() {
    buckets_.clear();
    count_ = 0;
  }

 private:
  struct Bucket {
    std::string_view name;
    u32 number = kAbsent;
  };

  size_t place(std::string_view name) const {
    const size_t mask = buckets_.size() - 1;
    size_t at = hashName(name) & mask;
    while (buckets_[at].number != kAbsent && buckets_[at].name != name) at = (at + 1) & mask;
    return at;
  }

  void grow() {
    if (buckets_.empty()) return buckets_.resize(64);
    std::vector<Bucket> old(buckets_.size() * 4);
    old.swap(buckets_);
    for (const Bucket& bucket : old) {
      if (bucket.number != kAbsent) buckets_[place(bucket.name)] = bucket;
    }
  }

  std::vector<Bucket> buckets_;
  size_t count_ = 0;
};

}  // namespace cg
