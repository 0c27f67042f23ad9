#include "read/bitcode/bitstream.h"

namespace cg::reading {
namespace {

enum BuiltinAbbreviation : u32 { kEndBlock, kEnterBlock, kDefineAbbreviation, kUnabbreviated, kFirstDefined };
enum Encoding : u32 { kFixed = 1, kVariable, kArray, kCharacter, kBlob };

constexpr u32 kSetBlockKind = 1;
constexpr u32 kMaxWidth = 32;
constexpr u32 kPeekedBits = 56;
constexpr const char* kTruncated = "the bitcode is truncated, or a length in it is wrong";

[[gnu::always_inline]] inline u64 readValue(BitCursor& cursor, const Abbreviation::Field& field) {
  const u64 peeked = cursor.peek();
  cursor.position += field.width;
  if (peeked & field.more) return cursor.continueVariable(peeked, field.width);
  const u64 bits = peeked & field.mask;
  if (field.character) return "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._"[bits];
  return field.literal | bits;
}

}  // namespace

u64 BitCursor::peekNearEnd(const char* data, u64 size, u64 position) {
  u64 word = 0;
  if (position / 8 < size) std::memcpy(&word, data + position / 8, size - position / 8);
  return word >> position % 8;
}

std::string_view BitCursor::bytes(u64 count) {
  require(position <= size_ * 8 && count <= bitsLeft() / 8, kTruncated);
  return {data_ + std::exchange(position, position + count * 8) / 8, count};
}

std::string_view Record::takeText(Arena& arena, u64 count) {
  const std::span<const u64> characters = take(count);
  const std::span<char> text = arena.array<char>(count);
  std::ranges::copy(characters, text.begin());
  return {text.data(), text.size()};
}

void BlockReader::open(const BlockSpan& span) {
  span_ = span;
  cursor_.position = span.start;
  arena_.reset();
  abbreviations_.clear();
  if (span.kind < BlockInfo::kKinds) abbreviations_ = info_.abbreviations[span.kind];
}

void BlockReader::openLike(const BlockReader& other) {
  open(other.span_);
  abbreviations_ = other.abbreviations_;
}

void BlockReader::seek(u64 position) {
  require(span_.start <= position && position < span_.end, "an offset leads out of its block");
  cursor_.position = position;
}

BlockReader::Entry BlockReader::next() {
  while (true) {
    entryStart_ = cursor_.position;
    const u64 id = cursor_.fixed(span_.abbreviationWidth);
    Entry entry = Entry::Record;
    if (id >= kFirstDefined) {
      require(id - kFirstDefined < abbreviations_.size(), "a record uses an abbreviation that is not defined");
      readAbbreviated(abbreviations_[id - kFirstDefined]);
    } else if (id == kUnabbreviated) {
      readUnabbreviated();
    } else if (id == kEnterBlock) {
      readBlockHeader();
      entry = Entry::Block;
    } else if (id == kEndBlock) {
      entry = Entry::End;
    } else {
      destination_->push_back(readAbbreviation());
    }
    require(cursor_.position <= span_.end, kTruncated);
    if (id != kDefineAbbreviation) return entry;
  }
}

bool BlockReader::nextRecord() {
  Entry entry = next();
  while (entry == Entry::Block) entry = next();
  return entry == Entry::Record;
}

bool BlockReader::skipRecord(u64 codes) {
  const auto isSkipped = [&](u64 code) { return code < 64 && ((codes >> code) & 1); };
  BitCursor cursor = cursor_;
  const u64 id = cursor.fixed(span_.abbreviationWidth);
  if (id == kUnabbreviated) {
    if (!isSkipped(cursor.variable(6))) return false;
    const u64 count = cursor.variable(6);
    if (count > cursor.bitsLeft() / 6) return false;
    cursor.skipNumbers(count);
  } else {
    if (id - kFirstDefined >= abbreviations_.size()) return false;
    const Abbreviation& abbreviation = abbreviations_[id - kFirstDefined];
    if (abbreviation.tail != Abbreviation::Tail::None || !isSkipped(readValue(cursor, abbreviation.fields[0])))
      return false;
    for (const Abbreviation::Field& field : abbreviation.fields.subspan(1)) {
      const u64 ends = ~cursor.peek() & field.moreBits;
      if (field.more && !ends) return false;
      cursor.position += field.more ? std::countr_zero(ends) + 1 : field.width;
    }
  }
  if (cursor.position > span_.end) return false;
  entryStart_ = std::exchange(cursor_.position, cursor.position);
  return true;
}

std::optional<u64> BlockReader::startList(u32 code) {
  entryStart_ = cursor_.position;
  const u64 id = cursor_.fixed(span_.abbreviationWidth);
  if (id == kUnabbreviated) return cursor_.variable(6) == code ? std::optional(cursor_.variable(6)) : std::nullopt;
  if (id - kFirstDefined >= abbreviations_.size()) return std::nullopt;
  const auto& [fields, tail, element] = abbreviations_[id - kFirstDefined];
  const bool isList = fields.size() == 1 && tail == Abbreviation::Tail::Array && element.width == 6 && element.more;
  return isList && readValue(cursor_, fields[0]) == code ? std::optional(cursor_.variable(6)) : std::nullopt;
}

void BlockReader::readBlockInfo(const BlockSpan& span, BlockInfo& info) {
  open(span);
  while (nextRecord()) {
    if (record.code != kSetBlockKind) continue;
    const u64 kind = record.take();
    destination_ = kind < BlockInfo::kKinds ? &info.abbreviations[kind] : &abbreviations_;
  }
  destination_ = &abbreviations_;
}

void BlockReader::readBlockHeader() {
  block.kind = static_cast<u32>(cursor_.variable(8));
  const u64 width = cursor_.variable(4);
  require(width >= 2 && width <= kMaxWidth, "a block has a wrong width for its abbreviations");
  block.abbreviationWidth = static_cast<u32>(width);
  cursor_.alignToWord();
  const u64 words = cursor_.fixed(32);
  block.start = cursor_.position;
  block.end = cursor_.position += words * 32;
}

Abbreviation::Field BlockReader::readField(u64 encoding) {
  if (encoding == kCharacter) return {.mask = 63, .width = 6, .character = true};
  require(encoding == kFixed || encoding == kVariable, "an abbreviation has an unknown encoding");
  const u64 width = cursor_.variable(5);
  require(width <= kMaxWidth && (encoding == kFixed || width != 1), "an abbreviation has a field of a wrong width");
  const u32 mask = lowMask(width);
  Abbreviation::Field field = {
      .mask = mask, .more = encoding == kVariable ? mask ^ mask >> 1 : 0, .width = static_cast<u8>(width)};
  for (u64 end = width; field.more && end <= kPeekedBits; end += width) field.moreBits |= u64{1} << (end - 1);
  return field;
}

Abbreviation BlockReader::readAbbreviation() {
  Abbreviation result;
  fields_.clear();
  for (u64 left = cursor_.variable(5); left > 0; --left) {
    if (cursor_.fixed(1)) {
      fields_.push_back({.literal = cursor_.variable(8)});
    } else if (const u64 encoding = cursor_.fixed(3); encoding == kBlob && left == 1) {
      result.tail = Abbreviation::Tail::Blob;
    } else if (encoding == kArray && left == 2) {
      result.tail = Abbreviation::Tail::Array;
      result.element = cursor_.fixed(1) ? Abbreviation::Field{cursor_.variable(8)} : readField(cursor_.fixed(3));
      break;
    } else {
      fields_.push_back(readField(encoding));
    }
  }
  require(!fields_.empty(), "an abbreviation has no code");
  result.fields = arena_.copy(std::span<const Abbreviation::Field>(fields_));
  return result;
}

void BlockReader::readUnabbreviated() {
  BitCursor cursor = cursor_;
  record.code = static_cast<u32>(cursor.variable(6));
  const u64 count = cursor.variable(6);
  require(count <= cursor.bitsLeft() / 6, kTruncated);
  u64* const operands = reserve(count);
  for (u64 i = 0; i < count; ++i) operands[i] = cursor.variable(6);
  record.next_ = operands;
  record.end_ = operands + count;
  record.blob = {};
  cursor_.position = cursor.position;
}

void BlockReader::readAbbreviated(const Abbreviation& abbreviation) {
  BitCursor cursor = cursor_;
  u64* operands = reserve(abbreviation.fields.size());
  size_t count = 0;
  for (const Abbreviation::Field& field : abbreviation.fields) operands[count++] = readValue(cursor, field);
  record.blob = {};
  if (abbreviation.tail == Abbreviation::Tail::Array) {
    const u64 length = cursor.variable(6);
    require(length <= cursor.bitsLeft(), kTruncated);
    operands = reserve(count + length);
    const Abbreviation::Field element = abbreviation.element;
    for (const size_t end = count + length; count < end;) operands[count++] = readValue(cursor, element);
  } else if (abbreviation.tail == Abbreviation::Tail::Blob) {
    const u64 length = cursor.variable(6);
    cursor_.position = alignUp(cursor.position, 32);
    record.blob = cursor_.bytes(length);
    cursor.position = alignUp(cursor_.position, 32);
  }
  record.code = static_cast<u32>(operands[0]);
  record.next_ = operands + 1;
  record.end_ = operands + count;
  cursor_.position = cursor.position;
}

}  // namespace cg::reading
