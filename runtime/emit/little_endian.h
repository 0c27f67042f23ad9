// Appends the fields of Mach-O and COFF files, which are little-endian.
#pragma once

#include <string>

#include "emit/object.h"
#include "support/error.h"

namespace cg {

class LittleEndianFile {
 public:
  LittleEndianFile& byte(u8 value) { return integer(value, 1); }
  LittleEndianFile& half(u16 value) { return integer(value, 2); }
  LittleEndianFile& word(u64 value) {
    if (value > UINT32_MAX) fail("the object is larger than 4 GiB");
    return integer(value, 4);
  }
  /// Followed by as many zeros as make up the width.
  LittleEndianFile& text(std::string_view characters, size_t width) {
    bytes_.append(characters).append(width - characters.size(), '\0');
    return *this;
  }
  LittleEndianFile& append(const LittleEndianFile& other) { return text(other.bytes_, other.size()); }
  LittleEndianFile& padTo(size_t offset) { return text({}, offset - size()); }

  /// Returns where they are, which holds until something more is appended.
  u8* contents(const Section& section) {
    const size_t start = size();
    padTo(start + section.size);
    u8* place = reinterpret_cast<u8*>(bytes_.data() + start);
    for (const Section::Piece& piece : section.pieces) std::ranges::copy(piece.bytes, place + piece.offset);
    return place;
  }

  size_t size() const { return bytes_.size(); }
  std::string take() && { return std::move(bytes_); }

 private:
  LittleEndianFile& integer(u32 value, u32 width) {
    for (u32 i = 0; i < width; ++i) bytes_.push_back(static_cast<char>(value >> (8 * i)));
    return *this;
  }

  std::string bytes_;
};

}  // namespace cg
