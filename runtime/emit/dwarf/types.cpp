// The entries of types, and of what they hold.
#include "emit/dwarf/underlying_type.h"
#include "emit/dwarf/unit.h"

namespace cg::dwarf {
namespace {

bool isPointer(i64 tag) {
  return tag == kPointer || tag == kReference || tag == kRvalueReference || tag == kPointerToMember;
}
bool isStaticMember(const Metadata& node) {
  return node.tag == kVariable || (node.tag == kMember && node.has(Metadata::kStaticMember));
}

[[noreturn]] void refuseTag() { fail("debug information for a type that C and C++ do not have is not supported"); }

}  // namespace

void UnitWriter::writeBasicType(EntryId entry, const Metadata& node) {
  entries_.start(entry, node.tag == kUnspecifiedType ? kUnspecifiedType : kBaseType, Entries::kRoot);
  addString(Attribute::Name, node.name);
  if (node.tag == kUnspecifiedType) return;
  entries_.number(Attribute::Encoding, node.encoding);
  entries_.number(Attribute::ByteSize, (static_cast<u64>(node.size) + 7) / 8);
}

void UnitWriter::writeDerivedType(EntryId entry, const Metadata& node) {
  if (!isAlias(node.tag) && !isPointer(node.tag) && !isStaticMember(node)) refuseTag();
  entries_.start(entry, node.tag, parentOf(node));
  addNameAndLine(node);
  addFlags(node);
  const EntryId base = typeOf(node.type);
  origins_[entry].madeFrom = base;
  entries_.link(Attribute::Type, base);
  if (node.tag == kPointerToMember) entries_.link(Attribute::ContainingType, typeOf(node.value));
  if (isStaticMember(node)) {
    entries_.flag(Attribute::External);
    entries_.flag(Attribute::Declaration, !node.has(Metadata::kForwardDeclaration));
    addConstant(node.value, node.type);
  }
  if (node.tag == kTemplateAlias) addTemplateArguments(entry, node.value);
}

void UnitWriter::writeCompositeType(EntryId entry, const Metadata& node) {
  constexpr u8 kByReference = 4, kByValue = 5;
  if (node.tag != kStructure && node.tag != kClass && node.tag != kUnion && node.tag != kArray &&
      node.tag != kEnumeration)
    refuseTag();
  entries_.start(entry, node.tag, parentOf(node));
  addNameAndLine(node);
  addFlags(node);
  const EntryId base = typeOf(node.type);
  origins_[entry].madeFrom = base;
  entries_.link(Attribute::Type, base);
  entries_.link(Attribute::ContainingType, typeOf(node.tableHolder));
  const bool hasSize = node.tag == kArray ? node.has(Metadata::kVector)
                                          : !node.has(Metadata::kForwardDeclaration) || node.tag == kEnumeration;
  if (hasSize) entries_.number(Attribute::ByteSize, static_cast<u64>(node.size) / 8);
  if (node.has(Metadata::kPassedByValue) || node.has(Metadata::kPassedByReference))
    entries_.number(Attribute::CallingConvention, node.has(Metadata::kPassedByValue) ? kByValue : kByReference);
  addTemplateArguments(entry, node.templateArguments);
  for (const MetadataId element : metadata_.operands(node.elements)) addElement(entry, element);
}

/// Types share equal subranges and enumerators, but each needs entries of its own for them.
void UnitWriter::addElement(EntryId parent, MetadataId id) {
  const Metadata node = metadata_.decode(id);
  if (node.kind == Kind::Subrange) {
    entries_.add(kSubrange, parent);
    if (const EntryId count = known(node.value); count && origins_[count].kind == Kind::LocalVariable) {
      entries_.link(Attribute::Count, count);
    } else if (node.number > 0) {
      entries_.number(Attribute::Count, node.number);
    }
  } else if (node.kind == Kind::Enumerator) {
    entries_.add(kEnumerator, parent);
    addString(Attribute::Name, node.name);
    node.has(Metadata::kUnsignedValue) ? entries_.number(Attribute::ConstantValue, node.number)
                                       : entries_.signedNumber(Attribute::ConstantValue, node.number);
  } else if (node.kind == Kind::DerivedType && node.tag == kFriend) {
    entries_.add(kFriend, parent);
    entries_.link(Attribute::Friend, typeOf(node.type));
  } else if (node.kind == Kind::DerivedType && (node.tag == kMember || node.tag == kInheritance) &&
             !isStaticMember(node)) {
    addMember(parent, node);
  } else if (id && !entryOf(id, node)) {
    reject("a type has an element of the wrong kind");
  }
}

void UnitWriter::addMember(EntryId parent, const Metadata& node) {
  entries_.add(node.tag, parent);
  addNameAndLine(node);
  addFlags(node);
  entries_.link(Attribute::Type, typeOf(node.type));
  if (node.tag == kInheritance && node.has(Metadata::kVirtualBase)) {
    // The offset says how far back in the object's table the distance to the base is.
    expression_.clear();
    expression_.byte(kOpDuplicate).byte(kOpLoad).byte(kOpUnsigned).number(node.offset).byte(kOpSubtract);
    expression_.byte(kOpLoad).byte(kOpAdd);
    entries_.bytes(Attribute::MemberLocation, kFormExpression, expression_.view());
    entries_.number(Attribute::Virtuality, Metadata::kVirtual);
  } else if (node.has(Metadata::kBitField)) {
    entries_.number(Attribute::BitSize, node.size);
    entries_.number(Attribute::BitOffset, node.offset);
  } else {
    entries_.number(Attribute::MemberLocation, static_cast<u64>(node.offset) / 8);
  }
}

void UnitWriter::writeFunctionType(EntryId entry, const Metadata& node) {
  const std::span<const MetadataId> types = metadata_.operands(node.elements);
  entries_.start(entry, kFunctionType, Entries::kRoot);
  // Only an ellipsis is how a function with no prototype is written.
  entries_.flag(Attribute::Prototyped, !node.has(Metadata::kPrototyped) && (types.size() != 2 || types[1]));
  addFlags(node);
  if (!types.empty()) entries_.link(Attribute::Type, typeOf(types.front()));
  addParameterTypes(entry, types);
}

/// The first type is the result.
void UnitWriter::addParameterTypes(EntryId parent, std::span<const MetadataId> types) {
  for (size_t i = 1; i < types.size(); ++i) {
    const EntryId type = typeOf(types[i]);
    entries_.add(type ? kParameter : kUnspecifiedParameters, parent);
    entries_.link(Attribute::Type, type);
    entries_.flag(Attribute::Artificial, type && origins_[type].isArtificial);
  }
}

void UnitWriter::addTemplateArguments(EntryId parent, MetadataId tuple, bool isPack) {
  if (!tuple) return;
  for (const MetadataId id : metadata_.operands(tuple)) {
    const Metadata node = metadata_.decode(id);
    if ((node.kind != Kind::TemplateType && node.kind != Kind::TemplateValue) || (isPack && node.tag == kTemplatePack))
      reject("a template has an argument of the wrong kind");
    const bool hasOwnTag = node.tag == kTemplatePack || node.tag == kTemplateTemplate;
    const Tag plainTag = node.kind == Kind::TemplateType ? kTemplateType : kTemplateValue;
    const Tag tag = hasOwnTag ? static_cast<Tag>(node.tag) : plainTag;
    const EntryId entry = entries_.add(tag, parent);
    addString(Attribute::Name, node.name);
    entries_.link(Attribute::Type, typeOf(node.type));
    entries_.flag(Attribute::IsDefault, node.has(Metadata::kDefaultArgument) && format_.version >= 5);
    if (tag == kTemplateValue) addConstant(node.value, node.type);
    if (tag == kTemplateTemplate) addString(Attribute::TemplateName, node.value);
    if (tag == kTemplatePack) addTemplateArguments(entry, node.value, true);
  }
}

void UnitWriter::addConstant(MetadataId constant, MetadataId type) {
  const Metadata value = metadata_.decode(constant);
  if (value.kind == Kind::Number || value.kind == Kind::Float) addConstant(value.number, value.size, type);
}

void UnitWriter::addConstant(i64 value, u64 bits, MetadataId typeId) {
  const Metadata type = underlyingType(metadata_, typeId);
  if (bits > 64 || type.size > 64) return;
  if (type.encoding == kFloat) {
    expression_.clear();
    entries_.bytes(Attribute::ConstantValue, kFormBlock,
                   expression_.integer(value, std::max<i64>(type.size, 0) / 8).view());
  } else if (type.encoding == kSigned || type.encoding == kSignedCharacter) {
    entries_.signedNumber(Attribute::ConstantValue, signExtend(value, type.size > 0 ? type.size : 64));
  } else {
    entries_.number(Attribute::ConstantValue, zeroExtend(value, bits));
  }
}

}  // namespace cg::dwarf
