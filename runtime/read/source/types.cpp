#include "read/source/types.h"

#include "support/name_table.h"

namespace cg::reading {
namespace {

constexpr std::string_view kTooLarge = "a type of over 2^60 bytes";

u64 hashOf(const SourceType& type) {
  u64 hash = mixHash(static_cast<u64>(type.kind) << 32 | type.lowered.code(), type.count + type.addressSpace);
  hash = mixHash(hash, reinterpret_cast<uintptr_t>(type.element));
  for (TypeRef member : type.members) hash = mixHash(hash, reinterpret_cast<uintptr_t>(member));
  return hash;
}

bool sameStructure(const SourceType& a, const SourceType& b) {
  return a.kind == b.kind && a.lowered == b.lowered && a.count == b.count && a.element == b.element &&
         a.addressSpace == b.addressSpace && a.packed == b.packed && a.variadic == b.variadic &&
         std::ranges::equal(a.members, b.members) && (a.kind != TypeKind::Other || a.refusal == b.refusal);
}

u32 saturatedParts(u64 count) { return static_cast<u32>(std::min<u64>(count, kMaxParts + 1)); }

}  // namespace

std::string SourceType::name() const {
  switch (kind) {
    case Kind::Integer:
    case Kind::Float: return lowered.name();
    case Kind::Pointer: return addressSpace ? fmt::format("ptr addrspace({})", addressSpace) : "ptr";
    case Kind::Vector: return fmt::format("<{} x {}>", count, element->name());
    case Kind::Array: return fmt::format("an array of {}", count);
    case Kind::Struct: return fmt::format("a struct of {}", count);
    default: return std::string(refusal);
  }
}

void rejectType(TypeRef found, std::string_view expected) {
  if (found->is(TypeKind::Other)) found->requireSized();
  fail("expected {}, but the type is {}", expected, found->name());
}

TypeRef TypeTable::makeInteger(u64 bits) {
  require(bits != 0, "an integer type has no bits");
  static_assert(Type::kMaxBits == 16384 && Type::kMaxLanes == 16384, "the messages state them");
  if (bits > Type::kMaxBits) return unsupported("an integer type of over 16384 bits");
  return intern({.kind = TypeKind::Integer, .lowered = Type::integer(bits)});
}

TypeRef TypeTable::makePointer(u64 addressSpace) {
  require(addressSpace <= kMaxAddressSpace, "an address space is out of range");
  const u32 space = static_cast<u32>(addressSpace);
  return intern(
      {.kind = TypeKind::Pointer, .lowered = Type::integer(layout_.pointer(space).bits), .addressSpace = space});
}

TypeRef TypeTable::vector(TypeRef lane, u64 count) {
  if (lane->is(TypeKind::Other)) return lane;
  require(count != 0 && lane->kind < TypeKind::Vector, "a vector needs at least one lane, of a scalar type");
  if (count > Type::kMaxLanes) return unsupported("a vector type of over 16384 lanes");
  return intern({.kind = TypeKind::Vector,
                 .lowered = Type::vector(lane->lowered, count),
                 .addressSpace = lane->addressSpace,
                 .count = count,
                 .element = lane});
}

TypeRef TypeTable::array(TypeRef element, u64 count) {
  return intern({.kind = TypeKind::Array, .count = count, .element = element});
}

TypeRef TypeTable::structure(std::span<const TypeRef> members, bool packed) {
  return intern({.kind = TypeKind::Struct, .packed = packed, .count = members.size(), .members = members});
}

TypeRef TypeTable::function(TypeRef result, std::span<const TypeRef> parameters, bool variadic) {
  return intern({.kind = TypeKind::Function,
                 .variadic = variadic,
                 .count = parameters.size(),
                 .element = result,
                 .members = parameters,
                 .refusal = "a function type"});
}

size_t TypeTable::place(const SourceType& key) const {
  const size_t mask = buckets_.size() - 1;
  size_t at = hashOf(key) & mask;
  while (buckets_[at] && !sameStructure(*buckets_[at], key)) at = (at + 1) & mask;
  return at;
}

TypeRef TypeTable::intern(const SourceType& key) {
  if (TypeRef known = shared_ ? shared_->buckets_[shared_->place(key)] : nullptr) return known;
  TypeRef& bucket = buckets_[place(key)];
  if (bucket) return bucket;

  auto* type = arena_.make<SourceType>();
  *type = key;
  type->members = arena_.copy(key.members);
  layOut(*type);
  bucket = type;
  if (++count_ > buckets_.size() / 2) {
    std::vector<TypeRef> old(buckets_.size() * 4);
    old.swap(buckets_);
    for (TypeRef moved : old) {
      if (moved) buckets_[place(*moved)] = moved;
    }
  }
  return type;
}

void TypeTable::layOut(SourceType& type) {
  if (type.element) type.depth = type.element->depth + 1;
  for (TypeRef member : type.members) type.depth = std::max(type.depth, member->depth + 1);
  if (type.depth > kMaxNesting) fail("a type is over {} levels deep", kMaxNesting);

  type.laneKind = type.lane()->kind;
  const u32 bits = type.lowered.totalBits();
  switch (type.kind) {
    case TypeKind::Integer: type.alignment = layout_.ofInteger(bits); break;
    case TypeKind::Float: type.alignment = layout_.ofFloat(bits); break;
    case TypeKind::Vector: type.alignment = layout_.ofVector(bits); break;
    case TypeKind::Pointer:
      type.alignment = layout_.pointer(type.addressSpace).alignment;
      type.narrowIndex = layout_.pointer(type.addressSpace).indexBits != bits;
      break;
    case TypeKind::Array: return layOutArray(type);
    case TypeKind::Struct: return layOutStruct(type);
    default: return;
  }
  type.partCount = 1;
  type.size = alignUp(type.lowered.bytes(), type.alignment.required);
}

void TypeTable::layOutArray(SourceType& type) const {
  const SourceType& element = *type.element;
  type.refusal = element.size && type.count > kMaxTypeBytes / element.size ? kTooLarge : element.refusal;
  type.size = type.count * element.size;
  type.alignment = element.alignment;
  type.partCount = saturatedParts(u64{saturatedParts(type.count)} * element.partCount);
}

void TypeTable::layOutStruct(SourceType& type) {
  const std::span<u64> offsets = arena_.array<u64>(type.count);
  u32 strictest = 1;
  for (size_t i = 0; i < type.count && type.refusal.empty(); ++i) {
    const SourceType& member = *type.members[i];
    const u32 alignment = type.packed ? 1 : member.alignment.required;
    strictest = std::max(strictest, alignment);
    offsets[i] = alignUp(type.size, alignment);
    type.size = offsets[i] + member.size;
    type.partCount = saturatedParts(type.partCount + member.partCount);
    type.refusal = member.refusal.empty() && type.size > kMaxTypeBytes ? kTooLarge : member.refusal;
  }
  type.offsets = offsets.data();
  type.alignment = {type.packed ? 1 : std::max(strictest, layout_.aggregate.required),
                    std::max(strictest, layout_.aggregate.preferred)};
  type.size = alignUp(type.size, type.alignment.required);
}

}  // namespace cg::reading
