// A target, as the runtime sees it: the constant tables and the functions that codegen-gen writes from a description.
#pragma once

#include <array>
#include <memory>
#include <ranges>
#include <span>
#include <string_view>

#include "ir/function.h"

namespace cg {

class FormatExtension;
struct Platform;
class Rewriter;

/// A bit per entry of Target::features.
using FeatureSet = u64;
using FeatureTest = bool (*)(FeatureSet);
/// A bit for each kind of instruction that the description names.
using KindSet = u32;

// Registers

/// A set of register units. A unit is the smallest piece of a bank that a register can cover.
class UnitSet {
 public:
  static constexpr u32 kCapacity = 512;
  std::array<u64, kCapacity / 64> words{};

  constexpr bool has(u32 unit) const { return (words[unit / 64] >> (unit % 64)) & 1; }
  constexpr void add(u32 unit) { words[unit / 64] |= u64{1} << (unit % 64); }
  constexpr void remove(u32 unit) { words[unit / 64] &= ~(u64{1} << (unit % 64)); }
  constexpr UnitSet& operator|=(const UnitSet& other) {
    for (size_t i = 0; i < words.size(); ++i) words[i] |= other.words[i];
    return *this;
  }
  constexpr UnitSet& operator&=(const UnitSet& other) {
    for (size_t i = 0; i < words.size(); ++i) words[i] &= other.words[i];
    return *this;
  }
  /// The first unit from `start` on that it lacks; `kCapacity` or more if there is none.
  constexpr u32 firstMissing(u32 start) const {
    for (; start < kCapacity; start = (start | 63) + 1) {
      if (const u64 missing = ~words[start / 64] >> (start % 64)) return start + std::countr_zero(missing);
    }
    return start;
  }
  constexpr UnitSet operator~() const {
    UnitSet complement;
    for (size_t i = 0; i < words.size(); ++i) complement.words[i] = ~words[i];
    return complement;
  }
  constexpr bool operator==(const UnitSet&) const = default;
};

struct RegisterInfo {
  std::string_view name;
  u16 firstUnit;
  u8 unitCount;
  u8 bank;
  u16 encoding;
  i16 dwarf;         ///< Negative if it has no number.
  ClassId home;      ///< The first class that lists it, which says how to copy and save it.
  u64 classes;       ///< A bit for each class that it belongs to.
  FeatureSet needs;  ///< It exists only with these.

  u32 endUnit() const { return firstUnit + unitCount; }
  bool isIn(ClassId id) const { return (classes >> id) & 1; }
  bool overlaps(const RegisterInfo& other) const { return firstUnit < other.endUnit() && other.firstUnit < endUnit(); }
};

struct RegisterAlias {
  std::string_view name;
  Reg reg;
};

struct RegisterClass {
  std::string_view name;
  std::span<const Reg> registers;  ///< In the order that the allocator tries them.
  std::span<const Type> types;
  u8 bank;
  u16 bytes;
  u64 subclasses;       ///< A bit for each class whose registers are all in this one.
  ClassId allocatedAs;  ///< Itself, or the class whose registers it only gives other names to.
  ClassId part;         ///< For tuples, the class of the values that fill one. The allocator sees only those.
  /// What it has of registers that hold one value for the wave, and of those that hold one for each lane.
  ClassId scalar, vector;
};

struct ReservedRegisters {
  FeatureTest applies;
  std::span<const Reg> registers;
  bool onlyWithheld;  ///< They are not allocated, but rules and assembly may change them, and then they are saved.
};

struct LegalType {
  Type type;
  ClassId registerClass;
  FeatureTest applies;
  bool perLane;
};

// Operands and instructions

struct OperandType;

/// A named operand of an instruction, or a field of one form of a compound operand.
struct Parameter {
  const OperandType* type;
  u8 index;  ///< Among the results or the uses. For a field, counted from the compound operand's first use.
  bool isResult;
  bool early = false;
  i8 tiedUse = -1;
  Reg fixed = kNoReg;
  u8 form = 0;  ///< Where an encoding takes one form of a compound operand, the first field says which.
};

/// Literal text, then perhaps a parameter.
struct SyntaxPiece {
  static constexpr i8 kNothing = -1;
  static constexpr i8 kPredicate = -2;
  static constexpr i8 kOptional = -3;  ///< No parameter follows, and assembly may leave the text out.

  std::string_view text;
  i8 parameter;
};

/// Some bits of an encoding, for the decoder.
struct BitPiece {
  static constexpr i8 kConstant = -1;
  static constexpr i8 kPredicate = -2;

  u8 wordOffset, wordBytes;  ///< Unused in the bits of a form, which are one number.
  u8 position, width;
  i8 parameter;
  u8 from;  ///< The lowest bit of the parameter's encoding that it holds.
  u64 constant;
};

struct Form {
  std::span<const Parameter> fields;
  std::span<const SyntaxPiece> syntax;
  /// Field 0 is a base register and field 1 an offset, so a reference to a stack slot may stand in for the base.
  bool isBasePlusOffset;
  bool isPlain;  ///< It means its one field.
  std::span<const BitPiece> bits;
  /// A word that follows the instruction. All the operands of an instruction share one.
  u8 trailingBytes;
  std::span<const BitPiece> trailing;
  bool hasBits;  ///< Otherwise only an encoding that names this form holds it.
};

/// The ELF relocation for a reference with the given modifier.
struct RelocationChoice {
  u8 modifier;
  u32 type;
  bool relative;  ///< It is for a reference with an anchor.
};

struct OperandType {
  enum class Kind : u8 { Register, Immediate, Enumeration, Compound };
  enum class Notation : u8 {
    Decimal,
    Unsigned32,    ///< Held sign-extended, written as an unsigned number.
    Float32,       ///< The encoding of a float, written as a decimal fraction.
    Float64,       ///< Likewise for a double.
    Term,          ///< With its sign apart, to follow a register: "+ 8", "- 8".
    Steps,         ///< A number counts in units of `multiple`, and has a sign: "+2".
    RegisterList,  ///< A mask of encodings in `registerClass`, written "r4, r5, lr".
  };

  std::string_view name;
  Kind kind;
  u8 width = 1;  ///< How many operands of an `Instr` it takes. A form with fewer fields leaves the rest empty.
  ClassId registerClass = kNoClass;
  std::span<const Form> forms;
  std::span<const std::string_view> spellings;  ///< Of an enumeration, by value.

  // Immediates
  Notation notation = Notation::Decimal;
  i64 minimum = 0, maximum = 0;
  u32 multiple = 1;
  bool (*accepts)(i64) = nullptr;  ///< A further condition, if any.
  /// For a relative immediate, the value is the target's address less (the instruction's address + `bias`).
  bool relative = false;
  i32 bias = 0;
  u8 originAlignment = 1;  ///< That sum is first rounded down to a multiple of this.
  std::span<const RelocationChoice> relocations;
  u8 relocationOffset = 0;       ///< From the start of the instruction.
  u8 bits = 0;                   ///< Of its encoding.
  i64 (*decode)(i64) = nullptr;  ///< For a coded immediate, the value that a code stands for.

  /// What a relative immediate counts from, in the instruction at an address.
  i64 originAt(i64 address) const { return (address + bias) & -i64{originAlignment}; }
  bool relocates(u8 modifier) const {
    return std::ranges::contains(relocations, modifier, &RelocationChoice::modifier);
  }
  bool fits(i64 value) const {
    return minimum <= value && value <= maximum && (value & (multiple - 1)) == 0 && (!accepts || accepts(value));
  }
};

/// A machine instruction, a pseudo-instruction, or an operation that the target adds to the generic ones.
struct InstrInfo {
  std::string_view name;
  Traits traits;
  u8 bytes;  ///< Of its encoding.
  u8 latency;
  u8 defCount, useCount;  ///< Calls and returns have more, for the registers that the convention assigns.
  std::span<const Parameter> parameters;
  std::span<const SyntaxPiece> syntax;
  FeatureTest available;
  const UnitSet* clobbers;  ///< Null if it changes only its results.
  KindSet kinds;
  /// An instruction with several encodings has no syntax or bits itself. So many entries follow it, one for each.
  u8 encodingCount;
  u8 encodingNumber;  ///< For one of those entries, how far it is after the instruction.
  bool mayTrail;      ///< Some form of an operand has a trailing word.
  bool allLanes;      ///< It writes the lanes that are not active too.
  std::span<const BitPiece> bits;
  bool holdsPredicate;  ///< In its own bits. Otherwise it takes one from a prefix.
  /// Does the same and changes state too, so it can take this one's place where no state is live.
  Op substitute = Op::None;
};

/// A target's intrinsic, whose arguments are all values. An overloaded name may go on after a dot.
struct Intrinsic {
  std::string_view name;
  Op op;
};

/// A way to refer to a symbol, such as through the global offset table. Entry 0 is the plain way.
struct Modifier {
  std::string_view name;
  std::string_view prefix, suffix;  ///< Around the symbol, in assembly.
  bool threadLocal;
  /// The relocation itself subtracts the place. Such a reference has an anchor, and assembly adds `.` back.
  bool relative;
  /// There is no relocation, and no symbol in the output. The target's FormatExtension gives the number.
  bool ofExtension;
  /// Above 1, it marks the entries of a jump table that count forwards only, in steps of so many bytes.
  u8 step;
};

/// The ELF relocation for a reference in data. It is relative if the reference has an anchor in the same section.
struct DataRelocation {
  u8 bytes;
  u8 modifier;
  bool relative;
  u32 type;
};

/// Where an instruction with a relocation of this type holds its addend.
struct AddendField {
  u32 type;
  u8 offset, bytes;
  u8 multiple;    ///< It counts in units of so many bytes.
  bool relative;  ///< The relocation subtracts the place.
};

// Calls and frames

/// Where arguments or results of one type go.
struct Placement {
  Type type;
  Type passedAs;  ///< If set, the value is bitcast to this type and placed as that is.
  std::span<const Reg> registers;
  bool aligned;   ///< A value aligned to two registers starts at an even one.
  bool backfill;  ///< A register that was skipped can still be taken.
  bool split;     ///< A value may start in registers and go on in the stack.
  u8 longestRun;  ///< Up to this many members of an aggregate are placed together, or not at all. Zero for any number.
  bool zeroExtended;  ///< To `passedAs`, by the sender. The receiver does not rely on it.
};

struct Convention {
  std::string_view name;
  std::span<const u32> numbers;  ///< LLVM's conventions that it implements. The first that applies is used.
  bool (*applies)(FeatureSet, bool variadic);
  std::span<const Placement> arguments, results;
  u8 stackSlotBytes;  ///< Zero if nothing can be passed on the stack.
  Reg nest;
  Reg tailCallee;  ///< Holds the address in an indirect tail call.
  UnitSet preserved;
  /// Arguments on the stack are aligned only to a slot, and a copy of a structure is wholly there.
  bool packsStack;
  FeatureSet refusesVectors;  ///< With any of these, others expect vectors in registers that the description lacks.
};

struct FrameInfo {
  Reg stackPointer, framePointer, returnAddress;
  u32 alignment;
  u32 limit;  ///< On the size of a frame, or zero.
  /// The classes whose preserved registers the prologue saves, in the order of their pushes.
  struct SavedClass {
    ClassId registerClass;
    bool consecutive;  ///< One push takes only a run of neighbouring registers.
  };
  std::span<const SavedClass> saved;
};

/// A letter of an inline assembly constraint, for values of one type or for constants.
struct AsmConstraint {
  std::string_view code;
  ClassId registerClass;
  const OperandType* immediate;
  FeatureTest applies;
};

// Assembly

/// Another way to write a statement. Both sides have holes: `{name}`, `{name...}` and `{cond}`.
struct Respelling {
  std::string_view written, meant;
};

struct PredicateSynonym {
  std::string_view spelling;
  u8 value;
};

/// What a letter does to an operand of inline assembly, as in `${0:H}`.
struct OperandModifier {
  char letter;
  u8 part;                  ///< Which register, of a value that takes several.
  ClassId view;             ///< The class whose name for the register is written, if any.
  std::string_view syntax;  ///< Has `{}` for the bare register or number.
};

struct AssemblerInfo {
  FeatureSet assumed;                ///< Assembly may use these whatever the processor.
  std::string_view immediatePrefix;  ///< It may be left out.
  std::string_view literalPrefix;    ///< Asks for the address of a word in a literal pool.
  std::string_view memory;           ///< An operand in memory, with `{}` for the register that holds its address.
  std::string_view padding;          ///< The instruction that fills a gap in code.
  std::span<const PredicateSynonym> predicateSynonyms;
  std::span<const OperandModifier> modifiers;
  std::span<const Respelling> respellings;
};

// What hardware leaves to the code

/// Counts the accesses that are in flight. A result is there only once a `wait` has let few enough remain.
struct Counter {
  std::string_view name;
  FeatureTest applies;
  u8 index;  ///< Which operand of `wait` is for it.
  KindSet counted;
  KindSet unordered;  ///< While one of these is in flight, only a wait for all tells anything.
  u8 most;
};

/// An instruction of a kind `before` must not read a register that one of a kind `after` has just written.
struct Hazard {
  /// It is over once so many instructions of these kinds have gone by.
  struct Limit {
    u8 count;
    KindSet kinds;
  };

  std::string_view name;
  FeatureTest applies;
  KindSet after, before;
  u8 bank;
  bool overwrites;                              ///< It is the first that reads, and the second that writes.
  std::span<const OperandType* const> through;  ///< If there are any, only these operands count as reading.
  std::span<const Limit> limits;
};

/// A run of instructions of these kinds may be executed again from its start.
struct ReplayedClause {
  FeatureTest applies;
  KindSet kinds;
};

// Lanes

/// A value that a function gets besides its parameters. An operation with no operands stands for it.
struct Input {
  std::string_view name;
  Op op;
  Type type;
  Reg passedIn;  ///< By a call, if it is.
  /// A callee that has all of these attributes does not need it. With none, it is the call itself that gives it.
  std::span<const std::string_view> unless;
};

/// An input that the hardware can give a kernel. Those that are used fill the registers in the order of the list.
struct KernelInput {
  u8 input;
  FeatureTest applies;
  Reg at;                   ///< If set, it goes here, and the filling goes on from here.
  bool unasked;             ///< It is given even if no operation uses it,
  std::string_view unless;  ///< unless the kernel has this attribute.
};

/// Works out a number for the function that is being rewritten.
using Query = i64 (*)(Rewriter&);

struct LaneInfo {
  u32 (*count)(FeatureSet);
  u32 kernelConvention;
  u8 sharedSpace, constantSpace;
  u8 parameterInput;  ///< The address of a kernel's parameters.
  /// How many registers a function may use, and how many vector registers are worth using to hide latency.
  Query scalarBudget, vectorBudget, vectorGoal;
  std::span<const Reg> favouredMasks;  ///< Instructions are shorter with a mask in one of these.
  Reg active;                          ///< The execution mask.
  u32 kernelAlignment;
  Reg discarding;  ///< Reads as zero, whatever is written to it.
  std::span<const Input> inputs;
  std::span<const KernelInput> kernelInputs;
};

// The whole

struct Feature {
  std::string_view name;  ///< As LLVM spells it.
  FeatureSet implies;     ///< Transitively, and itself.
  bool refused;           ///< It changes the code in a way that the description does not cover.
};

struct Processor {
  std::string_view name;
  FeatureSet features;
};

/// Every pattern that matches a triple adds its features. One of those that match must name a processor.
struct Triple {
  std::string_view pattern;  ///< A shell pattern.
  std::string_view processor;
  FeatureSet features;
};

/// What is said of the functions that have certain features.
struct FeatureNote {
  std::string_view text;
  FeatureTest applies;
};

/// One of the instruction sets that a processor can switch between. Each function is in one.
struct CodeMode {
  FeatureSet feature;                  ///< None for the first mode.
  u32 alignment;                       ///< Of every instruction.
  std::string_view mapping;            ///< The name of the symbols that mark where such code starts, or empty.
  std::string_view directive;          ///< Switches assembly to it.
  std::string_view functionDirective;  ///< Likewise, and makes the next label a function.
  u8 addressBits;                      ///< Set in the address of a function.
  Reg framePointer;
  ClassId shortRegisters;  ///< If set, instructions are shorter with these than with the rest of their bank.
};

struct ObjectInfo {
  u16 elfMachine;
  u32 elfFlags;
  bool explicitAddends;          ///< RELA, not REL.
  u32 codeAlignment;             ///< The least of any mode.
  std::string_view dataMapping;  ///< The name of the symbols that mark data within code, or empty.
  std::string_view comment;      ///< What starts a comment in assembly.
  std::string_view preamble;     ///< The first lines of an assembly file.
  std::span<const Modifier> modifiers;
  std::span<const DataRelocation> dataRelocations;
  /// If there are any, relocations name a local symbol by its section and offset, as its loader expects.
  std::span<const AddendField> addendFields;
  /// If not zero, the relocation for four bytes of data that refer to code or to writable data.
  u32 offsetRelocation;
  bool hasStackNote;  ///< An empty section says that the stack need not be executable.
  /// If set, a variable of address space N that names no section goes in the one that is called this and N.
  std::string_view addressSpaceSections;
  /// If set, the address of a block can only be loaded from a table in this section, which holds offsets in the code's
  /// section. An absolute reference to a label is to such a table, of one entry.
  std::string_view labelTables;
  /// What marks a section of code that holds no data: its ELF flag, and its letter in assembly.
  u32 executeOnlyFlag;
  char executeOnlyLetter;
  /// If not zero, the relocation that takes the place of the second when its symbol is the global offset table.
  u32 tableRelocation, tableRelocationFor;
};

/// Tries the rules of one set on an instruction, and returns whether one fired.
using RuleSet = bool (*)(Rewriter&, Instr&);

struct Target {
  static constexpr u32 kVersion = 1;

  u32 version;
  std::string_view name;
  u32 pointerBits;
  std::string_view dataLayout;  ///< For a module that states none.
  std::span<const Triple> triples;
  std::span<const Feature> features;
  std::span<const std::string_view> ignoredFeatures;  ///< Shell patterns for those that make no difference here.
  std::span<const Processor> processors;
  bool jumpTables;
  FeatureSet executeOnly;           ///< The feature with which code may not hold data, if any.
  FeatureSet emulatesThreadLocals;  ///< The feature with which the library keeps them, if any.
  /// A verifier must accept the code. It follows what comparisons say about each register, and refuses arithmetic
  /// that hides a pointer and reads of what was never written.
  bool isVerified;
  bool hasLibrary;
  bool hasLanes;
  bool choosesEncodings;  ///< Some instruction has several.
  bool writesDebugInfo;   ///< Its FormatExtension has a DebugWriter.
  FeatureSet requiredFeatures;
  FeatureSet bigEndian;                   ///< The feature that makes it so, if any.
  std::span<const FeatureNote> refusals;  ///< Each says what is not supported.
  std::span<const CodeMode> modes;

  std::span<const RegisterInfo> registers;  ///< Entry 0 is `kNoReg`.
  std::span<const RegisterAlias> registerAliases;
  u32 unitCount;
  std::span<const RegisterClass> classes;
  std::span<const ReservedRegisters> reserved;
  std::span<const LegalType> legalTypes;

  std::span<const InstrInfo> instrs;  ///< From Op::FirstOfTarget on.
  std::span<const Traits> traitsByOp;
  const OperandType* predicate;    ///< The enumeration of conditions, or null.
  FeatureTest predicatesBlocks;    ///< Whether other instructions than branches can be predicated.
  FeatureTest hasShortReferences;  ///< Whether an instruction can refer to a label with encodings of several lengths.
  Op prefix;                       ///< The instruction that predicates those after it, if any. See target/prefix.h.
  u8 alwaysPredicate;              ///< What Instr::kAlways is encoded and spelt as.
  std::span<const Intrinsic> intrinsics;
  /// Its intrinsics, if any, that stand for a getelementptr and the one access that uses it.
  std::string_view elementLoad, elementStore;
  std::span<const std::string_view> librarySymbols;  ///< The names that rules refer to.
  std::span<const std::string_view> weakSymbols;     ///< Those among them that may be missing.

  std::span<const Convention> conventions;
  FrameInfo frame;
  std::span<const AsmConstraint> constraints;
  ObjectInfo object;
  std::span<const Platform> platforms;
  const Platform* platform;  ///< Null for ELF. Only a Machine's own copy of the target has one.
  AssemblerInfo assembler;

  LaneInfo lanes;
  std::span<const Counter> counters;
  std::span<const Hazard> hazards;
  std::span<const ReplayedClause> clauses;

  RuleSet combine, legalize, select, expand, peephole, invert, relax, classify, coalesce;
  /// For operations on vectors that have registers. The last only says whether `selectVector` has a rule.
  RuleSet legalizeVector, selectVector, takesVector;
  /// Builds the generic operations that an instruction means. Its operands are registers and numbers.
  void (*lift)(Rewriter&, const Instr&);
  /// A bit for each encoding that can hold the operands, counted from 1. Bit 0 is set if they are also what the
  /// instruction `requires`.
  u32 (*encodingsFor)(const Function&, const Instr&, FeatureSet);
  /// Writes `bytesOf(instr)` bytes. `resolved` is the number for the operand that is a reference, if any.
  void (*encode)(const Function&, const Instr&, i64 resolved, u8* bytes);
  /// Makes the writer of the sections that only this target has. Null if there are none.
  std::unique_ptr<FormatExtension> (*makeExtension)();

  const InstrInfo& info(Op op) const { return instrs[static_cast<u16>(op) - static_cast<u16>(Op::FirstOfTarget)]; }
  Traits traits(Op op) const { return traitsByOp[static_cast<u16>(op)]; }
  std::string_view nameOf(Op op) const { return isGeneric(op) ? genericInfo(op).name : info(op).name; }

  const CodeMode& modeOf(FeatureSet given) const {
    return *std::ranges::find_if(modes.rbegin(), modes.rend(),
                                 [&](const CodeMode& mode) { return (mode.feature & ~given) == 0; });
  }
  FeatureSet inMode(FeatureSet given, const CodeMode& mode) const {
    for (const CodeMode& other : modes) given &= ~other.feature;
    return given | mode.feature;
  }

  /// The instruction that an opcode is an encoding of, or else itself.
  Op unencoded(Op op) const {
    return isGeneric(op) ? op : static_cast<Op>(static_cast<u16>(op) - info(op).encodingNumber);
  }
  /// An entry for each encoding of an instruction that has several; otherwise its own.
  std::span<const InstrInfo> encodingsOf(Op op) const {
    const InstrInfo& whole = info(op);
    return whole.encodingCount == 0 ? std::span(&whole, 1) : std::span(&whole + 1, whole.encodingCount);
  }
  Op opOf(const InstrInfo& entry) const { return targetOp(&entry - instrs.data()); }
  u32 bytesOf(const Instr& instr) const {
    const InstrInfo& facts = info(instr.op);
    return facts.bytes + (facts.mayTrail ? trailingBytesOf(instr) : 0);
  }
  u32 trailingBytesOf(const Instr& instr) const;
  bool isPerLane(Reg reg) const { return registers[reg].home != kNoClass && isPerLane(classes[registers[reg].home]); }
  static bool isPerLane(const RegisterClass& holder) { return holder.scalar == kNoClass; }

  /// The register, immediate or enumeration type of one use of a machine instruction; null for an empty field.
  const OperandType* typeOfUse(const Instr& instr, u32 index) const;
  bool isOfExtension(const Reference& reference) const {
    return reference.modifier != 0 && object.modifiers[reference.modifier].ofExtension;
  }
  /// By name or alias; `kNoReg` if there is none.
  Reg findRegister(std::string_view registerName, FeatureSet features = ~FeatureSet{0}) const;
  /// The register of a class that starts at a unit; `kNoReg` if there is none.
  Reg registerAt(ClassId id, u32 unit) const;
  /// `Op::None` if there is none.
  Op findIntrinsic(std::string_view intrinsicName) const;
  /// The register of a class with the given encoding; `kNoReg` if there is none.
  Reg registerWithEncoding(ClassId id, u32 encoding) const;
  auto unitsOf(Reg reg) const { return std::views::iota(u32{registers[reg].firstUnit}, registers[reg].endUnit()); }
  void addUnits(UnitSet& set, Reg reg) const {
    for (const u32 unit : unitsOf(reg)) set.add(unit);
  }
  bool anyUnitIn(const UnitSet& set, Reg reg) const {
    return std::ranges::any_of(unitsOf(reg), [&](u32 unit) { return set.has(unit); });
  }
};

/// Whether an encoding's own type for an operand can hold a reference. The distance to a label is seen to later.
bool canRefer(const Function& function, const OperandType& type, Operand operand);

}  // namespace cg
