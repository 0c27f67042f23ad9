// LLVM's types, with their layout and what they lower to.
#pragma once

#include <array>
#include <span>
#include <string>

#include "ir/type.h"
#include "read/source/data_layout.h"
#include "read/source/limits.h"
#include "support/arena.h"

namespace cg::reading {

struct SourceType;
/// Types of the same structure are one record, whatever their names, so pointers compare them.
using TypeRef = const SourceType*;

struct SourceType {
  enum class Kind : u8 { Integer, Float, Pointer, Vector, Array, Struct, Function, Void, Metadata, Other };

  // What identifies it
  Kind kind = Kind::Other;
  bool packed = false;
  bool variadic = false;
  Type lowered;                      ///< Of a scalar or a vector that we compile; otherwise null.
  u32 addressSpace = 0;              ///< Of a pointer, or of the lanes of a vector.
  u64 count = 0;                     ///< Of elements or members.
  TypeRef element = nullptr;         ///< Or a function's result.
  std::span<const TypeRef> members;  ///< Or a function's parameters.
  std::string_view refusal;          ///< If no value can have this type, the name of the part that is to blame.

  // What follows from that
  Kind laneKind = Kind::Other;  ///< A scalar is its own lane.
  bool narrowIndex = false;     ///< Offsets from this pointer have fewer bits than it does.
  u32 partCount = 0;            ///< The scalars and vectors that it flattens to, or one more than kMaxParts.
  u32 depth = 0;
  u64 size = 0;  ///< The distance between neighbours in an array.
  DataLayout::Alignment alignment;
  const u64* offsets = nullptr;

  bool is(Kind other) const { return kind == other; }
  /// Whether it is such a scalar, or a vector of them.
  bool holds(Kind other) const { return laneKind == other; }
  bool isAggregate() const { return kind == Kind::Array || kind == Kind::Struct; }
  TypeRef lane() const { return kind == Kind::Vector ? element : this; }
  TypeRef member(u64 index) const { return kind == Kind::Struct ? members[index] : element; }
  u64 offsetOf(u64 index) const {
    if (kind == Kind::Struct) return offsets[index];
    return index * (kind == Kind::Vector ? element->lowered.bytes() : element->size);
  }

  void requireSized() const {
    if (!refusal.empty()) [[unlikely]] {
      fail("a value of {} is not supported", refusal);
    }
  }
  /// Refuses a type that cannot be flattened.
  u32 checkedPartCount() const {
    requireSized();
    if (partCount > kMaxParts) fail("an aggregate value of over {} members is not supported", kMaxParts);
    return partCount;
  }
  /// As LLVM spells it, but with the inside of aggregates left out.
  std::string name() const;
};

using TypeKind = SourceType::Kind;

[[noreturn, gnu::cold]] void rejectType(TypeRef found, std::string_view expected);

inline void requireType(TypeRef found, TypeRef expected) {
  if (found != expected) [[unlikely]] {
    rejectType(found, expected->name());
  }
}

/// Calls `visit(type, offset)` for each scalar or vector that a type flattens to.
template <class Visit>
void forEachPart(TypeRef type, const Visit& visit, u64 offset = 0) {
  if (!type->isAggregate()) return visit(type, offset);
  if (type->partCount == 0) return;
  for (u64 i = 0; i < type->count; ++i) forEachPart(type->member(i), visit, offset + type->offsetOf(i));
}

// How refusals name the types that we do not compile.
inline constexpr std::string_view kOpaqueType = "an opaque struct type";
inline constexpr std::string_view kScalableType = "a scalable vector type";
inline constexpr std::string_view kTargetType = "a target-specific type";
inline constexpr std::string_view kLabelType = "type label";
inline constexpr std::string_view kTokenType = "type token";
inline constexpr std::string_view kExtended80Type = "type x86_fp80";
inline constexpr std::string_view kDoubleDoubleType = "type ppc_fp128";

/// Makes types. A worker has its own table for those that the module's lacks, so the module's never changes.
class TypeTable {
 public:
  explicit TypeTable(const DataLayout& layout, const TypeTable* shared = nullptr) : layout_(layout), shared_(shared) {}

  TypeRef integer(u64 bits) {
    if (bits >= smallIntegers_.size()) return makeInteger(bits);
    return smallIntegers_[bits] ? smallIntegers_[bits] : smallIntegers_[bits] = makeInteger(bits);
  }
  TypeRef pointer(u64 addressSpace = 0) {
    if (addressSpace != 0) return makePointer(addressSpace);
    return plainPointer_ ? plainPointer_ : plainPointer_ = makePointer(0);
  }
  TypeRef floating(Type format) { return intern({.kind = TypeKind::Float, .lowered = format}); }
  TypeRef vector(TypeRef lane, u64 count);
  TypeRef array(TypeRef element, u64 count);
  TypeRef structure(std::span<const TypeRef> members, bool packed = false);
  TypeRef function(TypeRef result, std::span<const TypeRef> parameters, bool variadic);
  TypeRef nothing() { return intern({.kind = TypeKind::Void, .refusal = "type void"}); }
  TypeRef metadata() { return intern({.kind = TypeKind::Metadata, .refusal = "type metadata"}); }
  /// A type that may be named, but is refused when a value has it. The text must outlive the table.
  TypeRef unsupported(std::string_view description) { return intern({.refusal = description}); }
  /// A scalar, or a vector of it with as many lanes as `shape` has.
  TypeRef shapedLike(TypeRef shape, TypeRef scalar) {
    return shape->is(TypeKind::Vector) ? vector(scalar, shape->count) : scalar;
  }

 private:
  TypeRef makeInteger(u64 bits);
  TypeRef makePointer(u64 addressSpace);
  TypeRef intern(const SourceType& key);
  size_t place(const SourceType& key) const;
  void layOut(SourceType& type);
  void layOutArray(SourceType& type) const;
  void layOutStruct(SourceType& type);

  const DataLayout& layout_;
  const TypeTable* shared_;
  Arena arena_;
  std::vector<TypeRef> buckets_ = std::vector<TypeRef>(64);
  size_t count_ = 0;
  std::array<TypeRef, 65> smallIntegers_{};
  TypeRef plainPointer_ = nullptr;
};

}  // namespace cg::reading
