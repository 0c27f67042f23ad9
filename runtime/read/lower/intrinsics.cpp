#include "read/lower/intrinsics.h"

#include <cctype>

namespace cg::reading {
namespace {

using enum IntrinsicRule::Lowering;

constexpr IntrinsicRule kRules[] = {
    // Memory and the stack
    {"lifetime.start", ":*", Lifetime, Op::LifetimeStart},
    {"lifetime.end", ":*", Lifetime, Op::LifetimeEnd},
    {"memcpy", ":ppn_", Transfer, Op::MemCopy},
    {"memmove", ":ppn_", Transfer, Op::MemMove},
    {"memset", ":pnn_", Transfer, Op::MemSet},
    {"memcpy.inline", ":ppn_", InlineTransfer, Op::MemCopy},
    {"memset.inline", ":pnn_", InlineTransfer, Op::MemSet},
    {"experimental.memset.pattern", ":pTn_", Transfer, Op::MemSet},
    {"prefetch", ":p###", Operation, Op::Prefetch},
    {"ptrmask", "Q:QI", Operation, Op::And},
    {"stacksave", "p:", Operation, Op::StackSave},
    {"thread.pointer", "p:", Operation, Op::ThreadPointer},
    {"stackrestore", ":p", Operation, Op::StackRestore},
    {"va_start", ":p", Operation, Op::VaStart},
    {"eh.sjlj.longjmp", ":p", Operation, Op::LongJump},
    {"va_copy", ":pp", Operation, Op::VaCopy},
    {"clear_cache", ":pp", Operation, Op::ClearCache},
    {"eh.sjlj.setjmp", "n:p", Operation, Op::SetJump},
    {"eh.sjlj.lsda", "p:", ExceptionTable},
    {"eh.typeid.for", "n:p", TypeNumber},
    {"frameaddress", "p:#", Operation, Op::FrameAddress},
    {"returnaddress", "p:#", Operation, Op::ReturnAddress},
    {"trap", ":", Operation, Op::Trap},
    {"debugtrap", ":", Operation, Op::DebugTrap},
    {"ubsantrap", ":_", Operation, Op::Trap},
    {"read_register", "n:m", Register, Op::ReadRegister},
    {"read_volatile_register", "n:m", Register, Op::ReadRegister},
    {"write_register", ":mn", Register, Op::WriteRegister},
    // Integers
    {"abs", "I:I_", Operation, Op::Abs},
    {"ctlz", "I:I_", Operation, Op::Ctlz},
    {"cttz", "I:I_", Operation, Op::Cttz},
    {"ctpop", "I:I", Operation, Op::Ctpop},
    {"bswap", "I:I", Operation, Op::BSwap},
    {"bitreverse", "I:I", Operation, Op::BitReverse},
    {"fshl", "I:III", Operation, Op::FShl},
    {"fshr", "I:III", Operation, Op::FShr},
    {"smin", "I:II", Operation, Op::SMin},
    {"smax", "I:II", Operation, Op::SMax},
    {"umin", "I:II", Operation, Op::UMin},
    {"umax", "I:II", Operation, Op::UMax},
    {"uadd.sat", "I:II", Operation, Op::UAddSat},
    {"sadd.sat", "I:II", Operation, Op::SAddSat},
    {"usub.sat", "I:II", Operation, Op::USubSat},
    {"ssub.sat", "I:II", Operation, Op::SSubSat},
    {"ushl.sat", "I:II", Operation, Op::UShlSat},
    {"sshl.sat", "I:II", Operation, Op::SShlSat},
    {"ucmp", "J:II", Operation, Op::UCmp},
    {"scmp", "J:II", Operation, Op::SCmp},
    {"uadd.with.overflow", "IB:II", Operation, Op::Add, Op::UAddOverflows},
    {"sadd.with.overflow", "IB:II", Operation, Op::Add, Op::SAddOverflows},
    {"usub.with.overflow", "IB:II", Operation, Op::Sub, Op::USubOverflows},
    {"ssub.with.overflow", "IB:II", Operation, Op::Sub, Op::SSubOverflows},
    {"umul.with.overflow", "IB:II", Operation, Op::Mul, Op::UMulOverflows},
    {"smul.with.overflow", "IB:II", Operation, Op::Mul, Op::SMulOverflows},
    // Floating point
    {"fabs", "F:F", Operation, Op::FAbs},
    {"sqrt", "F:F", Operation, Op::Sqrt},
    {"canonicalize", "F:F", Operation, Op::Canonicalize},
    {"floor", "F:F", Operation, Op::Floor},
    {"ceil", "F:F", Operation, Op::Ceil},
    {"trunc", "F:F", Operation, Op::FTrunc},
    {"rint", "F:F", Operation, Op::Rint},
    {"nearbyint", "F:F", Operation, Op::NearbyInt},
    {"round", "F:F", Operation, Op::Round},
    {"roundeven", "F:F", Operation, Op::RoundEven},
    {"sin", "F:F", Operation, Op::Sin},
    {"cos", "F:F", Operation, Op::Cos},
    {"tan", "F:F", Operation, Op::Tan},
    {"asin", "F:F", Operation, Op::ASin},
    {"acos", "F:F", Operation, Op::ACos},
    {"atan", "F:F", Operation, Op::ATan},
    {"sinh", "F:F", Operation, Op::SinH},
    {"cosh", "F:F", Operation, Op::CosH},
    {"tanh", "F:F", Operation, Op::TanH},
    {"exp", "F:F", Operation, Op::Exp},
    {"exp2", "F:F", Operation, Op::Exp2},
    {"exp10", "F:F", Operation, Op::Exp10},
    {"log", "F:F", Operation, Op::Log},
    {"log2", "F:F", Operation, Op::Log2},
    {"log10", "F:F", Operation, Op::Log10},
    {"copysign", "F:FF", Operation, Op::CopySign},
    {"minnum", "F:FF", Operation, Op::MinNum},
    {"maxnum", "F:FF", Operation, Op::MaxNum},
    {"minimum", "F:FF", Operation, Op::Minimum},
    {"maximum", "F:FF", Operation, Op::Maximum},
    {"minimumnum", "F:FF", Operation, Op::MinimumNum},
    {"maximumnum", "F:FF", Operation, Op::MaximumNum},
    {"atan2", "F:FF", Operation, Op::ATan2},
    {"pow", "F:FF", Operation, Op::Pow},
    {"fma", "F:FFF", Operation, Op::Fma},
    {"fmuladd", "F:FFF", Operation, Op::FMulAdd},
    {"powi", "F:Fn", Operation, Op::PowI},
    {"ldexp", "F:FI", Operation, Op::LdExp},
    {"is.fpclass", "B:F#", Operation, Op::IsFPClass},
    {"lround", "I:F", Operation, Op::LRound},
    {"llround", "I:F", Operation, Op::LRound},
    {"lrint", "I:F", Operation, Op::LRint},
    {"llrint", "I:F", Operation, Op::LRint},
    {"fptosi.sat", "I:F", Operation, Op::FPToSISat},
    {"fptoui.sat", "I:F", Operation, Op::FPToUISat},
    {"frexp", "FI:F", Operation, Op::FrExpFraction, Op::FrExpExponent},
    {"modf", "FF:F", Operation, Op::ModFFraction, Op::FTrunc},
    {"sincos", "FF:F", Operation, Op::Sin, Op::Cos},
    // Vectors
    {"vector.reduce.add", "e:I", Reduction, Op::Add},
    {"vector.reduce.mul", "e:I", Reduction, Op::Mul},
    {"vector.reduce.and", "e:I", Reduction, Op::And},
    {"vector.reduce.or", "e:I", Reduction, Op::Or},
    {"vector.reduce.xor", "e:I", Reduction, Op::Xor},
    {"vector.reduce.smin", "e:I", Reduction, Op::SMin},
    {"vector.reduce.smax", "e:I", Reduction, Op::SMax},
    {"vector.reduce.umin", "e:I", Reduction, Op::UMin},
    {"vector.reduce.umax", "e:I", Reduction, Op::UMax},
    {"vector.reduce.fmin", "e:F", Reduction, Op::MinNum},
    {"vector.reduce.fmax", "e:F", Reduction, Op::MaxNum},
    {"vector.reduce.fminimum", "e:F", Reduction, Op::Minimum},
    {"vector.reduce.fmaximum", "e:F", Reduction, Op::Maximum},
    {"vector.reduce.fadd", "e:eF", Reduction, Op::FAdd},
    {"vector.reduce.fmul", "e:eF", Reduction, Op::FMul},
    {"experimental.cttz.elts", "n:I_", FirstLane},
    // Hints
    {"assume", ":*", Nothing},
    {"dbg.assign", ":*", Nothing},
    {"dbg.declare", ":*", Nothing},
    {"dbg.label", ":*", Nothing},
    {"dbg.value", ":*", Nothing},
    {"donothing", ":*", Nothing},
    {"experimental.noalias.scope.decl", ":*", Nothing},
    {"fake.use", ":*", Nothing},
    {"invariant.end", ":*", Nothing},
    {"pseudoprobe", ":*", Nothing},
    {"sideeffect", ":*", Nothing},
    {"va_end", ":*", Nothing},
    {"var.annotation", ":*", Nothing},
    {"invariant.start", "p:*", Nothing},
    {"annotation", "T:T*", Identity},
    {"arithmetic.fence", "T:T*", Identity},
    {"expect", "T:T*", Identity},
    {"expect.with.probability", "T:T*", Identity},
    {"launder.invariant.group", "T:T*", Identity},
    {"ptr.annotation", "T:T*", Identity},
    {"ssa.copy", "T:T*", Identity},
    {"strip.invariant.group", "T:T*", Identity},
    {"threadlocal.address", "Q:Q", Identity},  // Every use of a thread-local symbol gets its thread_address.
    {"allow.runtime.check", "B:*", True},
    {"allow.ubsan.check", "B:*", True},
    {"experimental.widenable.condition", "B:*", True},
    {"is.constant", "n:T", IsConstant},
    {"objectsize", "n:p_*", ObjectSize},
};

/// Whether this is what LLVM appends to an overloaded name, as ".p0.i32" is and ".element.unordered.atomic" is not.
bool isTypeSuffix(std::string_view text) {
  if (text.empty()) return true;
  for (const std::string_view start : {".i", ".f", ".p", ".v", ".a", ".bf", ".nxv", ".ppcf"}) {
    if (text.starts_with(start) && text.size() > start.size() && std::isdigit(static_cast<u8>(text[start.size()]))) {
      return true;
    }
  }
  return text.starts_with(".s_") || text.starts_with(".sl_");
}

/// Matches a declaration against the letters of a shape.
class ShapeMatcher {
 public:
  explicit ShapeMatcher(TypeRef function) : function_(function) {}

  bool matches(std::string_view shape) {
    const size_t colon = shape.find(':');
    std::span<const TypeRef> results(&function_->element, function_->element->is(TypeKind::Void) ? 0 : 1);
    if (colon > 1) {
      if (!function_->element->is(TypeKind::Struct)) return false;
      results = function_->element->members;
    }
    return (!function_->variadic || shape.ends_with('*')) && matchAll(shape.substr(0, colon), results) &&
           matchAll(shape.substr(colon + 1), function_->members);
  }

 private:
  bool matchAll(std::string_view letters, std::span<const TypeRef> types) {
    for (const char letter : letters) {
      if (letter == '*') return true;
      if (types.empty() || !match(letter, types.front())) return false;
      types = types.subspan(1);
    }
    return types.empty();
  }

  bool match(char letter, TypeRef type) {
    // The call names a type that we do not compile, which says more than a mismatch here would.
    if (type->is(TypeKind::Other)) return true;
    switch (letter) {
      case 'I':
      case 'J': return type->holds(TypeKind::Integer) && bind(letter, type);
      case 'F': return type->holds(TypeKind::Float) && bind(letter, type);
      case 'Q': return type->holds(TypeKind::Pointer) && bind(letter, type);
      case 'B': return type->lowered.element() == kBool && bind(letter, type);
      case 'T': return bind(letter, type);
      case 'p': return type->is(TypeKind::Pointer);
      case 'm': return type->is(TypeKind::Metadata);
      case 'e':
        return function_->count && function_->members.back()->is(TypeKind::Vector) &&
               function_->members.back()->element == type;
      default: return type->is(TypeKind::Integer);
    }
  }

  bool bind(char letter, TypeRef type) {
    TypeRef& bound = bound_[letter - 'A'];
    if (!bound) bound = type;
    if (!first_) first_ = type;
    return bound == type && first_->lowered.lanes() == type->lowered.lanes();
  }

  TypeRef function_;
  TypeRef first_ = nullptr;
  std::array<TypeRef, 26> bound_{};
};

/// The demands on widths that a shape cannot state.
bool hasValidWidths(const IntrinsicRule& rule, TypeRef function) {
  if (rule.lowering != Operation && rule.op != Op::MemSet) return true;
  const auto bits = [&](size_t index) { return function->members[index]->lowered.bits(); };
  switch (rule.op) {
    case Op::BSwap: return bits(0) % 16 == 0;
    case Op::And: return bits(0) == bits(1);
    case Op::MemSet: return rule.shape.contains('T') || bits(1) == 8;
    default: return true;
  }
}

}  // namespace

IntrinsicRule classifyIntrinsic(std::string_view name, TypeRef functionType, const Target& target) {
  const std::string_view stem = name.substr(std::string_view("llvm.").size());
  for (const IntrinsicRule& rule : kRules) {
    if (!stem.starts_with(rule.name) || !isTypeSuffix(stem.substr(rule.name.size()))) continue;
    const bool fits = ShapeMatcher(functionType).matches(rule.shape) && hasValidWidths(rule, functionType);
    return fits ? rule : IntrinsicRule{.lowering = Mistyped};
  }
  for (const auto& [known, op] : {std::pair(target.elementLoad, Op::Load), {target.elementStore, Op::Store}}) {
    if (!known.empty() && name.starts_with(known)) return {.lowering = ElementAccess, .op = op};
  }
  const Op op = target.findIntrinsic(name);
  return {.lowering = op == Op::None ? Unknown : OfTarget, .op = op};
}

}  // namespace cg::reading
