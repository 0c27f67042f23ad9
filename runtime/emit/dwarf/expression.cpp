#include "emit/dwarf/expression.h"

#include <optional>

namespace cg::dwarf {
namespace {

struct Shape {
  u8 operands;
  u8 taken;  ///< From the stack, in exchange for one result.
};

std::optional<Shape> shapeOf(u64 operation) {
  switch (operation) {
    case kOpUnsigned:
    case kOpSigned: return Shape{1, 0};
    case kOpLoad:
    case kOpNegate:
    case kOpNot:
    case kOpStackValue: return Shape{0, 1};
    case kOpLoadBytes:
    case kOpAddUnsigned: return Shape{1, 1};
    case kOpFragment:
    case kOpConvert: return Shape{2, 1};
    case kOpAnd:
    case kOpDivide:
    case kOpSubtract:
    case kOpMultiply:
    case kOpOr:
    case kOpAdd:
    case kOpShiftLeft:
    case kOpShiftRight:
    case kOpShiftRightSigned:
    case kOpXor: return Shape{0, 2};
    default: return std::nullopt;
  }
}

/// Conversions come in pairs: what the value is, and what it becomes. Returns its new width, or zero.
u32 writeConversion(std::span<const u64> pair, Bytes& out) {
  const u32 most = out.format().addressBits();
  if (pair.size() < 6 || pair[3] != kOpConvert) return 0;
  const u64 from = pair[1], to = pair[4];
  if (from - 1 >= most || to - 1 >= most) return 0;
  if (to > from && pair[2] == kSigned) {
    for (const u8 shift : {kOpShiftLeft, kOpShiftRightSigned}) out.byte(kOpUnsigned).number(most - from).byte(shift);
    writeMask(to, out);
  } else {
    writeMask(std::min(from, to), out);
  }
  return to;
}

}  // namespace

Expression::Expression(const Metadata& node) : isUnderstood(node.kind == Metadata::Kind::Expression) {
  const std::span<const u64> all = node.operations;
  size_t length = 0;
  u32 depth = 1;
  for (size_t at = 0; at < all.size() && isUnderstood;) {
    const u64 operation = all[at];
    const std::optional<Shape> shape = shapeOf(operation);
    isUnderstood = shape && at + shape->operands < all.size() && shape->taken <= depth;
    if (!shape || !isUnderstood) break;
    depth += 1 - shape->taken;
    at += 1 + shape->operands;
    if (operation == kOpFragment) {
      const u64 start = all[at - 2], bits = all[at - 1];
      isUnderstood = at == all.size() && bits > 0 && std::max(start, bits) < Fragment::kWhole / 2;
      if (isUnderstood) fragment = {static_cast<u32>(start), static_cast<u32>(start + bits)};
    } else if (std::exchange(isValue, operation == kOpStackValue)) {
      isUnderstood = false;
    } else if (!isValue) {
      length = at;
      endsInLoad = operation == kOpLoad;
    }
  }
  operations = all.first(length);
}

bool writeOperations(std::span<const u64> operations, u32 bits, Bytes& out) {
  const u32 most = out.format().addressBits();
  bool isClean = true;  // The bits above `bits` are zeros.
  for (size_t at = 0; at < operations.size();) {
    const u64 operation = operations[at];
    if (operation == kOpConvert) {
      bits = writeConversion(operations.subspan(at), out);
      if (bits == 0) return false;
      isClean = true;
      at += 6;
      continue;
    }
    const bool readsHighBits = operation == kOpShiftRight || operation == kOpShiftRightSigned || operation == kOpDivide;
    if (readsHighBits && bits != most) return false;
    out.byte(operations[at++]);
    if (operation == kOpUnsigned || operation == kOpAddUnsigned) out.number(zeroExtend(operations[at++], most));
    if (operation == kOpSigned) out.signedNumber(static_cast<i64>(operations[at++]));
    if (operation == kOpLoadBytes) out.byte(operations[at++]);
    isClean = false;
  }
  if (!isClean) writeMask(bits, out);
  return true;
}

void writeMask(u32 bits, Bytes& out) {
  if (bits < out.format().addressBits()) out.byte(kOpUnsigned).number(lowMask(bits)).byte(kOpAnd);
}

void writePiece(u32 bits, u32 offset, Bytes& out) {
  bits % 8 == 0 && offset == 0 ? out.byte(kOpPiece).number(bits / 8)
                               : out.byte(kOpBitPiece).number(bits).number(offset);
}

}  // namespace cg::dwarf
