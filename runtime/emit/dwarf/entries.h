// The tree of one unit's entries. They can be written in any order, and refer to those that are still to come.
#pragma once

#include "emit/dwarf/codes.h"
#include "emit/dwarf/sections.h"

namespace cg::dwarf {

using EntryId = Id<struct EntryTag>;

class Entries {
 public:
  static constexpr EntryId kRoot{0};

  explicit Entries(Format format) : values_(format) { reserve(); }

  /// Room that is not used costs nothing, where growing would copy.
  void expect(u32 count);
  EntryId reserve() { return entries_.add({}); }
  /// The attributes that follow are this entry's. It becomes the last child of `parent`.
  void start(EntryId id, u32 tag, EntryId parent);
  EntryId add(u32 tag, EntryId parent) {
    const EntryId id = reserve();
    start(id, tag, parent);
    return id;
  }

  void flag(Attribute attribute, bool holds = true) {
    if (holds) begin(attribute, kFormPresent);
  }
  void number(Attribute attribute, u64 value) { begin(attribute, kFormUnsigned).number(value); }
  void numberUnlessZero(Attribute attribute, u64 value) {
    if (value != 0) number(attribute, value);
  }
  void signedNumber(Attribute attribute, i64 value) { begin(attribute, kFormSigned).signedNumber(value); }
  void bytes(Attribute attribute, Form form, std::span<const u8> value) {
    begin(attribute, form).number(value.size()).append(value);
  }
  void expression(Attribute attribute, const Contents& value) {
    begin(attribute, kFormExpression).number(value.size());
    values_.include(value);
  }
  void offset(Attribute attribute, Form form, CodePlace place) {
    begin(attribute, form).refer(place, Format::kOffsetBytes);
  }
  /// Nothing is added for none.
  void link(Attribute attribute, EntryId other);
  /// For the others, write the value to the result.
  Contents& begin(Attribute attribute, Form form) {
    extendShape(static_cast<u32>(attribute) << 8 | form);
    return values_;
  }

  /// Every entry that was reserved must have been started.
  void write(Sections& sections);

 private:
  struct Entry {
    EntryId parent, firstChild, lastChild, next;
    u32 shape = 0;
    u32 firstByte = 0, endByte = 0;
    u32 firstReference = 0, endReference = 0;
    u32 offset = 0;  ///< In the unit.
    u32 shift = 0;   ///< From where its values were to where they are in the section.
  };
  /// A tag and a list of attributes, as a node of a trie whose root is empty.
  struct Shape {
    u32 last = 0;  ///< The tag, or an attribute above a form.
    u32 shorter = 0, firstLonger = 0, sibling = 0;
    u32 codes[2] = {};  ///< Without children, and with.
  };
  struct Link {
    EntryId from, to;
    u32 byte;  ///< Among the values.
  };

  void extendShape(u32 last) {
    u32 next = shapes_[shape_].firstLonger;
    while (next != 0 && shapes_[next].last != last) next = shapes_[next].sibling;
    shape_ = next != 0 ? next : addShape(last);
  }
  u32 addShape(u32 last);
  void writeAbbreviation(u32 shape, bool hasChildren, Bytes& out) const;
  void finishEntry();
  void writeEntry(Entry& entry, u32 unitStart, Sections& sections);

  Table<EntryId, Entry> entries_;
  Contents values_;
  std::vector<Link> links_;
  EntryId current_;
  u32 shape_ = 0;
  std::vector<Shape> shapes_ = std::vector<Shape>(1);
  u32 codeCount_ = 0;
};

}  // namespace cg::dwarf
