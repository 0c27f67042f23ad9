// Values are numbered in one sequence: the module's, then the parameters, the function's constants, and the results
// of its instructions. An operand is mostly stated as its distance back from the next number. Where the rest of the
// record does not imply its type, a forward reference is followed by one.
#include "read/bitcode/body_reader.h"

#include "read/lower/function_builder.h"

namespace cg::reading {
namespace {

using Code = InstructionCode;

constexpr bool bit(u64 flags, u32 index) { return (flags >> index) & 1; }

u8 wrapFlags(u64 stated) { return (bit(stated, 0) ? kNoUnsignedWrap : 0) | (bit(stated, 1) ? kNoSignedWrap : 0); }

/// What the lowest bit means depends on the operation. The builder keeps the meaning that applies.
u8 binaryFlags(u64 stated) { return wrapFlags(stated) | (bit(stated, 0) ? kExact | kDisjoint : 0); }

/// The lowest bit is how older releases said `fast`.
u8 fastMathFlags(u64 stated) {
  return (bit(stated, 0) || bit(stated, 5) ? kContract : 0) | (bit(stated, 0) || bit(stated, 6) ? kApproximate : 0);
}

Ordering decodeOrdering(u64 code) {
  using enum Ordering;
  static constexpr Ordering kOrderings[] = {Relaxed, Relaxed, Acquire, Release, AcquireRelease, Sequential};
  return itemAt(kOrderings, code - 1, "an atomic ordering is unknown");
}

class BitcodeBodyReader : public BodyReader {
 public:
  explicit BitcodeBodyReader(const BitcodeModule& module)
      : module_(module),
        tables_(module.tables()),
        firstLocal_(tables_.values.size()),
        profileKind_(numberOfKind("prof")),
        assignmentKind_(numberOfKind("DIAssignID")),
        reader_(tables_.input, tables_.blockInfo, failurePosition_),
        nestedReader_(tables_.input, tables_.blockInfo, failurePosition_),
        constants_(tables_),
        metadata_(module.newMetadataDecoder(failurePosition_)),
        builder_(module.builder(), metadata_) {}

  void read(u32 index, Function& function) override {
    try {
      readBody(tables_.bodies[index], function);
    } catch (const Error& error) {
      failAtBit(failurePosition_, error);
    }
  }

 private:
  u64 numberOfKind(std::string_view name) const {
    return std::ranges::find(tables_.metadataKinds, name) - tables_.metadataKinds.begin();
  }

  void readBody(const BlockSpan& body, Function& function) {
    reader_.open(body);
    require(reader_.nextRecord() && static_cast<Code>(record_.code) == Code::BlockCount,
            "a function does not start with its number of blocks");
    const u32 blockCount = record_.takeIndex();
    require(blockCount <= (body.end - body.start) / body.abbreviationWidth, "a function has too many blocks");
    builder_.begin(function, blockCount);
    body_ = body;
    localMetadata_ = {};
    detail_ = function.debugDetail;
    location_ = lastLocation_ = {};
    awaitsLocation_ = false;
    nextValue_ = firstLocal_ + module_.builder().global(function.symbol).valueType->count;
    blockStarts_.clear();
    bundle_ = {};

    for (BlockReader::Entry entry; (entry = reader_.next()) != BlockReader::Entry::End;) {
      entry == BlockReader::Entry::Record ? readRecord() : readBlock(reader_.block, function);
    }
    if (awaitsLocation_) locate();
    failurePosition_ = body.start;
    require(blockStarts_.size() == blockCount, "a function has fewer blocks than it states");
    builder_.finish();
  }

  void readBlock(const BlockSpan& block, Function& function) {
    switch (kindOf(block)) {
      case BlockKind::Constants:
        nestedReader_.open(block);
        for (const Constant* constant : constants_.read(nestedReader_, builder_.types(), function.arena, nextValue_)) {
          define(SourceValue::of(*constant));
        }
        return;
      case BlockKind::Metadata: localMetadata_ = block; return;
      case BlockKind::Attachments: return readAttachments(block);
      default: return;
    }
  }

  /// Each record is pairs of a kind and a node, after the number of an instruction. The function's own come first.
  void readAttachments(const BlockSpan& block) {
    require(!builder_.inBlock(), "metadata is attached before the end of a block");
    const bool isWanted =
        builder_.wantsHints() || builder_.wantsAssignments() || module_.mayHaveWeights(localMetadata_);
    Record& record = nestedReader_.record;
    nestedReader_.open(block);
    while (nestedReader_.nextRecord()) {
      if (record.size() % 2 == 0) {
        while (!record.empty()) {
          const std::string_view kind = tables_.metadataKind(record.take());
          builder_.attachToFunction(kind, metadataId(record.take()));
        }
        continue;
      }
      if (!isWanted) return;
      const u64 instruction = record.take();
      require(instruction < builder_.instructionCount(), "metadata is attached to no instruction");
      while (!record.empty()) {
        const u64 kind = record.take();
        const MetadataId node = metadataId(record.take());
        if (kind == profileKind_) weigh(instruction, node);
        if (kind == assignmentKind_) builder_.addAssignment(instruction, node);
        if (builder_.wantsHints()) builder_.attachToInstruction(instruction, tables_.metadataKind(kind), node);
      }
    }
  }

  void weigh(u64 instruction, MetadataId profile) {
    const auto next = std::ranges::upper_bound(blockStarts_, instruction);
    const bool isTerminator = instruction + 1 == (next == blockStarts_.end() ? builder_.instructionCount() : *next);
    if (isTerminator) builder_.weigh(next - blockStarts_.begin() - 1, profile);
  }

  void readRecord() {
    switch (static_cast<Code>(record_.code)) {
      case Code::Location:
      case Code::SameLocation:
        if (detail_ >= DebugDetail::Locations) readLocation();
        return;
      case Code::DebugDeclare:
      case Code::DebugAssign:
      case Code::DebugValue:
      case Code::DebugSimpleValue:
        if (detail_ >= DebugDetail::Variables) readDebugRecord(static_cast<Code>(record_.code));
        return;
      case Code::DebugLabel:
      case Code::DebugDeclareValue:
      case Code::BlockAddressUsers: return;
      case Code::OperandBundle:
        bundle_ = itemAt(tables_.bundleTags, record_.take(), "an operand bundle has an unknown tag");
        return;
      default: break;
    }
    if (awaitsLocation_) locate();
    awaitsLocation_ = detail_ >= DebugDetail::Locations;
    if (!builder_.inBlock()) {
      builder_.startBlock(blockStarts_.size());
      blockStarts_.push_back(builder_.instructionCount());
    }
    builder_.startInstruction();
    const SourceValue result = readInstruction();
    builder_.endInstruction(result, fastMathFlags(std::exchange(statedFlags_, 0)));
    if (result) define(result);
  }

  // Debug information. An instruction is followed by its location, and then by the records that come before it.

  void locate() { builder_.locate(std::exchange(location_, {})); }

  void readLocation() {
    if (static_cast<Code>(record_.code) == Code::Location) {
      lastLocation_ = {record_.takeIndex(), record_.takeIndex(), metadataId(record_.take() - 1),
                       metadataId(record_.takeOptional() - 1)};
    }
    location_ = lastLocation_;
  }

  SourceValue debugOperand(u64 number) const {
    if (number < firstLocal_) return SourceValue::of(*tables_.values[number]);
    return {.number = static_cast<u32>(number - firstLocal_), .kind = SourceValue::Kind::Forward};
  }
  SourceValue takeWrappedOperand() {
    const std::optional<u64> number = metadata_.wrappedValue(takeMetadata());
    return number ? debugOperand(*number) : SourceValue();
  }

  void readDebugRecord(Code code) {
    DebugRecord record;
    record.location = takeMetadata();
    record.variable = takeMetadata();
    record.expression = takeMetadata();
    record.operand = code == Code::DebugSimpleValue ? debugOperand(takeNumber()) : takeWrappedOperand();
    if (code == Code::DebugDeclare) record.kind = DebugRecord::Kind::Declaration;
    if (code == Code::DebugAssign) {
      record.kind = DebugRecord::Kind::Assignment;
      record.identity = takeMetadata();
      record.addressExpression = takeMetadata();
      record.address = takeWrappedOperand();
    }
    builder_.addRecord(record);
  }

  // Operands

  void define(const SourceValue& value) { builder_.define(nextValue_++ - firstLocal_, value); }
  MetadataId metadataId(u64 number) const { return metadata_.idOf(number, body_); }
  MetadataId takeMetadata() { return metadataId(record_.take()); }
  u64 takeFlags() { return statedFlags_ = record_.takeOptional(); }
  TypeRef takeType() { return tables_.type(record_.take()); }
  /// The distance wraps around for a forward reference.
  u32 takeNumber() { return nextValue_ - static_cast<u32>(record_.take()); }

  SourceValue definedValue(u32 number) const {
    return number < firstLocal_ ? SourceValue::of(*tables_.values[number]) : builder_.local(number - firstLocal_);
  }
  SourceValue value(u32 number, TypeRef type) const {
    if (number >= firstLocal_) return builder_.local(number - firstLocal_, type);
    requireType(tables_.values[number]->type, type);
    return definedValue(number);
  }
  SourceValue takeValue(TypeRef type) { return value(takeNumber(), type); }
  SourceValue takeValue() {
    const u32 number = takeNumber();
    return number < nextValue_ ? definedValue(number) : value(number, takeType());
  }

  void takeOrdering(MemoryOptions& options) {
    options.atomic = true;
    options.ordering = decodeOrdering(record_.take());
    options.scope = itemAt(tables_.syncScopes, record_.take(), "a synchronisation scope is unknown");
  }
  MemoryOptions takeAccess(bool atomic) {
    MemoryOptions options = {.alignment = decodeAlignment(record_.take()), .isVolatile = record_.take() != 0};
    if (atomic) takeOrdering(options);
    return options;
  }

  // Instructions

  SourceValue readInstruction() {
    switch (const auto code = static_cast<Code>(record_.code)) {
      case Code::Binary: return readBinary();
      case Code::Cast: return readCast();
      case Code::Compare: return readCompare();
      case Code::Select: return readSelect();
      case Code::Unary: return readUnary();
      case Code::Freeze: return builder_.freeze(takeValue());
      case Code::ExtractElement:
      case Code::InsertElement:
      case Code::Shuffle: return readVectorOperation(code);
      case Code::ExtractValue:
      case Code::InsertValue: return readMemberOperation(code);
      case Code::Alloca: return readAlloca();
      case Code::ElementAddress: return readElementAddress();
      case Code::Load:
      case Code::AtomicLoad: return readLoad(code == Code::AtomicLoad);
      case Code::AtomicUpdate: return readAtomicUpdate();
      case Code::CompareExchange: return readCompareExchange();
      case Code::VaArg: return readVaArg();
      case Code::Phi: return readPhi();
      case Code::Call: return readCall();
      case Code::Invoke: return readInvoke();
      case Code::LandingPad: return readLandingPad();
      case Code::CallBranch: return readCallBranch();
      case Code::Store:
      case Code::AtomicStore: readStore(code == Code::AtomicStore); break;
      case Code::Fence: readFence(); break;
      case Code::Branch: readBranch(); break;
      case Code::Switch: readSwitch(); break;
      case Code::IndirectBranch: readIndirectBranch(); break;
      case Code::Return: builder_.ret(record_.empty() ? SourceValue() : takeValue()); break;
      case Code::Unreachable: builder_.unreachable(); break;
      case Code::Resume: builder_.resume(takeValue()); break;
      case Code::CleanupReturn: refuse("cleanupret");
      case Code::CatchReturn: refuse("catchret");
      case Code::CatchPad: refuse("catchpad");
      case Code::CleanupPad: refuse("cleanuppad");
      case Code::CatchSwitch: refuse("catchswitch");
      default: refuse(fmt::format("an instruction with record code {}", record_.code));
    }
    return {};
  }

  SourceValue readBinary() {
    const SourceValue left = takeValue();
    const SourceValue right = takeValue(left.type);
    const Op op = decodeBinary(record_.take(), left.type);
    return builder_.binary(op, left, right, binaryFlags(takeFlags()));
  }

  SourceValue readUnary() {
    const SourceValue operand = takeValue();
    require(record_.take() == 0, "a unary operation is unknown");
    takeFlags();
    return builder_.negate(operand);
  }

  SourceValue readCast() {
    const SourceValue operand = takeValue();
    TypeRef type = takeType();
    const Cast cast = decodeCast(record_.take());
    const bool keepsFloat = cast == Cast::FPTrunc || cast == Cast::FPExt;
    return builder_.cast(cast, operand, type, wrapFlags(keepsFloat ? takeFlags() : record_.takeOptional()));
  }

  SourceValue readCompare() {
    using enum IntPredicate;
    static constexpr IntPredicate kPredicates[] = {Eq, Ne, Ugt, Uge, Ult, Ule, Sgt, Sge, Slt, Sle};
    constexpr u64 kFirstIntPredicate = 32;
    const SourceValue left = takeValue();
    const SourceValue right = takeValue(left.type);
    const u64 code = record_.take();
    if (code < std::size(kFloatPredicateNames)) return builder_.compare(static_cast<FloatPredicate>(code), left, right);
    return builder_.compare(itemAt(kPredicates, code - kFirstIntPredicate, "a predicate is unknown"), left, right);
  }

  SourceValue readSelect() {
    const SourceValue ifTrue = takeValue();
    const SourceValue ifFalse = takeValue(ifTrue.type);
    return builder_.select(takeValue(), ifTrue, ifFalse);
  }

  SourceValue readVectorOperation(Code code) {
    const SourceValue vector = takeValue();
    if (code == Code::ExtractElement) return builder_.extractLane(vector, takeValue());
    const SourceValue second = takeValue(code == Code::Shuffle ? vector.type : vector.type->lane());
    return code == Code::Shuffle ? builder_.shuffle(vector, second, takeValue())
                                 : builder_.insertLane(vector, second, takeValue());
  }

  SourceValue readMemberOperation(Code code) {
    const SourceValue aggregate = takeValue();
    if (code == Code::ExtractValue) return builder_.extractMember(aggregate, record_.takeRest());
    const SourceValue member = takeValue();
    return builder_.insertMember(aggregate, member, record_.takeRest());
  }

  SourceValue readAlloca() {
    TypeRef type = takeType();
    TypeRef countType = takeType();
    const SourceValue count = value(record_.takeIndex(), countType);
    // The alignment is in two fields, around three flags.
    const u64 packed = record_.take();
    if (bit(packed, 5)) refuse("inalloca");
    require(bit(packed, 6), "an alloca does not state the type of its elements");
    if (bit(packed, 7)) refuse("swifterror");
    const u32 alignment = decodeAlignment(zeroExtend(packed, 5) | zeroExtend(packed >> 8, 3) << 5);
    return builder_.allocate(type, count, alignment,
                             record_.empty() ? module_.builder().layout.stackSpace : record_.take());
  }

  SourceValue readElementAddress() {
    const u64 stated = record_.take();  // inbounds, nusw, nuw
    const u8 flags = (bit(stated, 0) || bit(stated, 1) ? kNoSignedWrap : 0) | (bit(stated, 2) ? kNoUnsignedWrap : 0);
    TypeRef indexed = takeType();
    const SourceValue base = takeValue();
    operands_.clear();
    while (!record_.empty()) operands_.push_back(takeValue());
    return builder_.elementAddress(indexed, base, operands_, flags);
  }

  SourceValue readLoad(bool atomic) {
    const SourceValue address = takeValue();
    TypeRef type = takeType();
    return builder_.load(type, address, takeAccess(atomic));
  }

  void readStore(bool atomic) {
    const SourceValue address = takeValue();
    const SourceValue stored = takeValue();
    builder_.store(stored, address, takeAccess(atomic));
  }

  SourceValue readAtomicUpdate() {
    const SourceValue address = takeValue();
    const SourceValue operand = takeValue();
    const u64 kind = record_.take();
    require(kind < std::size(kAtomicKindNames), "an atomic operation is unknown");
    MemoryOptions options = {.isVolatile = record_.take() != 0};
    takeOrdering(options);
    options.alignment = decodeAlignment(record_.takeOptional());
    return builder_.atomicUpdate(static_cast<AtomicKind>(kind), address, operand, options);
  }

  SourceValue readCompareExchange() {
    const SourceValue address = takeValue();
    const SourceValue expected = takeValue();
    const SourceValue replacement = takeValue(expected.type);
    MemoryOptions options = {.isVolatile = record_.take() != 0};
    takeOrdering(options);
    const Ordering onFailure = decodeOrdering(record_.take());
    record_.take();  // A strong exchange will do for a weak one.
    options.alignment = decodeAlignment(record_.takeOptional());
    return builder_.compareExchange(address, expected, replacement, options, onFailure);
  }

  void readFence() {
    MemoryOptions options;
    takeOrdering(options);
    builder_.fence(options);
  }

  SourceValue readVaArg() {
    const SourceValue list = takeValue(takeType());
    return builder_.nextVariadic(list, takeType());
  }

  SourceValue readPhi() {
    TypeRef type = takeType();
    // An odd operand at the end holds fast-math flags.
    while (record_.size() >= 2) {
      const SourceValue incoming = value(nextValue_ - static_cast<u32>(record_.takeSigned()), type);
      builder_.addIncoming(incoming, record_.takeIndex());
    }
    return builder_.phi(type);
  }

  void readBranch() {
    const u32 first = record_.takeIndex();
    if (record_.empty()) return builder_.jump(first);
    const u32 second = record_.takeIndex();
    builder_.branch(takeValue(builder_.types().integer(1)), first, second);
  }

  void readSwitch() {
    const SourceValue tested = takeValue(takeType());
    operands_.clear();
    targets_.assign(1, record_.takeIndex());
    while (!record_.empty()) {
      operands_.push_back(value(record_.takeIndex(), tested.type));
      targets_.push_back(record_.takeIndex());
    }
    builder_.switchOn(tested, operands_, targets_);
  }

  void readIndirectBranch() {
    const SourceValue address = takeValue(takeType());
    targets_.clear();
    while (!record_.empty()) targets_.push_back(record_.takeIndex());
    builder_.indirectJump(address, targets_);
  }

  const AttributeList* takeAttributes() { return &tables_.attributeList(record_.take()).list; }

  /// Takes the function's type, the callee and the arguments.
  void takeCallOperands(CallSite& site) {
    site.type = takeType();
    site.callee = takeValue();
    operands_.clear();
    for (TypeRef type : site.type->members) {
      operands_.push_back(type->is(TypeKind::Metadata) ? SourceValue::of(type, metadataId(takeNumber()))
                                                       : takeValue(type));
    }
    while (!record_.empty()) operands_.push_back(takeValue());
    site.arguments = operands_;
    site.bundle = std::exchange(bundle_, {});
  }

  SourceValue readCall() {
    CallSite site = {.attributes = takeAttributes()};
    const u64 packed = record_.take();
    site.convention = zeroExtend(packed >> 1, 10);
    if (bit(packed, 0)) site.tail = Signature::Tail::May;
    if (bit(packed, 14)) site.tail = Signature::Tail::Must;
    require(bit(packed, 15), "a call does not state its function type");
    if (bit(packed, 17)) takeFlags();
    takeCallOperands(site);
    return builder_.call(site);
  }

  SourceValue readInvoke() {
    CallSite site = {.attributes = takeAttributes()};
    const u64 packed = record_.take();
    site.convention = zeroExtend(packed, 10);
    require(bit(packed, 13), "an invoke does not state its function type");
    const u32 normal = record_.takeIndex();
    const u32 unwind = record_.takeIndex();
    takeCallOperands(site);
    return builder_.invoke(site, normal, unwind);
  }

  SourceValue readLandingPad() {
    TypeRef type = takeType();
    const bool isCleanup = record_.take() != 0;
    operands_.clear();
    for (u64 left = record_.take(); left > 0; --left) {
      record_.take();  // Its type says whether it is a filter.
      operands_.push_back(takeValue());
    }
    return builder_.landingPad(type, isCleanup, operands_);
  }

  SourceValue readCallBranch() {
    CallSite site = {.attributes = takeAttributes()};
    record_.take();  // Assembly has no calling convention.
    targets_.assign(1, record_.takeIndex());
    for (u64 left = record_.take(); left > 0; --left) targets_.push_back(record_.takeIndex());
    takeCallOperands(site);
    return builder_.callBranch(site, targets_);
  }

  const BitcodeModule& module_;
  const BitcodeTables& tables_;
  const u32 firstLocal_;
  const u64 profileKind_, assignmentKind_;
  u64 failurePosition_ = 0;
  BlockReader reader_, nestedReader_;
  Record& record_ = reader_.record;
  ConstantReader constants_;
  BitcodeMetadata metadata_;
  FunctionBuilder builder_;

  BlockSpan body_, localMetadata_;
  DebugDetail detail_ = DebugDetail::None;
  SourceLocation location_, lastLocation_;
  bool awaitsLocation_ = false;
  u64 statedFlags_ = 0;  ///< Of the current instruction. They are fast-math flags if its result is a float.
  u32 nextValue_ = 0;
  std::vector<u32> blockStarts_;  ///< The number of each block's first instruction.
  std::string_view bundle_;       ///< It comes before its call.
  std::vector<SourceValue> operands_;
  std::vector<u32> targets_;
};

}  // namespace

std::unique_ptr<BodyReader> newBitcodeBodyReader(const BitcodeModule& module) {
  return std::make_unique<BitcodeBodyReader>(module);
}

}  // namespace cg::reading
