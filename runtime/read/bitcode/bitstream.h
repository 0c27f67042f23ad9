// LLVM's bitstream container: nested blocks of records, which are lists of numbers packed by abbreviations.
#pragma once

#include <cstring>
#include <optional>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "read/source/limits.h"
#include "support/arena.h"

namespace cg::reading {

/// A position in the input, counted in bits. Copies are cheap, and a local one lives in registers.
class BitCursor {
 public:
  BitCursor() = default;
  explicit BitCursor(std::string_view input) : data_(input.data()), size_(input.size()) {}

  u64 position = 0;

  u64 bitsLeft() const { return std::max(size_ * 8, position) - position; }
  /// At least the next 56 bits. Zeros stand in for those past the end, so callers check `position` once per record.
  u64 peek() const {
    static_assert(std::endian::native == std::endian::little);
    u64 word;
    if (position / 8 + sizeof word > size_) [[unlikely]] {
      return peekNearEnd(data_, size_, position);
    }
    std::memcpy(&word, data_ + position / 8, sizeof word);
    return word >> position % 8;
  }
  u64 fixed(u32 width) {
    const u64 value = peek() & ((u64{1} << width) - 1);
    position += width;
    return value;
  }
  /// A number in chunks of `width` bits, whose top bits say that more follow.
  u64 variable(u32 width) {
    const u64 more = u64{1} << (width - 1);
    const u64 bits = peek();
    position += width;
    return bits & more ? continueVariable(bits, width) : bits & (more - 1);
  }
  /// `bits` were peeked at the first chunk, which the position has passed.
  u64 continueVariable(u64 bits, u32 width) {
    const u64 more = u64{1} << (width - 1);
    u64 value = bits & (more - 1);
    for (u32 shift = width - 1;; shift += width - 1) {
      // Chunks of up to eight bits that hold a 32-bit number are all in the first peek.
      if (shift < 32 && width <= 8 && width >= 3) [[likely]] {
        bits >>= width;
      } else {
        require(shift < 64, "a number has too many bits");
        bits = peek();
      }
      position += width;
      value |= (bits & (more - 1)) << shift;
      if (!(bits & more)) return value;
    }
  }
  /// Steps over so many numbers in chunks of six bits.
  void skipNumbers(u64 count) {
    constexpr u32 kChunks = 9;
    constexpr u64 kTopBits = 0x20820820820820;
    for (; count > 0; position += 6 * kChunks) {
      for (u64 ends = ~peek() & kTopBits; ends != 0; ends &= ends - 1) {
        if (--count > 0) continue;
        position += std::countr_zero(ends) + 1;
        return;
      }
    }
  }
  void alignToWord() { position = alignUp(position, 32); }
  /// The position must be at a whole byte.
  std::string_view bytes(u64 count);

 private:
  static u64 peekNearEnd(const char* data, u64 size, u64 position);

  const char* data_ = nullptr;
  u64 size_ = 0;
};

struct Abbreviation {
  /// A literal, a fixed field and the first chunk of a variable one all read as `literal | (bits & mask)`.
  struct Field {
    u64 literal = 0;
    u32 mask = 0;
    u32 more = 0;      ///< The bit that says that another chunk follows.
    u64 moreBits = 0;  ///< That bit of each chunk in a peek.
    u8 width = 0;
    bool character = false;  ///< Six bits that stand for one of [a-zA-Z0-9._].
  };
  enum class Tail : u8 { None, Array, Blob };

  std::span<const Field> fields;  ///< The first is the record's code.
  Tail tail = Tail::None;
  Field element;
};

/// The abbreviations that each block of a kind starts with.
struct BlockInfo {
  static constexpr u32 kKinds = 32;
  std::vector<Abbreviation> abbreviations[kKinds];
};

/// The sign is in the lowest bit.
inline i64 decodeSigned(u64 value) {
  if (!(value & 1)) return static_cast<i64>(value >> 1);
  return static_cast<i64>(value == 1 ? u64{1} << 63 : -(value >> 1));
}

/// The operands of a record, taken from the front.
class Record {
 public:
  u32 code = 0;
  std::string_view blob;

  size_t size() const { return end_ - next_; }
  bool empty() const { return next_ == end_; }
  u64 take() {
    require(!empty(), "a record is too short");
    return *next_++;
  }
  /// Writers leave out trailing operands that are zero, and older ones do not know of them.
  u64 takeOptional() { return empty() ? 0 : *next_++; }
  u32 takeIndex() {
    const u64 value = take();
    require(value <= ~u32{0}, "an index is out of range");
    return static_cast<u32>(value);
  }
  i64 takeSigned() { return decodeSigned(take()); }
  std::span<const u64> take(u64 count) {
    require(count <= size(), "a record is too short");
    return {std::exchange(next_, next_ + count), count};
  }
  std::span<const u64> takeRest() { return take(size()); }
  std::string_view takeText(Arena& arena, u64 count);
  std::string_view takeText(Arena& arena) { return takeText(arena, size()); }

 private:
  friend class BlockReader;

  const u64* next_ = nullptr;
  const u64* end_ = nullptr;
};

/// Where a block's contents are.
struct BlockSpan {
  u32 kind = 0;
  u32 abbreviationWidth = 0;  ///< Zero if there is no block.
  u64 start = 0, end = 0;

  explicit operator bool() const { return abbreviationWidth != 0; }
};

/// Reads the entries of one block. A nested block is stepped over, and takes a reader of its own.
/// A reader can be reopened on any block, and keeps its memory.
class BlockReader {
 public:
  enum class Entry : u8 { End, Record, Block };

  /// `failurePosition` is kept at the start of the entry being read, for error messages.
  BlockReader(std::string_view input, const BlockInfo& info, u64& failurePosition)
      : cursor_(input), info_(info), entryStart_(failurePosition) {}

  void open(const BlockSpan& span);
  /// Opens the same block as another reader, with the abbreviations that it has seen so far. They stay that reader's.
  void openLike(const BlockReader& other);
  Entry next();
  /// Steps over nested blocks, and returns false at the end.
  bool nextRecord();
  /// Steps over the next record if its code is among the bits of `codes`, and if that is quick. Otherwise does nothing.
  bool skipRecord(u64 codes);
  /// If the next record has this code and is a list of numbers in chunks of six bits, stops at the first of them and
  /// returns how many there are.
  std::optional<u64> startList(u32 code);
  /// Reads the block that defines the abbreviations of others. They live until this reader is reopened.
  void readBlockInfo(const BlockSpan& span, BlockInfo& info);

  u64 position() const { return cursor_.position; }
  u64 entryStart() const { return entryStart_; }
  void seek(u64 position);

  Record record;
  BlockSpan block;

 private:
  Abbreviation readAbbreviation();
  Abbreviation::Field readField(u64 encoding);
  void readBlockHeader();
  void readUnabbreviated();
  void readAbbreviated(const Abbreviation& abbreviation);
  /// Makes room for so many operands, keeping those that are there.
  u64* reserve(u64 count) {
    if (count > operands_.size()) operands_.resize(count + 64);
    return operands_.data();
  }

  BitCursor cursor_;
  const BlockInfo& info_;
  u64& entryStart_;
  BlockSpan span_;
  std::vector<Abbreviation> abbreviations_;
  std::vector<Abbreviation>* destination_ = &abbreviations_;  ///< Of the abbreviations that the block defines.
  std::vector<Abbreviation::Field> fields_;
  std::vector<u64> operands_;
  Arena arena_;
};

}  // namespace cg::reading
