// A bump allocator that keeps its memory between uses, so that a worker in steady state allocates nothing.
#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>
#include <span>
#include <string_view>
#include <type_traits>
#include <vector>

#include "support/integers.h"

namespace cg {

class Arena {
 public:
  void* allocate(size_t bytes) {
    bytes = alignUp(bytes, kAlignment);
    if (bytes > static_cast<size_t>(end_ - next_)) [[unlikely]] {
      openChunk(bytes);
    }
    void* memory = next_;
    next_ += bytes;
    return memory;
  }

  template <class T>
  T* make() {
    static_assert(std::is_trivially_destructible_v<T> && alignof(T) <= kAlignment);
    return new (allocate(sizeof(T))) T{};
  }

  /// The caller assigns every item.
  template <class T>
  std::span<T> uninitialized(size_t count) {
    static_assert(std::is_trivially_destructible_v<T> && alignof(T) <= kAlignment);
    // NOLINTNEXTLINE(bugprone-sizeof-expression): may be a pointer
    return {static_cast<T*>(allocate(count * sizeof(T))), count};
  }

  template <class T>
  std::span<T> array(size_t count) {
    const std::span<T> items = uninitialized<T>(count);
    std::uninitialized_value_construct_n(items.data(), count);
    return items;
  }

  template <class T>
  std::span<T> copy(std::span<const T> items) {
    const std::span<T> result = uninitialized<T>(items.size());
    std::uninitialized_copy_n(items.data(), items.size(), result.data());
    return result;
  }

  std::string_view copy(std::string_view text) { return {copy(std::span<const char>(text)).data(), text.size()}; }

  /// Ends the life of everything allocated so far.
  void reset() {
    opened_ = 0;
    next_ = end_ = nullptr;
  }

 private:
  static constexpr size_t kAlignment = 8;
  static constexpr size_t kChunkBytes = size_t{64} << 10;

  struct Chunk {
    std::unique_ptr<std::byte[]> memory;
    size_t size = 0;
  };

  [[gnu::noinline]] void openChunk(size_t bytes) {
    if (opened_ == chunks_.size()) chunks_.emplace_back();
    Chunk& chunk = chunks_[opened_++];
    if (chunk.size < bytes) {
      chunk.size = std::max(bytes, kChunkBytes);
      chunk.memory = std::make_unique_for_overwrite<std::byte[]>(chunk.size);
    }
    next_ = chunk.memory.get();
    end_ = next_ + chunk.size;
  }

  std::vector<Chunk> chunks_;
  size_t opened_ = 0;
  std::byte* next_ = nullptr;
  std::byte* end_ = nullptr;
};

template <class T>
struct ArenaAllocator {
  using value_type = T;

  ArenaAllocator(Arena& arena) : arena(&arena) {}  // NOLINT(google-explicit-constructor)
  template <class U>
  ArenaAllocator(const ArenaAllocator<U>& other) : arena(other.arena) {}  // NOLINT(google-explicit-constructor)

  // NOLINTNEXTLINE(bugprone-sizeof-expression): may be a pointer
  T* allocate(size_t count) { return static_cast<T*>(arena->allocate(count * sizeof(T))); }
  void deallocate(T* /*items*/, size_t /*count*/) {}
  bool operator==(const ArenaAllocator&) const = default;

  Arena* arena;
};

/// A pass's working array, in the memory of the function that it works on.
template <class T>
using Scratch = std::vector<T, ArenaAllocator<T>>;

/// A growing array for records that live in an arena themselves.
template <class T>
class ArenaList {
 public:
  void push(Arena& arena, T item) {
    if (size_ == capacity_) {
      capacity_ = std::max(2U, capacity_ * 2);
      T* grown = arena.array<T>(capacity_).data();
      std::copy_n(items_, size_, grown);
      items_ = grown;
    }
    items_[size_++] = item;
  }
  void truncate(u32 size) { size_ = size; }

  u32 size() const { return size_; }
  bool empty() const { return size_ == 0; }
  T& operator[](u32 index) const { return items_[index]; }
  T& back() const { return items_[size_ - 1]; }
  T* begin() const { return items_; }
  T* end() const { return items_ + size_; }

 private:
  T* items_ = nullptr;
  u32 size_ = 0;
  u32 capacity_ = 0;
};

}  // namespace cg
