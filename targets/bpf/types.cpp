#include "types.h"

#include <ranges>

#include "ir/dwarf.h"
#include "support/error.h"

namespace cg::bpf {
namespace {

using Kind = Metadata::Kind;

constexpr u32 kDeepestNesting = 2000;

[[noreturn]] void failTooDeep() {
  fail("a type in the debug information is circular, or over {} levels deep", kDeepestNesting);
}

u64 bytesOf(const Metadata& type) { return (static_cast<u64>(type.size) + 7) / 8; }
bool isSigned(const Metadata& type) {
  return type.encoding == dwarf::kSigned || type.encoding == dwarf::kSignedCharacter;
}
bool isRecord(const Metadata& type) { return type.tag == dwarf::kStructure || type.tag == dwarf::kUnion; }

bool canStayForward(const Metadata& type) {
  return isRecord(type) && type.name && !(type.flags & Metadata::kForwardDeclaration);
}

std::optional<Btf::Kind> derivedKind(i64 tag) {
  switch (tag) {
    case dwarf::kPointer: return Btf::kPointer;
    case dwarf::kTypedef: return Btf::kTypedef;
    case dwarf::kConst: return Btf::kConst;
    case dwarf::kVolatile: return Btf::kVolatile;
    case dwarf::kRestrict: return Btf::kRestrict;
    default: return std::nullopt;
  }
}

}  // namespace

class TypeTranslator::Nesting {
 public:
  explicit Nesting(u32& depth) : depth_(depth) {
    if (++depth_ > kDeepestNesting) failTooDeep();
  }
  Nesting(const Nesting&) = delete;
  ~Nesting() { --depth_; }

 private:
  u32& depth_;
};

/// What BTF has no kind for, such as a complex number or a C++ class, is void.
TypeNumber TypeTranslator::translate(MetadataId id, Route route) {
  if (!id) return 0;
  const Nesting nesting(depth_);
  if (const auto found = known_.find(id.index); found != known_.end()) {
    const Known known = found->second;
    if (route != Route::MemberPointer) revisit(known, route);
    return known.number;
  }
  const Metadata type = metadata_.decode(id);
  switch (type.kind) {
    case Kind::BasicType: return remember(id, addBasic(type));
    case Kind::DerivedType: return addDerived(id, type, route);
    case Kind::CompositeType: return addComposite(id, type);
    case Kind::FunctionType: return addPrototype(id, type.elements, {});
    default: return 0;
  }
}

/// A typedef that was first seen behind a pointer may now be a member, and then its struct is needed in full.
void TypeTranslator::revisit(Known known, Route route) {
  for (u32 steps = 0; known.base; ++steps) {
    if (steps > kDeepestNesting) failTooDeep();
    if (const auto found = known_.find(known.base.index); found != known_.end()) {
      known = found->second;
      continue;
    }
    if (route == Route::Member && known.isPlainPointer) route = Route::MemberPointer;
    if (route != Route::MemberPointer || !canStayForward(metadata_.decode(known.base))) translate(known.base, route);
    return;
  }
}

TypeNumber TypeTranslator::remember(MetadataId id, TypeNumber number) {
  known_[id.index] = {number};
  return number;
}

TypeNumber TypeTranslator::addBasic(const Metadata& type) {
  constexpr u32 kIsSigned = 1 << 24, kIsBoolean = 4 << 24;
  const std::string_view name = metadata_.text(type.name);
  if (type.encoding == dwarf::kFloat) return btf_.add({Btf::kFloat, name, bytesOf(type)});
  const bool isUnsigned = type.encoding == dwarf::kUnsigned || type.encoding == dwarf::kUnsignedCharacter ||
                          type.encoding == dwarf::kUnicode;
  if (!isUnsigned && !isSigned(type) && type.encoding != dwarf::kBoolean) return 0;
  if (static_cast<u64>(type.size) > lowMask(8)) fail("'{}' is too large for BTF", name);
  const TypeNumber number = btf_.add({Btf::kInteger, name, bytesOf(type)});
  btf_.words().add({(isUnsigned ? 0 : isSigned(type) ? kIsSigned : kIsBoolean) | static_cast<u32>(type.size)});
  return number;
}

TypeNumber TypeTranslator::addDerived(MetadataId id, const Metadata& type, Route route) {
  if (type.tag == dwarf::kAtomic) return translate(type.type, route);
  const std::optional<Btf::Kind> kind = derivedKind(type.tag);
  if (!kind) return 0;
  // The kernel follows a tagged pointer, as to a kptr, so it needs what that points to.
  const bool isPlainPointer = kind == Btf::kPointer && !type.annotations;
  if (route == Route::Member && isPlainPointer) route = Route::MemberPointer;
  const auto add = [&](TypeNumber base) {
    const TypeNumber number = btf_.add({*kind, kind == Btf::kTypedef ? metadata_.text(type.name) : "", base});
    known_[id.index] = {number, type.type, isPlainPointer};
    return number;
  };

  if (route == Route::MemberPointer) {
    if (const Metadata base = metadata_.decode(type.type); canStayForward(base)) {
      unsettled_.push_back({add(0), type.annotations, metadata_.text(base.name), base.tag == dwarf::kUnion});
      return unsettled_.back().number;
    }
  }
  const TypeNumber first = btf_.nextNumber();  // The innermost tag, or else the type itself.
  const TypeNumber number = add(kind == Btf::kPointer ? addTypeTags(type.annotations, 0) : 0);
  if (kind == Btf::kTypedef) addDeclarationTags(type.annotations, number);
  btf_.setBase(first, translate(type.type, route));
  return number;
}

TypeNumber TypeTranslator::addComposite(MetadataId id, const Metadata& type) {
  if (type.tag == dwarf::kArray) return remember(id, addArray(type));
  if (type.tag == dwarf::kEnumeration) return remember(id, addEnumeration(type));
  if (!isRecord(type) && type.tag != dwarf::kVariantPart) return 0;
  if (!(type.flags & Metadata::kForwardDeclaration)) return addRecord(id, type);
  return remember(id, btf_.add({Btf::kForward, metadata_.text(type.name), 0, 0, type.tag == dwarf::kUnion}));
}

/// The variants of one of Rust's enumerations become a union, whose first member is the discriminator.
TypeNumber TypeTranslator::addRecord(MetadataId id, const Metadata& type) {
  struct Member {
    MetadataId name, type, annotations;
    u64 offset, bitFieldSize;
  };
  const std::span<const MetadataId> elements = metadata_.operands(type.elements);
  std::vector<Member> members;
  members.reserve(elements.size());
  const auto addMember = [&](MetadataId element) {
    const Metadata member = metadata_.decode(element);
    if (member.tag != dwarf::kMember && member.tag != dwarf::kVariantPart) return;
    members.push_back({member.name, member.tag == dwarf::kMember ? member.type : element, member.annotations,
                       static_cast<u64>(member.offset),
                       static_cast<u64>(member.flags & Metadata::kBitField ? member.size : 0)});
  };
  addMember(type.discriminator);
  std::ranges::for_each(elements, addMember);

  const std::string_view name = metadata_.text(type.name);
  const bool hasBitFields = std::ranges::any_of(members, &Member::bitFieldSize);
  const Btf::Kind kind = type.tag == dwarf::kStructure ? Btf::kStruct : Btf::kUnion;
  const TypeNumber number = remember(id, btf_.add({kind, name, bytesOf(type), members.size(), hasBitFields}));
  if (!name.empty()) records_.insert(name, number);
  for (const Member& member : members) {
    if (member.offset > lowMask(hasBitFields ? 24 : 32) || member.bitFieldSize > lowMask(8))
      fail("'{}' is too large for BTF", name);
    btf_.words().add(
        {btf_.string(metadata_.text(member.name)), 0, static_cast<u32>(member.bitFieldSize << 24 | member.offset)});
  }
  addDeclarationTags(type.annotations, number);
  for (size_t i = 0; i < members.size(); ++i) {
    btf_.setWord(number, 3 * i + 1, translate(members[i].type, Route::Member));
    addDeclarationTags(members[i].annotations, number, static_cast<i32>(i));
  }
  return number;
}

/// Each dimension is a type. BTF also wants a type for the index, which the source does not have.
TypeNumber TypeTranslator::addArray(const Metadata& type) {
  constexpr u32 kIndexBits = 32;
  TypeNumber number = translate(type.type);
  const std::span<const MetadataId> dimensions = metadata_.operands(type.elements);
  const TypeNumber index = indexType_ ? indexType_ : btf_.nextNumber() + dimensions.size();
  for (const MetadataId dimension : dimensions | std::views::reverse) {
    const i64 count = std::max<i64>(metadata_.decode(dimension).number, 0);
    if (static_cast<u64>(count) > lowMask(32)) fail("an array of {} elements is too large for BTF", count);
    const TypeNumber element = std::exchange(number, btf_.add({Btf::kArray}));
    btf_.words().add({element, index, static_cast<u32>(count)});
  }
  if (!indexType_) {
    indexType_ = btf_.add({Btf::kInteger, "__ARRAY_SIZE_TYPE__", kIndexBits / 8});
    btf_.words().add({kIndexBits});
  }
  return number;
}

TypeNumber TypeTranslator::addEnumeration(const Metadata& type) {
  Metadata base = metadata_.decode(type.type);
  for (u32 steps = 0; base.kind == Kind::DerivedType; base = metadata_.decode(base.type)) {
    if (++steps > kDeepestNesting) failTooDeep();
  }
  const bool isWide = base.size > 32;
  const std::span<const MetadataId> values = metadata_.operands(type.elements);
  const TypeNumber number = btf_.add(
      {isWide ? Btf::kEnum64 : Btf::kEnum, metadata_.text(type.name), bytesOf(type), values.size(), isSigned(base)});
  for (const MetadataId id : values) {
    const Metadata value = metadata_.decode(id);
    btf_.words().add({btf_.string(metadata_.text(value.name)), static_cast<u32>(value.number)});
    if (isWide) btf_.words().add({static_cast<u32>(value.number >> 32)});
  }
  return number;
}

/// `signature` lists the result and the parameters; a last one that is void stands for "...". `id` is none for a
/// prototype that has the names of one function's parameters, and so cannot be shared.
TypeNumber TypeTranslator::addPrototype(MetadataId id, MetadataId signature, std::span<const Metadata> parameters) {
  const std::span<const MetadataId> types = metadata_.operands(signature);
  const size_t count = std::max<size_t>(types.size(), 1) - 1;
  const TypeNumber number = btf_.add({Btf::kPrototype, {}, 0, count});
  if (id) remember(id, number);
  for (size_t i = 0; i < count; ++i) btf_.words().add({0, 0});
  for (const Metadata& parameter : parameters) {
    if (static_cast<u64>(parameter.number) > count || !types[parameter.number]) continue;
    btf_.setWord(number, 2 * (parameter.number - 1), btf_.string(metadata_.text(parameter.name)));
  }
  if (!types.empty()) btf_.setBase(number, translate(types[0]));
  for (size_t i = 0; i < count; ++i) btf_.setWord(number, 2 * i + 1, translate(types[i + 1]));
  return number;
}

TypeNumber TypeTranslator::addFunction(const Metadata& subprogram, Btf::Linkage linkage) {
  std::vector<Metadata> parameters;
  for (const MetadataId id : metadata_.operands(subprogram.elements)) {
    const Metadata variable = metadata_.decode(id);
    if (variable.kind == Kind::LocalVariable && variable.number > 0) parameters.push_back(variable);
  }
  const MetadataId signature = metadata_.decode(subprogram.type).elements;
  TypeNumber prototype = 0;
  if (linkage == Btf::kExtern) {
    prototype = addPrototype(subprogram.type, signature, {});
  } else {
    for (const Metadata& parameter : parameters) translate(parameter.type);
    prototype = addPrototype({}, signature, parameters);
  }
  const TypeNumber number = btf_.add({Btf::kFunction, metadata_.text(subprogram.name), prototype, linkage});
  for (const Metadata& parameter : parameters)
    addDeclarationTags(parameter.annotations, number, static_cast<i32>(parameter.number - 1));
  addDeclarationTags(subprogram.annotations, number);
  return number;
}

TypeNumber TypeTranslator::translateMap(MetadataId type) {
  if (const auto found = known_.find(type.index); found != known_.end()) return found->second.number;
  const Nesting nesting(depth_);
  const Metadata node = metadata_.decode(type);
  if (derivedKind(node.tag) || node.tag == dwarf::kArray) translateMap(node.type);
  if (node.tag == dwarf::kStructure) {
    for (const MetadataId member : metadata_.operands(node.elements)) {
      // A member that is no pointer is a definition that this one wraps, or an array of inner maps.
      const MetadataId inner = metadata_.decode(member).type;
      metadata_.decode(inner).kind == Kind::CompositeType ? translateMap(inner) : translate(inner);
    }
  }
  return translate(type);
}

template <class Visit>
void TypeTranslator::forEachAnnotation(MetadataId annotations, std::string_view key, const Visit& visit) {
  for (const MetadataId annotation : metadata_.operands(annotations)) {
    const std::span<const MetadataId> pair = metadata_.operands(annotation);
    if (pair.size() == 2 && metadata_.text(pair[0]) == key) visit(metadata_.text(pair[1]));
  }
}

void TypeTranslator::addDeclarationTags(MetadataId annotations, TypeNumber owner, i32 component) {
  forEachAnnotation(annotations, "btf_decl_tag", [&](std::string_view tag) {
    btf_.add({Btf::kDeclarationTag, tag, owner});
    btf_.words().add({static_cast<u32>(component)});
  });
}

TypeNumber TypeTranslator::addTypeTags(MetadataId annotations, TypeNumber base) {
  forEachAnnotation(annotations, "btf_type_tag",
                    [&](std::string_view tag) { base = btf_.add({Btf::kTypeTag, tag, base}); });
  return base;
}

void TypeTranslator::finish() {
  for (const auto& [number, annotations, name, isUnion] : unsettled_) {
    const TypeNumber record = records_.insert(name, btf_.nextNumber());
    if (record == btf_.nextNumber()) btf_.add({Btf::kForward, name, 0, 0, isUnion});
    btf_.setBase(number, addTypeTags(annotations, record));
  }
}

}  // namespace cg::bpf
