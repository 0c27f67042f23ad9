#include "check/builtins.h"

#include "target/rule_arithmetic.h"

namespace cg::gen {
namespace {

using namespace arithmetic;

template <auto function>
i64 apply(const i64* arguments) {
  if constexpr (std::is_invocable_v<decltype(function), i64>) {
    return function(arguments[0]);
  } else if constexpr (std::is_invocable_v<decltype(function), i64, i64>) {
    return function(arguments[0], arguments[1]);
  } else {
    return function(arguments[0], arguments[1], arguments[2]);
  }
}

constexpr Builtin kBuiltins[] = {
    // Integers
    {"least", "i:ii", "least({}, {})", apply<least>},
    {"greatest", "i:ii", "greatest({}, {})", apply<greatest>},
    {"magnitude", "i:i", "magnitude({})", apply<magnitude>},
    {"is_pow2", "i:i", "isPowerOfTwo({})", apply<isPowerOfTwo>},
    {"highest_bit", "i:i", "highestBit({})", apply<highestBit>},
    {"trailing_zeros", "i:i", "trailingZeros({})", apply<trailingZeros>},
    {"ones", "i:i", "ones({})", apply<ones>},
    {"mask", "i:i", "mask({})", apply<mask>},
    {"unsigned", "i:ii", "asUnsigned({}, {})", apply<asUnsigned>},
    {"signed", "i:ii", "asSigned({}, {})", apply<asSigned>},
    {"compare", "i:iii", "compare({}, {}, {})", apply<compare>},
    {"reciprocal", "i:iii", "reciprocal({}, {}, {})", apply<reciprocal>},
    {"reciprocal_shift", "i:iii", "reciprocalShift({}, {}, {})", apply<reciprocalShift>},

    // Types
    {"bits", "i:t", "i64{{{}.totalBits()}}"},
    {"int", "t:i", "Type::integer({})"},
    {"is_float", "i:t", "{}.isFloat()"},
    {"is_legal", "i:t", "rw.subtarget().isLegal({})"},
    {"widened", "t:t", "rw.subtarget().widened({}.bits())"},
    {"word", "t:", "rw.subtarget().word"},
    {"pointer", "t:", "rw.pointer()"},
    {"type", "t:v", "rw.typeOf({})"},
    {"lane_type", "t:t", "{}.element()"},
    {"lane_count", "i:t", "i64{{{}.lanes()}}"},
    {"vector_type", "t:ti", "Type::vector({}, {})"},

    // Values
    {"known_zeros", "i:v", "rw.knownZeros({})"},
    {"sign_bits", "i:v", "rw.signBits({})"},
    {"one_use", "i:v", "rw.hasOneUse({})"},
    {"is_constant", "i:v", "(rw.kindOf({}) == Value::Kind::Number)"},
    {"constant_of", "i:v", "rw.bits({})"},
    {"steps_loop", "i:v", "rw.stepsLoop({})"},
    {"is_computed", "i:v", "rw.isComputed({})"},
    {"is_outside_loop", "i:v", "rw.isOutsideLoop({})"},
    {"temporary", "v:i", "rw.temporary({})"},

    // The instruction that a rule matched
    {"alignment", "i:", "rw.alignment()"},
    {"space", "i:", "rw.addressSpace()"},
    {"volatile", "i:", "rw.root().has(kVolatile)"},
    {"is_next_volatile", "i:", "rw.following(1).has(kVolatile)"},
    {"nsw", "i:", "rw.root().has(kNoSignedWrap)"},
    {"nuw", "i:", "rw.root().has(kNoUnsignedWrap)"},
    {"exact", "i:", "rw.root().has(kExact)"},
    {"disjoint", "i:", "rw.root().has(kDisjoint)"},
    {"taken", "s:", "Operand::successor(0)"},
    {"not_taken", "s:", "Operand::successor(1)"},
    {"is_unused", "i:", "rw.isUnused()"},
    {"follows_call", "i:", "rw.followsCall()"},
    {"leave_space", "n:", "rw.leaveAddressSpace()"},

    // Addresses and registers
    {"is_local", "i:a", "rw.isLocal({})"},
    {"is_named", "i:aq", "rw.isNamed({}, {})"},
    {"is_number", "i:a", "({}.base == Reference::Base::None)"},
    {"is_modified", "i:a", "({}.modifier != 0)"},
    {"tls_model", "i:a", "rw.tlsModel({})"},
    {"stand_in", "a:a", "rw.standIn({})"},
    {"offset", "i:a", "{}.addend"},
    {"literal", "a:ai", "rw.literal({}, {})"},
    {"encoding", "i:r", "rw.encoding({})"},
    {"register_numbered", "r:ii", "rw.registerNumbered({}, {})"},
    {"gap_to", "i:a", "rw.gapTo({})"},
    {"return_address_is_saved", "i:", "rw.isReturnAddressSaved()"},

    {"nothing", "n:", ""},
    {"will_call", "n:", "rw.noteCall()"},

    // The compilation
    {"pic", "i:", "rw.positionIndependent()"},
    {"optimizing", "i:", "rw.subtarget().optimize"},
    {"optsize", "i:", "rw.subtarget().optimizeSize"},
    {"has_attribute", "i:qq", "rw.hasAttribute({}, {})"},
    {"big_endian", "i:", "rw.function().module->bigEndian"},
    {"before_legalizing", "i:", "(rw.stage() == Rewriter::Stage::Combine)"},
};

constexpr Builtin kLaneBuiltins[] = {
    {"per_lane", "i:", "rw.mayBePerLane()"},
    {"scalar", "i:", "rw.mayBeScalar()"},
    {"is_per_lane", "i:v", "rw.isPerLane({})"},
    {"invariant", "i:", "rw.root().has(kInvariant)"},
    {"unclobbered", "i:", "rw.root().has(kUnclobbered)"},
    {"approximate", "i:", "rw.root().has(kApproximate)"},
    {"loose", "i:", "rw.root().has(kLoose)"},
    {"may_contract", "i:v", "rw.hasFlag({}, kContract)"},
    {"never_wraps", "i:v", "rw.hasFlag({}, kNoUnsignedWrap)"},
    {"enter_space", "n:i", "rw.enterAddressSpace({})"},
    {"assume_alignment", "n:i", "rw.assumeAlignment({})"},
    {"constant_part", "i:v", "rw.constantPart({})"},
    {"variable_part", "v:v", "rw.variablePart({})"},
    {"has_scalar_base", "i:v", "static_cast<bool>(rw.splitAddress({})[0])"},
    {"has_lane_offset", "i:v", "static_cast<bool>(rw.splitAddress({})[1])"},
    {"scalar_base", "v:v", "rw.splitAddress({})[0]"},
    {"lane_offset", "v:v", "rw.offsetOrZero({})"},
    {"is_scope", "i:iq", "rw.isScope({}, {})"},
    {"is_kernel", "i:", "rw.function().lanes.isKernel"},
    {"makes_calls", "i:", "rw.function().frame.makesCalls"},
    {"vector_pressure", "i:", "i64{{rw.function().lanes.vectorPressure}}"},
    {"parameter_bytes", "i:", "i64{{rw.function().lanes.parameterBytes}}"},
    {"attribute", "i:qii", "rw.attributeNumber({}, {}, {})"},
    {"input_register", "r:q", "rw.inputRegister({})"},
    {"receives", "i:q", "(rw.inputRegister({}).reg != kNoReg)"},
    {"part", "r:ri", "rw.partOf({}, {})"},
    {"joined", "r:ri", "rw.tupleFrom({}, {})"},
};

}  // namespace

std::span<const Builtin> laneBuiltins() { return kLaneBuiltins; }
std::span<const Builtin> builtins() { return kBuiltins; }

const Builtin* findBuiltin(std::span<const Builtin> among, std::string_view name) {
  const auto found = std::ranges::find(among, name, &Builtin::name);
  return found == among.end() ? nullptr : &*found;
}

}  // namespace cg::gen
