// Checks LLVM's instructions one at a time, and lowers them into a Function. Both readers feed it.
//
// A reader numbers values and blocks as it likes, parameters first. Constants and forward references become values
// only here, as each instruction uses them, so the Function does not depend on the reader's numbers or its order of
// decoding. The methods are in one file per topic, named in the headings below.
#pragma once

#include <unordered_map>

#include "ir/verifier.h"
#include "read/lower/module_builder.h"

namespace cg::reading {

/// A value as LLVM sees it.
struct SourceValue {
  enum class Kind : u8 {
    None,    ///< What an instruction with no result gives.
    Single,  ///< `number` is a ValueId.
    Parts,   ///< An aggregate.
    Constant,
    Forward,   ///< `number` is the reader's, and has no definition yet.
    Metadata,  ///< `number` is a MetadataId.
  };

  TypeRef type = nullptr;
  union {
    const ValueId* parts = nullptr;
    const Constant* constant;
  };
  u32 number = 0;
  Kind kind = Kind::None;

  static SourceValue of(const Constant& value) {
    return {.type = value.type, .constant = &value, .kind = Kind::Constant};
  }
  static SourceValue of(TypeRef type, ValueId value) {
    return {.type = type, .number = value.index, .kind = Kind::Single};
  }
  static SourceValue of(TypeRef type, MetadataId node) {
    return {.type = type, .number = node.index, .kind = Kind::Metadata};
  }

  explicit operator bool() const { return kind != Kind::None; }
  bool isConstant(Constant::Kind wanted) const { return kind == Kind::Constant && constant->kind == wanted; }
};

struct MemoryOptions {
  u32 alignment = 0;  ///< Zero for that of the type.
  bool isVolatile = false;
  bool atomic = false;
  Ordering ordering = Ordering::Relaxed;
  u32 scope = kSystem;
};

struct CallSite {
  TypeRef type = nullptr;  ///< Of the function.
  SourceValue callee;
  std::span<const SourceValue> arguments;
  const AttributeList* attributes = nullptr;
  u32 convention = 0;
  Signature::Tail tail = Signature::Tail::No;
  std::string_view bundle;  ///< The tag of an operand bundle, if it has any.
};

/// A debug record as a reader finds it. A local operand is of kind Forward, and one that is not known is None.
struct DebugRecord {
  enum class Kind : u8 { Value, Declaration, Assignment };

  Kind kind = Kind::Value;
  MetadataId variable, location, expression;
  SourceValue operand;
  // Of an assignment
  MetadataId identity, addressExpression;
  SourceValue address;
};

class FunctionBuilder {
 public:
  FunctionBuilder(const ModuleBuilder& owner, MetadataDecoder& metadata)
      : owner_(owner), metadata_(metadata), types_(owner.layout, &owner.types), wantsHints_(owner.target.hasLanes) {}

  TypeTable& types() { return types_; }

  // Values: function_builder.cpp
  /// Defines the parameters. The numbers of blocks must stay below `blockLimit`.
  void begin(Function& function, u32 blockLimit);
  void finish();
  void define(u32 number, const SourceValue& value) {
    if (number == locals_.size()) return locals_.push_back(value);
    if (number > locals_.size()) locals_.resize(number + 1);
    locals_[number] = value;
  }
  bool isDefined(u32 number) const { return number < locals_.size() && locals_[number]; }
  /// It must be defined.
  const SourceValue& local(u32 number) const { return locals_[number]; }
  SourceValue local(u32 number, TypeRef type) const {
    if (!isDefined(number)) return {.type = type, .number = number, .kind = SourceValue::Kind::Forward};
    requireType(locals_[number].type, type);
    return locals_[number];
  }

  // Blocks and terminators: control.cpp
  void startBlock(u32 number);
  /// False after a terminator.
  bool inBlock() const { return block_ != nullptr; }
  bool isStarted(u32 number) const { return number < blocks_.size() && blocks_[number].started; }
  /// Adds an operand to the next phi.
  void addIncoming(const SourceValue& value, u32 from) { incoming_.push_back({value, from}); }
  SourceValue phi(TypeRef type);
  void jump(u32 target);
  void branch(const SourceValue& condition, u32 ifTrue, u32 ifFalse);
  /// The first target is the default, and the rest go with the cases.
  void switchOn(const SourceValue& value, std::span<const SourceValue> cases, std::span<const u32> targets);
  void indirectJump(const SourceValue& address, std::span<const u32> targets);
  /// The value is None in a function that returns void.
  void ret(const SourceValue& value);
  void unreachable();
  /// Applies `!prof` metadata to the terminator of a block that has ended.
  void weigh(u32 number, MetadataId profile);

  // Arithmetic, vectors and aggregates: arithmetic.cpp. Flags that an operation does not have are dropped.
  SourceValue binary(Op op, const SourceValue& left, const SourceValue& right, u8 flags);
  SourceValue negate(const SourceValue& value);
  SourceValue compare(IntPredicate predicate, const SourceValue& left, const SourceValue& right);
  SourceValue compare(FloatPredicate predicate, const SourceValue& left, const SourceValue& right);
  SourceValue cast(Cast kind, const SourceValue& value, TypeRef to, u8 flags);
  SourceValue select(const SourceValue& condition, const SourceValue& ifTrue, const SourceValue& ifFalse);
  SourceValue freeze(const SourceValue& value);
  SourceValue extractLane(const SourceValue& vector, const SourceValue& index);
  SourceValue insertLane(const SourceValue& vector, const SourceValue& lane, const SourceValue& index);
  SourceValue shuffle(const SourceValue& first, const SourceValue& second, const SourceValue& mask);
  SourceValue extractMember(const SourceValue& aggregate, std::span<const u64> path);
  SourceValue insertMember(const SourceValue& aggregate, const SourceValue& member, std::span<const u64> path);

  // Memory: memory.cpp
  /// `count` is None for one element, and `alignment` zero for the preferred one.
  SourceValue allocate(TypeRef type, const SourceValue& count, u32 alignment, u64 addressSpace);
  /// Of the flags, kNoSignedWrap stands for `nusw` or `inbounds`.
  SourceValue elementAddress(TypeRef indexed, const SourceValue& base, std::span<const SourceValue> indices, u8 flags);
  SourceValue load(TypeRef type, const SourceValue& address, const MemoryOptions& options);
  void store(const SourceValue& value, const SourceValue& address, const MemoryOptions& options);
  SourceValue atomicUpdate(AtomicKind kind, const SourceValue& address, const SourceValue& value,
                           const MemoryOptions& options);
  SourceValue compareExchange(const SourceValue& address, const SourceValue& expected, const SourceValue& replacement,
                              MemoryOptions options, Ordering onFailure);
  void fence(const MemoryOptions& options);
  SourceValue nextVariadic(const SourceValue& list, TypeRef type);

  // Calls: calls.cpp
  SourceValue call(const CallSite& site);
  SourceValue invoke(const CallSite& site, u32 normal, u32 unwind);
  /// The first target is where control falls through.
  SourceValue callBranch(const CallSite& site, std::span<const u32> targets);

  // Exceptions: exceptions.cpp
  /// Each clause is a pointer to catch, or an array of those that may pass.
  SourceValue landingPad(TypeRef type, bool isCleanup, std::span<const SourceValue> clauses);
  void resume(const SourceValue& exception);

  /// Every instruction of LLVM's lies between these two. `fastMath` holds kContract and kApproximate.
  void startInstruction() {
    unlocated_ = {block_, block_->last};
    firstOwnValue_ = function_->values.size();
  }
  void endInstruction(const SourceValue& result, u8 fastMath) {
    ++instructionCount_;
    if (wantsHints()) noteResult(result, fastMath);
  }
  u32 instructionCount() const { return instructionCount_; }

  // Hints, which only a target with lanes gets: hints.cpp
  bool wantsHints() const { return wantsHints_; }
  /// Instructions count from zero, and this one must have ended.
  void attachToInstruction(u32 instruction, std::string_view kind, MetadataId node);
  void attachToFunction(std::string_view kind, MetadataId node);

  // Debug information: debug.cpp
  /// Takes the records that come before an instruction, and then its location, which may be empty.
  void addRecord(const DebugRecord& record);
  /// Applies to all that has been built since `startInstruction`.
  void locate(const SourceLocation& location);
  /// Whether any record so far needs the `!DIAssignID` attachments.
  bool wantsAssignments() const { return wantsAssignments_; }
  void addAssignment(u32 instruction, MetadataId identity) { assignments_.emplace_back(identity.index, instruction); }

 private:
  struct NamedBlock {
    Block* block = nullptr;
    bool started = false;
    u32 firstTarget = 0, targetCount = 0;  ///< Its terminator's run of `targets_`.
    Edge* newestEdge = nullptr;            ///< The last one made that leads here.
    u32 newestSuccessor = 0;               ///< That edge's place among the successors of its source.
  };
  struct Incoming {
    SourceValue value;
    u32 from;
  };
  struct PendingPhi {
    TypeRef type;
    Block* block;
    Instr* first;  ///< There is one instruction for each part of the type.
    u32 endOfIncoming;
  };
  struct PendingPad {
    Block* block;
    std::span<const ValueId> parts;
  };
  struct Placeholder {
    SourceValue forward;
    std::span<const ValueId> parts;
  };

  struct PendingRecord {
    DebugRecord record;
    u32 blockStart = 0, instruction = 0;  ///< The numbers of its block's first instruction, and of the one after it.
  };
  struct Range {
    SourceValue result;
    u32 bits;
  };
  struct BlockEnd {
    Block* block = nullptr;
    Instr* after = nullptr;
  };

  // Emitting
  Operand operand(Operand ready) const { return ready; }
  Operand operand(ValueId value) const { return Operand::of(value); }
  Operand operand(const SourceValue& value) { return Operand::of(single(value)); }
  template <class Enumeration>
  static Operand attribute(Enumeration value) {
    return Operand::small(static_cast<i32>(value));
  }
  /// Emits an instruction with one result, or with none if `type` is null.
  template <class... Uses>
  Instr& emit(Op op, Type type, const Uses&... uses) {
    const std::array<Operand, sizeof...(Uses)> operands = {operand(uses)...};
    Instr& instr = *function_->create(op, type ? 1 : 0, operands.size());
    std::ranges::copy(operands, instr.uses().begin());
    if (type) function_->define(instr, 0, function_->newValue(type));
    return place(instr);
  }
  Instr& place(Instr& instr) {
    block_->insert(position_, &instr);
    return instr;
  }
  static SourceValue resultOf(Instr& instr, TypeRef type, u8 flags = 0) {
    instr.flags |= flags;
    return SourceValue::of(type, instr.result());
  }

  // function_builder.cpp
  /// The value of a scalar or a vector.
  ValueId single(const SourceValue& value) {
    return value.kind == SourceValue::Kind::Single ? ValueId(value.number) : materialize(value);
  }
  ValueId materialize(const SourceValue& value);
  std::span<const ValueId> partsOf(const SourceValue& value);
  std::span<ValueId> newParts(TypeRef type) { return function_->arena.array<ValueId>(type->checkedPartCount()); }
  static SourceValue fromParts(TypeRef type, std::span<const ValueId> parts);
  /// Gives the instruction new results from number `first` on, for the parts of the type.
  SourceValue defineResults(Instr& instr, TypeRef type, u32 first = 0);
  /// Writes the value's parts as operands, and returns the place after them.
  Operand* writeParts(Operand* out, const SourceValue& value);
  SourceValue settle(const SourceValue& value) const;
  void resolvePlaceholders();

  // constants.cpp
  ValueId lowerConstant(const Constant& constant);
  ValueId lowerComposite(const Constant& constant);
  SourceValue lowerExpression(const Constant& constant);
  ValueId* lowerMembers(const Constant& constant, ValueId* out, bool keepUndefined);
  ValueId lowerWords(std::span<const u64> words, u64 sign, u32 bits);
  ValueId lowerWide(const Constant& constant);
  ValueId symbolAddress(const Constant& constant);
  /// A scalar or each lane of a vector gets the number.
  ValueId number(Type type, i64 bits);
  ValueId splat(Type type, ValueId lane);
  static i64 immediate(const SourceValue& value);

  // control.cpp
  NamedBlock& namedBlock(u32 number);
  LabelId labelOf(Block& block);
  /// Gives the current block a successor unless it has that one already, and returns its place among them.
  u32 addTarget(u32 number);
  void endBlock();
  void resolvePhis();
  void resolvePhi(const PendingPhi& pending, std::span<const Incoming> incoming);
  void pruneDecidedBranches();
  bool retireLabels();

  // arithmetic.cpp
  /// Truncates or extends an integer, or each lane of a vector.
  ValueId resize(ValueId value, Type to, Op extension);
  ValueId laneIndex(const SourceValue& index, TypeRef vector);

  // memory.cpp
  ValueId scale(ValueId index, u64 factor, u8 flags);
  ValueId addOffset(ValueId address, u64 offset, u8 flags = 0);
  static void describeAccess(Instr& instr, TypeRef pointer, u64 alignment, bool isVolatile);
  template <class... Uses>
  Instr& emitAtomic(Op op, Type result, TypeRef accessed, TypeRef pointer, const MemoryOptions& options,
                    const Uses&... uses);

  // calls.cpp
  void defineParameters();
  Signature describe(TypeRef type, std::span<const SourceValue> arguments, const AttributeList& stated,
                     const AttributeList& declared);
  const Global* directCallee(const CallSite& site) const;
  /// Leaves the first `leadingUses` uses for the caller to set.
  Instr& createCall(Op op, const CallSite& site, u32 leadingUses, u32 trailingResults = 0);
  SourceValue callFunction(const CallSite& site, const Global* callee, u32 trailingResults);
  SourceValue inlineAsm(Op op, const CallSite& site, std::span<const u32> labels);

  // exceptions.cpp
  SymbolId personality() const;
  u32 typeNumber(const Constant& type);
  SourceValue exceptionIntrinsic(const IntrinsicRule& rule, const CallSite& site);
  void connectLandingPads();

  // hints.cpp
  /// None if the current instruction only passes on a value that was there before.
  SourceValue ownResult(const SourceValue& result) const;
  void noteResult(const SourceValue& result, u8 fastMath);
  void flagLoads(const SourceValue& result, u8 flags);
  void flagArithmetic(const SourceValue& result, u8 flags);
  u32 bitsOfRanges(MetadataId ranges, u32 width);
  void assumeBits(const SourceValue& result, u32 bits);

  // debug.cpp
  SlotId slotAt(const SourceValue& address) const;
  void locateExactly(const SourceLocation& location);
  void stamp(const SourceLocation& location, bool isNew);
  SourceValue definitionOf(const SourceValue& operand) const;
  bool followsItsStore(const PendingRecord& pending) const;
  VariableRecord settleRecord(const PendingRecord& pending) const;
  void finishRecords();
  void orderSourceBlocks();

  // intrinsic_calls.cpp
  SourceValue callIntrinsic(const IntrinsicRule& rule, const CallSite& site);
  SourceValue applyOperation(const IntrinsicRule& rule, const CallSite& site);
  SourceValue reduce(Op op, const CallSite& site);
  SourceValue firstLane(const SourceValue& vector, TypeRef result);
  void markLifetime(Op op, const SourceValue& object);
  ValueId patternOf(const SourceValue& value);
  void transfer(Op op, const CallSite& site, bool inlined);
  SourceValue accessElement(Op op, const CallSite& site);
  SourceValue accessRegister(Op op, const CallSite& site);

  const ModuleBuilder& owner_;
  MetadataDecoder& metadata_;
  TypeTable types_;
  DominanceChecker dominance_;
  const bool wantsHints_;

  Function* function_ = nullptr;
  Block* block_ = nullptr;
  Instr* position_ = nullptr;  ///< New instructions go before this one, or at the end if it is null.
  Instr* entry_ = nullptr;
  BlockEnd unlocated_;
  u32 firstOwnValue_ = 0;
  u32 instructionCount_ = 0;
  u32 blockNumber_ = 0;
  u32 blockLimit_ = 0;
  u32 constantDepth_ = 0;
  u32 constantSteps_ = 0;
  std::vector<SourceValue> locals_;
  std::vector<NamedBlock> blocks_;
  std::vector<u32> targets_;  ///< For each target of each terminator, its place among the block's successors.
  std::vector<Incoming> incoming_;
  std::vector<PendingPhi> phis_;
  std::vector<PendingPad> pads_;
  u32 invokeCount_ = 0;
  std::unordered_map<u32, u32> typeNumbers_;  ///< By symbol.
  std::vector<Placeholder> placeholders_;
  std::vector<Instr*> decidedBranches_;  ///< Those whose condition is a constant.
  std::vector<SourceValue> results_;     ///< By instruction, if hints are wanted.
  std::vector<Range> ranges_;            ///< Applied last, as bitcode states them last.

  // Debug information
  std::vector<PendingRecord> records_;
  u32 locatedRecords_ = 0;
  u32 blockStart_ = 0;
  bool wantsAssignments_ = false;
  std::vector<std::pair<u32, u32>> assignments_;  ///< An identity, and an instruction that has it.
  std::vector<u32> allocas_;                      ///< Their numbers among the instructions.
  std::vector<const Block*> blocksAsRead_;

  // Scratch space
  std::vector<Edge*> edgeFrom_;  ///< By the index of a block: its edge to the block whose phis are being resolved.
  std::vector<u32> caseValues_;
};

}  // namespace cg::reading
