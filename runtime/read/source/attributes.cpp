#include "read/source/attributes.h"

namespace cg::reading {

void AttributeSet::add(u32 attribute, u64 value, TypeRef type) {
  switch (attribute) {
    case attributeNumber("zeroext"): flags |= kZeroExtend; break;
    case attributeNumber("signext"): flags |= kSignExtend; break;
    case attributeNumber("sret"): flags |= kStructReturn; break;
    case attributeNumber("inreg"): flags |= kInRegister; break;
    case attributeNumber("nest"): flags |= kNest; break;
    case attributeNumber("returns_twice"): flags |= kReturnsTwice; break;
    case attributeNumber("noreturn"): flags |= kNoReturn; break;
    case attributeNumber("cold"): flags |= kCold; break;
    case attributeNumber("align"): alignment = checkedAlignment(value); break;
    case attributeNumber("alignstack"): stackAlignment = checkedAlignment(value); break;
    case attributeNumber("byval"):
      require(type, "byval needs a type");
      flags |= kByValue;
      pointee = type;
      break;
    case attributeNumber("byref"):
      require(type, "byref needs a type");
      flags |= kByReference;
      pointee = type;
      break;
    case attributeNumber("noalias"): flags |= kNoAlias; break;
    case attributeNumber("range"): rangeBits = value; break;
    case attributeNumber("elementtype"): elementType = type; break;
    case attributeNumber("inalloca"):
    case attributeNumber("preallocated"):
    case attributeNumber("swiftasync"):
    case attributeNumber("swifterror"):
    case attributeNumber("swiftself"): refused = kAttributeNames[attribute].data(); break;
    default: break;
  }
}

void AttributeSet::add(std::string_view key) {
  // These change what a call does. Those that change only a function are the subtarget's to judge.
  for (const char* name : {"cmse_nonsecure_call", "trap-func-name"}) {
    if (key == name) refused = name;
  }
}

void AttributeSet::merge(const AttributeSet& other) {
  flags |= other.flags;
  if (!alignment) alignment = other.alignment;
  if (!stackAlignment) stackAlignment = other.stackAlignment;
  if (!rangeBits) rangeBits = other.rangeBits;
  if (!pointee) pointee = other.pointee;
  if (!elementType) elementType = other.elementType;
  if (!refused) refused = other.refused;
}

void listAttribute(std::vector<Attributes::Entry>& entries, Arena& arena, u32 attribute, u64 value) {
  if (attribute == attributeNumber("align")) return;
  std::string_view text;
  if (attribute == attributeNumber("alignstack")) text = arena.copy(std::to_string(value));
  if (attribute == attributeNumber("uwtable") && value == kSynchronousUnwindTable) text = "sync";
  entries.push_back({kAttributeNames[attribute], text});
}

}  // namespace cg::reading
