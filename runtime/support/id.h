// Typed 32-bit indices, and arrays that only the right kind of index can reach into.
#pragma once

#include <compare>
#include <utility>
#include <vector>

#include "support/integers.h"

namespace cg {

/// A default-constructed id refers to nothing and tests false.
template <class Tag>
struct Id {
  static constexpr u32 kNone = ~u32{0};
  u32 index = kNone;

  constexpr Id() = default;
  constexpr explicit Id(u32 index) : index(index) {}
  constexpr explicit operator bool() const { return index != kNone; }
  constexpr bool operator==(const Id&) const = default;
};

template <class Key, class T>
class Table {
 public:
  T& operator[](Key key) { return items_[key.index]; }
  const T& operator[](Key key) const { return items_[key.index]; }

  Key add(T item) {
    items_.push_back(std::move(item));
    return Key(size() - 1);
  }
  T& emplace() { return items_.emplace_back(); }
  u32 size() const { return static_cast<u32>(items_.size()); }
  bool empty() const { return items_.empty(); }
  void clear() { items_.clear(); }
  void reserve(u32 count) { items_.reserve(count); }
  void assign(u32 count, const T& item = T{}) { items_.assign(count, item); }
  void resize(u32 count) { items_.resize(count); }

  auto begin() { return items_.begin(); }
  auto end() { return items_.end(); }
  auto begin() const { return items_.begin(); }
  auto end() const { return items_.end(); }

 private:
  std::vector<T> items_;
};

}  // namespace cg
