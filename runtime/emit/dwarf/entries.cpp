#include "emit/dwarf/entries.h"

#include "emit/dwarf/malformed.h"

namespace cg::dwarf {

void Entries::expect(u32 count) {
  entries_.reserve(count);
  links_.reserve(count);
  values_.references.reserve(count);
}

void Entries::start(EntryId id, u32 tag, EntryId parent) {
  finishEntry();
  current_ = id;
  shape_ = 0;
  extendShape(tag);
  Entry& entry = entries_[id];
  entry.firstByte = values_.size();
  entry.firstReference = values_.references.size();
  entry.parent = parent;
  if (!parent) return;
  const EntryId before = std::exchange(entries_[parent].lastChild, id);
  (before ? entries_[before].next : entries_[parent].firstChild) = id;
}

void Entries::finishEntry() {
  if (!current_) return;
  Entry& entry = entries_[current_];
  entry.endByte = values_.size();
  entry.endReference = values_.references.size();
  entry.shape = shape_;
}

u32 Entries::addShape(u32 last) {
  const u32 added = shapes_.size();
  const u32 sibling = std::exchange(shapes_[shape_].firstLonger, added);
  shapes_.push_back({last, shape_, 0, sibling});
  return added;
}

void Entries::writeAbbreviation(u32 index, bool hasChildren, Bytes& out) const {
  const Shape& shape = shapes_[index];
  if (shape.shorter != 0) writeAbbreviation(shape.shorter, hasChildren, out);
  shape.shorter != 0 ? out.number(shape.last >> 8).byte(shape.last) : out.number(shape.last).byte(hasChildren);
}

void Entries::link(Attribute attribute, EntryId other) {
  if (!other) return;
  links_.push_back({current_, other, values_.size()});
  begin(attribute, kFormEntry).integer(0, Format::kOffsetBytes);
}

void Entries::writeEntry(Entry& entry, u32 unitStart, Sections& sections) {
  Contents& out = sections.entries;
  Shape& shape = shapes_[entry.shape];
  const bool hasChildren = static_cast<bool>(entry.firstChild);
  u32& code = shape.codes[hasChildren];
  if (code == 0) {
    code = ++codeCount_;
    writeAbbreviation(entry.shape, hasChildren, sections.abbreviations.number(code));
    sections.abbreviations.byte(0).byte(0);
  }
  entry.offset = out.size() - unitStart;
  out.number(code);
  entry.shift = out.size() - entry.firstByte;
  for (u32 i = entry.firstReference; i < entry.endReference; ++i) {
    DataReference& reference = out.references.emplace_back(values_.references[i]);
    reference.offset = static_cast<u32>(reference.offset + entry.shift);
  }
  out.append(values_.view().first(entry.endByte).subspan(entry.firstByte));
}

void Entries::write(Sections& sections) {
  constexpr u8 kFullUnit = 1;
  finishEntry();
  Contents& out = sections.entries;
  const Format& format = out.format();
  const u32 unitStart = out.size();
  const u32 length = out.openLength();
  out.integer(format.version, 2);
  if (format.version >= 5) out.byte(kFullUnit).byte(format.addressBytes);
  out.refer(sections.abbreviations.end(), Format::kOffsetBytes);
  if (format.version < 5) out.byte(format.addressBytes);

  out.reserve(values_.size() + size_t{2} * entries_.size());
  out.references.reserve(out.references.size() + values_.references.size());
  u32 count = 0;
  for (EntryId id = kRoot; id; ++count) {
    writeEntry(entries_[id], unitStart, sections);
    if (entries_[id].firstChild) {
      id = entries_[id].firstChild;
      continue;
    }
    for (; id != kRoot && !entries_[id].next; id = entries_[id].parent) out.byte(0);
    id = entries_[id].next;
  }
  if (count != entries_.size()) reject("its scopes form a circle");
  for (const auto& [from, to, byte] : links_) out.overwriteOffset(byte + entries_[from].shift, entries_[to].offset);
  out.closeLength(length);
  sections.abbreviations.byte(0);
}

}  // namespace cg::dwarf
