// What a type is made of, for its size and its encoding.
#pragma once

#include "emit/dwarf/malformed.h"
#include "ir/dwarf.h"

namespace cg::dwarf {

inline bool isAlias(i64 tag) {
  return tag == kTypedef || tag == kTemplateAlias || tag == kConst || tag == kVolatile || tag == kRestrict ||
         tag == kAtomic;
}

/// Without typedefs, qualifiers and enumerations.
inline Metadata underlyingType(MetadataDecoder& metadata, MetadataId type) {
  Metadata node = metadata.decode(type);
  for (ChainGuard guard; node.type && (isAlias(node.tag) || node.tag == kEnumeration);
       node = metadata.decode(node.type))
    guard.step(node.type);
  return node;
}

}  // namespace cg::dwarf
