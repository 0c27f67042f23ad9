// LLVM's attributes: their names and numbers, and what they say about a call.
#pragma once

#include <vector>

#include "ir/module.h"
#include "read/source/types.h"

namespace cg::reading {

/// By their number in bitcode.
inline constexpr std::string_view kAttributeNames[] = {
    // clang-format off
    /*   0 */ "", "align", "alwaysinline", "byval", "inlinehint", "inreg", "minsize", "naked", "nest", "noalias",
    /*  10 */ "nobuiltin", "nocapture", "noduplicate", "noimplicitfloat", "noinline",
              "nonlazybind", "noredzone", "noreturn", "nounwind", "optsize",
    /*  20 */ "readnone", "readonly", "returned", "returns_twice", "signext",
              "alignstack", "ssp", "sspreq", "sspstrong", "sret",
    /*  30 */ "sanitize_address", "sanitize_thread", "sanitize_memory", "uwtable", "zeroext",
              "builtin", "cold", "optnone", "inalloca", "nonnull",
    /*  40 */ "jumptable", "dereferenceable", "dereferenceable_or_null", "convergent", "safestack",
              "argmemonly", "swiftself", "swifterror", "norecurse", "inaccessiblememonly",
    /*  50 */ "inaccessiblemem_or_argmemonly", "allocsize", "writeonly", "speculatable", "strictfp",
              "sanitize_hwaddress", "nocf_check", "optforfuzzing", "shadowcallstack", "speculative_load_hardening",
    /*  60 */ "immarg", "willreturn", "nofree", "nosync", "sanitize_memtag",
              "preallocated", "nomerge", "null_pointer_is_valid", "noundef", "byref",
    /*  70 */ "mustprogress", "nocallback", "hot", "noprofile", "vscale_range",
              "swiftasync", "nosanitize_coverage", "elementtype", "disable_sanitizer_instrumentation",
              "nosanitize_bounds",
    /*  80 */ "allocalign", "allocptr", "allockind", "presplitcoroutine", "fn_ret_thunk_extern",
              "skipprofile", "memory", "nofpclass", "optdebug", "writable",
    /*  90 */ "coro_only_destroy_when_complete", "dead_on_unwind", "range", "sanitize_numerical_stability",
              "initializes", "hybrid_patchable", "sanitize_realtime", "sanitize_realtime_blocking", "coro_elide_safe",
              "noext",
    /* 100 */ "nodivergencesource", "sanitize_type", "captures", "dead_on_return", "sanitize_alloc_token",
              "nocreateundeforpoison",
    // clang-format on
};

/// Zero if no attribute has the name.
consteval u32 attributeNumber(std::string_view name) {
  return (std::ranges::find(kAttributeNames, name) - kAttributeNames) % std::size(kAttributeNames);
}

/// What the attributes of one parameter, result or function say about how it is passed or called.
struct AttributeSet {
  enum Flag : u16 {
    kZeroExtend = 1 << 0,
    kSignExtend = 1 << 1,
    kStructReturn = 1 << 2,
    kByValue = 1 << 3,
    kInRegister = 1 << 4,
    kNest = 1 << 5,
    kReturnsTwice = 1 << 6,
    kNoReturn = 1 << 7,
    kCold = 1 << 8,
    kNoAlias = 1 << 9,
    kByReference = 1 << 10,
  };

  u16 flags = 0;
  u8 rangeBits = 0;  ///< What `bitsOfRange` makes of its `range`.
  u32 alignment = 0;
  u32 stackAlignment = 0;
  TypeRef pointee = nullptr;  ///< Of `byval` or `byref`.
  TypeRef elementType = nullptr;
  const char* refused = nullptr;  ///< The name of one that we cannot honour.

  bool has(Flag flag) const { return (flags & flag) != 0; }
  bool empty() const { return !flags && !alignment && !stackAlignment && !elementType && !refused; }
  /// `value` is the attribute's number of bytes or of bits, and `type` its type, if it has one.
  void add(u32 attribute, u64 value, TypeRef type);
  void add(std::string_view key);
  /// Where both state something, this one's stands.
  void merge(const AttributeSet& other);
};

/// How many low bits hold every integer from `lower` up to, but not including, `upper`. Zero if it takes all `width`.
inline u8 bitsOfRange(u64 lower, u64 upper, u64 width) {
  if (width > 64 || zeroExtend(lower, width) >= zeroExtend(upper, width)) return 0;
  const u32 bits = floorLog2(zeroExtend(upper, width) - 1) + 1;
  return bits < width ? bits : 0;
}

/// The attributes of a function or a call.
struct AttributeList {
  struct Parameter {
    u32 index;
    AttributeSet attributes;
  };

  AttributeSet function, result;
  std::span<const Parameter> parameters;  ///< Only those whose sets are not empty, by rising index.

  const AttributeSet* parameter(u32 index) const {
    const auto found = std::ranges::lower_bound(parameters, index, {}, &Parameter::index);
    return found != parameters.end() && found->index == index ? &found->attributes : nullptr;
  }
};

/// Adds one of LLVM's own attributes to those that the Module lists for a function. Of their values only `alignstack`'s
/// and `uwtable`'s matter to a back end; those that guide the optimiser, as `memory`'s does, are left out.
void listAttribute(std::vector<Attributes::Entry>& entries, Arena& arena, u32 attribute, u64 value);

/// The value of `uwtable(sync)`.
inline constexpr u64 kSynchronousUnwindTable = 1;

}  // namespace cg::reading
