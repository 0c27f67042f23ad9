// A growing piece of assembly text. Most appends are a few characters, so they are inline and check the space once.
#pragma once

#include <charconv>
#include <concepts>
#include <cstring>
#include <string>
#include <string_view>

namespace cg {

class Text {
 public:
  Text& operator<<(std::string_view piece) {
    if (!piece.empty()) std::memcpy(room(piece.size()), piece.data(), piece.size());
    size_ += piece.size();
    return *this;
  }
  Text& operator<<(char character) {
    *room(1) = character;
    ++size_;
    return *this;
  }
  Text& operator<<(std::integral auto number) {
    constexpr size_t kLongestNumber = 20;
    char* start = room(kLongestNumber);
    size_ += std::to_chars(start, start + kLongestNumber, number).ptr - start;
    return *this;
  }

  std::string_view view() const { return {storage_.data(), size_}; }
  void clear() { size_ = 0; }
  void reserve(size_t more) { room(more); }
  std::string take() && {
    storage_.resize(size_);
    return std::move(storage_);
  }

 private:
  char* room(size_t more) {
    if (storage_.size() - size_ < more) [[unlikely]] {
      storage_.resize(std::max(2 * storage_.size(), size_ + more));
    }
    return storage_.data() + size_;
  }

  std::string storage_;
  size_t size_ = 0;
};

}  // namespace cg
