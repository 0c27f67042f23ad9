// Growing runs of bytes, in the encodings that DWARF uses.
#pragma once

#include <cstring>
#include <vector>

#include "emit/debug_writer.h"
#include "support/error.h"

namespace cg::dwarf {

struct Format {
  static constexpr u8 kOffsetBytes = 4;

  u8 version;
  u8 addressBytes;
  bool bigEndian;

  u32 addressBits() const { return 8 * addressBytes; }
};

class Bytes {
 public:
  explicit Bytes(Format format) : format_(format) {}

  Bytes& byte(u8 value) {
    *extend(1) = value;
    return *this;
  }
  Bytes& integer(u64 value, u32 bytes) {
    storeInteger(extend(bytes), value, bytes, format_.bigEndian);
    return *this;
  }
  /// In LEB128.
  Bytes& number(u64 value) {
    u8* out = room(kLongestNumber);
    for (; value >= 0x80; value >>= 7) *out++ = value | 0x80;
    *out++ = value;
    size_ = out - storage_.get();
    return *this;
  }
  Bytes& signedNumber(i64 value) {
    for (; value != signExtend(value, 7); value >>= 7) byte(value | 0x80);
    return byte(value & 0x7F);
  }
  Bytes& append(std::span<const u8> bytes) {
    if (!bytes.empty()) std::memcpy(extend(bytes.size()), bytes.data(), bytes.size());
    return *this;
  }
  /// With a zero to end it, and so only as far as any zero that it holds.
  Bytes& string(std::string_view text) {
    text = text.substr(0, text.find('\0'));
    return append({reinterpret_cast<const u8*>(text.data()), text.size()}).byte(0);
  }

  /// Leaves room for the length of what follows, and returns where.
  u32 openLength() {
    integer(0, Format::kOffsetBytes);
    return size_;
  }
  void closeLength(u32 start) { overwriteOffset(start - Format::kOffsetBytes, size_ - start); }
  void overwriteOffset(u32 at, u32 value) {
    storeInteger(&storage_[at], value, Format::kOffsetBytes, format_.bigEndian);
  }

  const Format& format() const { return format_; }
  u32 size() const { return size_; }
  std::span<const u8> view() const { return {storage_.get(), size_}; }
  std::string_view text() const { return {reinterpret_cast<const char*>(storage_.get()), size_}; }
  void reserve(size_t more) { room(more); }
  void clear() { size_ = 0; }

 private:
  static constexpr size_t kLongestNumber = 10;

  u8* room(size_t bytes) {
    if (size_ + bytes > capacity_) [[unlikely]] {
      grow(size_ + bytes);
    }
    return storage_.get() + size_;
  }
  u8* extend(size_t bytes) {
    u8* place = room(bytes);
    size_ += bytes;
    return place;
  }
  [[gnu::noinline]] void grow(size_t needed) {
    constexpr size_t kLargest = size_t{1} << 30;
    if (needed > kLargest) fail("a section of debug information is larger than 1 GiB");
    // A vector would write to the spare room too, and so pay for pages that may never be used.
    capacity_ = 4 * needed + 256;
    const std::unique_ptr<u8[]> old = std::exchange(storage_, std::make_unique_for_overwrite<u8[]>(capacity_));
    std::copy_n(old.get(), size_, storage_.get());
  }

  Format format_;
  std::unique_ptr<u8[]> storage_;
  size_t size_ = 0, capacity_ = 0;
};

/// Bytes, some of which the linker fills in.
class Contents : public Bytes {
 public:
  using Bytes::Bytes;

  Contents& address(CodePlace place) { return refer(place, format().addressBytes); }
  Contents& refer(CodePlace place, u8 bytes) {
    references.push_back({.offset = size(), .bytes = bytes, .symbol = place.base, .addend = place.offset});
    integer(0, bytes);
    return *this;
  }
  void include(const Contents& other) {
    for (const DataReference& reference : other.references) references.emplace_back(reference).offset += size();
    append(other.view());
  }

  std::vector<DataReference> references;
};

}  // namespace cg::dwarf
