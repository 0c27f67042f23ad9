// The walk through a type that a getelementptr makes, for instructions and for initialisers alike.
#pragma once

#include <optional>

#include "read/source/constant.h"

namespace cg::reading {

class ElementWalk {
 public:
  ElementWalk(TypeRef indexed, TypeRef base) : current_(indexed) {
    if (!base->holds(TypeKind::Pointer)) rejectType(base, "a pointer");
    if (base->lane()->narrowIndex) refuse("a getelementptr on a pointer that is wider than its index");
    indexed->requireSized();
  }

  /// Takes the next index. A known one joins `offset`. Returns the bytes per unit of one that is not known.
  u64 step(TypeRef indexType, std::optional<i64> known) {
    if (!indexType->holds(TypeKind::Integer)) rejectType(indexType, "an integer index");
    if (!std::exchange(started_, true)) return advance(current_->size, known);
    if (current_->is(TypeKind::Struct)) {
      require(known && static_cast<u64>(*known) < current_->count, "an index into a struct must name a member");
      offset_ += current_->offsets[*known];
      current_ = current_->members[*known];
      return 0;
    }
    if (!current_->element) rejectType(current_, "an aggregate to index");
    const u64 stride = current_->offsetOf(1);
    current_ = current_->element;
    return advance(stride, known);
  }

  u64 offset() const { return offset_; }

 private:
  u64 advance(u64 stride, std::optional<i64> known) {
    if (!known) return stride;
    offset_ += stride * static_cast<u64>(*known);
    return 0;
  }

  TypeRef current_;
  bool started_ = false;
  u64 offset_ = 0;
};

/// The number that a constant is, or that each of its lanes is.
inline std::optional<i64> uniformNumber(const Constant& constant) {
  if (constant.isNumber() || constant.kind == Constant::Kind::Undefined) return constant.number;
  if (!constant.type->is(TypeKind::Vector) || constant.isExpression()) return std::nullopt;
  const i64 first = constant.member(0).number;
  for (u64 i = 0; i < constant.type->count; ++i) {
    const Constant lane = constant.member(i);
    if (!lane.isNumber() || lane.number != first) return std::nullopt;
  }
  return first;
}

}  // namespace cg::reading
