// A checked description. The writers read it; lists are deques so that terms can point into them.
#pragma once

#include <deque>
#include <map>
#include <memory>
#include <set>

#include "check/term.h"
#include "ir/operation.h"
#include "syntax/tree.h"

namespace cg::gen {

using Guard = std::optional<Term>;
using Registers = std::vector<u32>;  ///< Indices of Model::registers.

struct Feature {
  std::string name, spelling;
  u64 implies = 0;
  bool refused = false;
};

struct Processor {
  std::string name;
  u64 features = 0;
};

struct Triple {
  std::string pattern, processor;
  u64 features = 0;
};

struct Register {
  std::string name;
  u32 bank = 0, firstUnit = 0, unitCount = 0, bits = 0, encoding = 0;
  i64 dwarf = -1;
  std::string spelling;
  u64 needs = 0;
  bool perLane = false;
};

struct RegisterClass {
  std::string name;
  u32 index = 0;
  Registers registers;
  std::vector<Type> types;
  u32 encodingBits = 0;
  u32 allocatedAs = 0;  ///< Itself, or the class whose registers it only gives other names to.
  std::optional<u32> part, scalar, vector;
};

struct Reservation {
  Registers registers;
  Guard guard;
  bool onlyWithheld = false;
};

struct LegalType {
  Type type;
  const RegisterClass* registerClass = nullptr;
  Guard guard;
  bool perLane = false;
};

struct Modifier {
  std::string name, prefix, suffix;
  bool threadLocal = false, relative = false, ofExtension = false;
  i64 step = 1;
};

struct DataRelocation {
  i64 bytes = 0, modifier = 0;
  bool relative = false;
  i64 type = 0;
};

struct Parameter {
  enum class Direction : u8 { In, Out, InOut };

  std::string name;
  const OperandType* type = nullptr;
  Direction direction = Direction::In;
  bool early = false;
  u32 fixed = 0;         ///< The one register that it can be, if any.
  u32 def = 0, use = 0;  ///< Its place among the results, and among the uses.
  // As an encoding sees it
  std::optional<u32> form;  ///< It is the first field of this form of a compound operand.
  bool isNarrowed = false;  ///< It takes less than the instruction's own operand does.

  bool isResult() const { return direction != Direction::In; }
  bool isUse() const { return direction != Direction::Out; }
};

struct SyntaxPiece {
  static constexpr int kNothing = -1;
  static constexpr int kPredicate = -2;
  static constexpr int kOptional = -3;

  std::string text;
  int parameter = kNothing;
};

/// What `syntax` and `bits` call the predicate.
inline constexpr std::string_view kPredicateName = "cond";

/// Fields of an encoding, from the most significant. Each term is an integer.
struct BitField {
  Term value;
  u32 width = 0;
};
using Word = std::vector<BitField>;

u32 widthOf(const Word& word);

struct Form {
  Location where;
  std::vector<Parameter> fields;
  Expr meaning;
  std::vector<SyntaxPiece> syntax;
  Word bits;
  Guard guard;
  std::optional<Pattern> pattern;  ///< What selection folds into it.
  bool isPlain = false;            ///< Just a register.
  bool isBasePlusOffset = false;
  bool isNumber = false;  ///< Just an immediate.
  Term value;             ///< What it `means`.
  Word trailing;
};

struct OperandType {
  enum class Kind : u8 { Register, Immediate, Enumeration, Compound };

  std::string name;
  Kind kind = Kind::Immediate;
  u32 bits = 0;   ///< Of its encoding.
  u32 width = 1;  ///< In operands of the IR.
  const RegisterClass* registerClass = nullptr;
  std::vector<std::string> spellings;

  std::string notation = "Decimal";
  i64 minimum = 0, maximum = 0, multiple = 1;
  Guard condition;              ///< On `value`.
  std::optional<Term> decoded;  ///< The value that `code` stands for.
  std::optional<i64> bias;      ///< Set if it is relative.
  i64 originAlignment = 1;
  bool symbolic = false;
  i64 modifier = 0;                         ///< What a symbol gets when a form matches it.
  std::vector<DataRelocation> relocations;  ///< Their `bytes` are unused.
  i64 relocationOffset = 0;

  Type type;
  std::vector<Form> forms;

  /// The form that can hold any value, if there is one.
  const Form* fallback() const;
  bool mayTrail() const;
};

/// A generic operation, or one that the target adds.
struct Operation {
  std::string name;
  std::string identifier;  ///< The C++ expression for its opcode.
  std::string results, operands;
  Traits traits = 0;
  bool ofTarget = false;
  std::string intrinsic;  ///< Its name in LLVM IR, if it has one.
};

struct Instruction {
  std::string name;
  Location where;
  std::vector<Parameter> parameters;
  std::vector<SyntaxPiece> syntax;
  std::vector<Word> words;
  std::optional<Term> meaning;
  Traits traits = 0;
  i64 latency = 1;
  Registers clobbers;
  Guard guard;
  u32 defCount = 0, useCount = 0;
  i64 kinds = 0;
  bool allLanes = false;
  const Instruction* substitute = nullptr;

  // An instruction with several encodings is followed by an entry for each.
  u32 encodingCount = 0, encodingNumber = 0;
  /// On the encodings of the operands: what the instruction requires, or what one encoding can hold.
  Guard condition;

  bool hasBits() const { return !words.empty(); }
  bool holdsPredicate() const;
  u32 bytes() const;
};

/// What evaluating an expression involves.
struct Effects {
  bool needsFunction = false;  ///< It is not a function of its integer arguments alone.
  bool needsFeatures = false;
  bool buildsValues = false;
  Traits traits = 0;

  void add(const Effects& other);
};

struct Helper {
  std::string name;
  Location where;
  std::vector<std::pair<std::string, Sort>> parameters;
  Term body;
  Effects effects;
};

/// Rules that other rules call on a value, and that give an integer.
struct Matcher {
  std::string name;
  std::vector<Rule> rules;
};

struct Placement {
  Type type, passedAs;
  Registers registers;
  bool aligned = false, backfill = false, split = false;
  i64 longestRun = 0;
  bool zeroExtended = false;
};

struct Convention {
  struct Use {
    std::vector<i64> numbers;
    Guard guard;
  };

  std::string name;
  std::vector<Use> uses;
  std::vector<Placement> arguments, results;
  i64 stackSlotBytes = 0;
  u32 nest = 0, tailCallee = 0;
  Registers preserved;
  u64 refusesVectors = 0;
  bool packsStack = false;
};

struct Frame {
  u32 stackPointer = 0, framePointer = 0, returnAddress = 0;
  i64 alignment = 0, limit = 0;
  std::vector<std::pair<const RegisterClass*, bool>> saved;  ///< With whether pushes must be consecutive.
};

struct Constraint {
  std::string code;
  const OperandType* type = nullptr;
  Guard guard;
};

struct FeatureNote {
  std::string text;
  Guard guard;
};

struct CodeMode {
  u64 feature = 0;
  i64 alignment = 1;
  std::string mapping, directive, functionDirective;
  i64 addressBits = 0;
  u32 framePointer = 0;
  std::optional<u32> shortRegisters;
};

struct AddendField {
  i64 type = 0, offset = 0, bytes = 0, multiple = 1;
  bool relative = false;
};

struct ObjectFormat {
  i64 elfMachine = 0, elfFlags = 0;
  bool explicitAddends = false;
  std::string dataMapping, comment, preamble;
  i64 offsetRelocation = 0;
  bool hasStackNote = true;
  std::string addressSpaceSections;
  std::vector<AddendField> addendFields;
  std::string labelTables;
  i64 executeOnlyFlag = 0;
  char executeOnlyLetter = 0;
  i64 tableRelocation = 0, tableRelocationFor = 0;
};

struct Platform {
  struct Relocation {
    const OperandType* field = nullptr;
    i64 bytes = 0;
    u32 modifier = 0;
    bool relative = false, fromImage = false;
    std::string_view half;  ///< As the runtime names it.
    bool implied = false;
    i64 length = 0, type = 0;
    std::string directive;
  };

  u64 feature = 0;
  std::string_view format;  ///< As the runtime names it.
  i64 machine = 0;
  std::vector<std::pair<u64, i64>> subtypes;  ///< Features, and the number for them.
  std::string dataLayout, temporaryPrefix;
  i64 stackAlignment = 0;
  u32 framePointer = 0;
  i64 probeBytes = 0;
  Registers probeClobbers;
  bool replaysFrames = false, hasExtension = false;
  std::vector<Relocation> relocations;
};

struct OperandModifier {
  char letter = 0;
  i64 part = 0;
  const RegisterClass* view = nullptr;
  std::string syntax;
};

struct Assembler {
  u64 assumed = 0;
  std::string immediatePrefix, literalPrefix, memory, padding;
  std::vector<std::pair<std::string, i64>> predicateSynonyms;
  std::vector<OperandModifier> modifiers;
  std::vector<std::pair<std::string, std::string>> respellings;  ///< As written, and as meant.
};

struct Counter {
  std::string name;
  Guard guard;
  i64 index = 0, counted = 0, unordered = 0, most = 0;
};

struct Hazard {
  std::string name;
  Guard guard;
  i64 after = 0, before = 0;
  u32 bank = 0;
  bool overwrites = false;
  std::vector<const OperandType*> through;
  std::vector<std::pair<i64, i64>> limits;  ///< A count, and the kinds that count.
};

struct Input {
  const Operation* operation = nullptr;
  Type type;
  u32 passedIn = 0;
  std::vector<std::string> unless;
};

struct KernelInput {
  size_t input = 0;
  Guard guard;
  u32 at = 0;
  bool unasked = false;
  std::string unless;
};

struct Lanes {
  Term count, scalarBudget, vectorBudget, vectorGoal;
  i64 kernelConvention = 0, sharedSpace = 0, constantSpace = 0;
  size_t parameterInput = 0;
  Registers favouredMasks;
  u32 active = 0;
  i64 kernelAlignment = 1;
  u32 discarding = 0;
  std::vector<KernelInput> kernelInputs;
};

inline constexpr const char* kRuleSets[] = {"combine",  "legalize",       "select",       "expand",
                                            "peephole", "invert",         "relax",        "classify",
                                            "coalesce", "legalizeVector", "selectVector", "takesVector"};

struct Model {
  std::string name, dataLayout;
  std::string elementLoad, elementStore;
  bool writesDebugInfo = false;
  i64 pointerBits = 0;
  bool hasExtension = false, jumpTables = false, isVerified = false, hasLibrary = true;
  u64 requiredFeatures = 0, bigEndian = 0, executeOnly = 0, emulatesThreadLocals = 0;
  std::vector<std::string> ignoredFeatures;
  std::vector<Feature> features;
  std::vector<Processor> processors;
  std::vector<Triple> triples;
  std::vector<FeatureNote> refusals;
  std::vector<CodeMode> modes;

  u32 bankCount = 0, unitCount = 0;
  std::vector<Register> registers = {{}};  ///< Entry 0 is no register.
  std::vector<std::pair<std::string, u32>> registerAliases;
  std::deque<RegisterClass> classes;
  std::vector<Reservation> reservations;
  std::vector<LegalType> legalTypes;

  std::deque<OperandType> operandTypes;
  std::deque<Operation> operations;
  std::deque<Instruction> instructions;
  const OperandType* predicate = nullptr;
  i64 alwaysPredicate = 0;
  Guard predicatesBlocks;
  const Instruction* prefix = nullptr;

  std::deque<Helper> helpers;
  std::deque<Matcher> matchers;
  std::map<std::string, std::vector<Rule>> rules;
  std::set<std::string> librarySymbols, weakSymbols;

  std::optional<Lanes> lanes;
  std::vector<Input> inputs;
  u32 kindCount = 0, stateCount = 0;
  std::vector<Counter> counters;
  std::vector<Hazard> hazards;
  std::vector<std::pair<i64, Guard>> clauses;
  std::map<std::pair<std::string, std::string>, std::string> renamings;  ///< By feature and instruction.

  std::deque<Convention> conventions;
  Frame frame;
  std::vector<Constraint> constraints;
  ObjectFormat object;
  std::vector<Platform> platforms;
  Assembler assembler;
  std::vector<Modifier> modifiers = {{}};  ///< Entry 0 is no modifier.
  std::vector<DataRelocation> dataRelocations;
};

/// Checks a description and the prelude together. The model is whole only if nothing was reported.
std::unique_ptr<Model> loadDescription(const std::string& path, const std::string& preludePath,
                                       Diagnostics& diagnostics);

}  // namespace cg::gen
