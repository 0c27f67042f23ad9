// The tables of a bitcode module, which its other records refer to by number.
#pragma once

#include "read/bitcode/codes.h"
#include "read/source/attributes.h"

namespace cg::reading {

struct BitcodeTables {
  struct Attributes {
    AttributeList list;
    std::span<const cg::Attributes::Entry> entries;  ///< Of the function.
    AttributesId id;                                 ///< In the Module, once a global has them.
  };

  explicit BitcodeTables(std::string_view bitcode) : input(bitcode) {}

  std::string_view input;
  BlockInfo blockInfo;
  std::vector<TypeRef> types;
  std::vector<Attributes> attributes = std::vector<Attributes>(1);  ///< Number 0 stands for none.
  std::vector<const Constant*> values;                              ///< The globals, then the constants.
  std::vector<std::string_view> bundleTags, metadataKinds;
  std::vector<BlockSpan> bodies;  ///< As Module::bodies lists them.
  std::vector<u32> syncScopes;    ///< Their numbers in the Module.

  TypeRef type(u64 number) const { return itemAt(types, number, "a type number is out of range"); }
  std::string_view metadataKind(u64 number) const {
    return itemAt(metadataKinds, number, "a kind of metadata is not defined");
  }
  const Attributes& attributeList(u64 number) const {
    return itemAt(attributes, number, "a list of attributes is not defined");
  }

  /// Each reads the block that `reader` has open.
  void readTypes(BlockReader& reader, TypeTable& table);
  void readAttributeGroups(BlockReader& reader, Arena& arena);
  void readAttributeLists(BlockReader& reader, Arena& arena);
  void readMetadataKinds(BlockReader& reader, Arena& arena);

 private:
  /// The attributes of one parameter, result or function.
  struct Group {
    u64 number = 0;
    u32 place = 0;
    AttributeSet set;
    std::span<const cg::Attributes::Entry> entries;
  };

  TypeRef readType(Record& record, TypeTable& table, std::vector<TypeRef>& members) const;
  void readAttribute(Record& record, Arena& arena, AttributeSet& set,
                     std::vector<cg::Attributes::Entry>& entries) const;

  std::vector<Group> groups_;  ///< By rising number.
};

}  // namespace cg::reading
