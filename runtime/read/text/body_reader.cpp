#include "read/text/body_reader.h"

#include "read/lower/function_builder.h"
#include "read/text/metadata_reader.h"
#include "read/text/parser.h"

namespace cg::reading {
namespace {

template <size_t kCount>
constexpr std::array<u64, kCount> hashWords(const std::string_view (&names)[kCount], size_t prefix = 0) {
  std::array<u64, kCount> words{};
  for (size_t i = 0; i < kCount; ++i) words[i] = hashWord(names[i].substr(prefix));
  return words;
}

constexpr std::array kIntPredicateWords = hashWords(kIntPredicateNames);
constexpr std::array kAtomicKindWords = hashWords(kAtomicKindNames);
/// Ours start with an "f", and differ at both ends.
constexpr std::array kFloatPredicateWords = [] {
  std::array words = hashWords(kFloatPredicateNames, 1);
  words.front() = "false"_word;
  words.back() = "true"_word;
  return words;
}();

class BodyParser : Parser {
 public:
  BodyParser(const Outline& outline, const ModuleBuilder& module, FunctionBuilder& builder, u32& failurePosition)
      : Parser(outline, builder.types(), failurePosition), module_(module), builder_(builder) {}

  void parse(Function& function) {
    const Outline::GlobalEntity& entity = outline_.globals.items[function.symbol.index];
    const u32 length = entity.end - entity.start;
    lexer_.blame(entity.name);
    arena_ = &function.arena;
    function_ = function.symbol;
    nextNumber_ = 0;
    values_.reset(length);
    blocks_.reset(length);
    // The module numbered the blocks whose addresses it takes in this same way.
    if (!module_.exportedBlocks(function_).empty()) blocks_.addLabels(lexer_, entity.body);

    builder_.begin(function, length);
    for (const auto& [kind, node] : entity.attachments) builder_.attachToFunction(kind, node);
    detail_ = function.debugDetail;
    metadata_ = function.metadata;
    lexer_.seek(entity.parameters);
    nameParameters();
    lexer_.seek(entity.body);
    for (lexer_.advance(); !token_.is('}');) parseStatement();
    if (builder_.inBlock()) lexer_.rejectToken("a terminator");
    lexer_.advance();
    if (token_.offset != entity.end) lexer_.rejectToken("the next definition");

    checkDefinitions();
    lexer_.blame(entity.name);
    builder_.finish();
  }

 private:
  // Names

  /// The name of what is being defined. Where the text gives none, `stated` is of kind End and it gets the next number.
  Token nameDefinition(Token stated) {
    if (stated.is(TokenKind::End)) return {.numbered = true, .offset = token_.offset, .number = nextNumber_++};
    if (stated.numbered) {
      if (stated.number < nextNumber_)
        lexer_.reject(stated, fmt::format("this number must be at least {}", nextNumber_));
      nextNumber_ = stated.number + 1;
    }
    return stated;
  }
  Token takeName(TokenKind kind) { return token_.is(kind) ? lexer_.take(kind, "a name") : Token(); }

  void nameParameters() {
    lexer_.expect('(');
    parseList(')', [&] {
      if (lexer_.acceptWord("..."_word)) return;
      parseType();
      parseAttributes();
      const u32 expected = values_.size();
      const Token name = nameDefinition(takeName(TokenKind::Local));
      if (values_.numberOf(name) != expected) lexer_.reject(name, "two parameters have this name");
    });
  }

  void checkDefinitions() {
    for (u32 i = 0; i < values_.size(); ++i) {
      if (!builder_.isDefined(i)) lexer_.reject(values_.firstMention(i), "this value is not defined");
    }
    for (u32 i = 0; i < blocks_.size(); ++i) {
      if (!builder_.isStarted(i)) lexer_.reject(blocks_.firstMention(i), "this block is not defined");
    }
  }

  // Statements

  void parseStatement() {
    lexer_.blame(token_);
    if (token_.word == "uselistorder"_word) {
      while (!token_.is(',') && !token_.is(TokenKind::End)) lexer_.skip();
      lexer_.expect(',');
      return lexer_.skip();
    }
    if (token_.is(TokenKind::Label) || !builder_.inBlock()) {
      blockNumber_ = blocks_.numberOf(nameDefinition(takeName(TokenKind::Label)));
      return builder_.startBlock(blockNumber_);
    }
    if (token_.is(TokenKind::Hash) && token_.text.starts_with("dbg_")) return parseDebugRecord();

    const Token name = takeName(TokenKind::Local);
    if (name.is(TokenKind::Local)) lexer_.expect('=');
    builder_.startInstruction();
    const SourceValue result = parseInstruction();
    builder_.endInstruction(result, std::exchange(fastMath_, 0));
    if (result) {
      const u32 number = values_.numberOf(nameDefinition(name));
      if (builder_.isDefined(number)) lexer_.reject(name, "this value is defined twice");
      builder_.define(number, result);
    } else if (name.is(TokenKind::Local)) {
      lexer_.reject(name, "this instruction has no result to name");
    }
    SourceLocation location;
    while (lexer_.accept(',')) parseAttachment(location);
    if (detail_ >= DebugDetail::Locations) builder_.locate(location);
  }

  void parseAttachment(SourceLocation& location) {
    const std::string_view kind = lexer_.take(TokenKind::Metadata, "metadata").text;
    const MetadataId node = takeMetadata();
    const u32 instruction = builder_.instructionCount() - 1;
    if (kind == "prof" && !builder_.inBlock()) builder_.weigh(blockNumber_, node);
    if (builder_.wantsHints()) builder_.attachToInstruction(instruction, kind, node);
    if (detail_ >= DebugDetail::Variables && kind == "DIAssignID") builder_.addAssignment(instruction, node);
    if (detail_ >= DebugDetail::Locations && kind == "dbg") {
      const Metadata stated = metadata_->decode(node);
      location = {static_cast<u32>(stated.line), static_cast<u32>(stated.column), stated.scope, stated.inlinedAt};
    }
  }

  MetadataId takeMetadata() {
    const MetadataId node = outline_.metadataAt(token_);
    skipMetadata();
    return node;
  }
  MetadataId takeNextMetadata() {
    lexer_.expect(',');
    return takeMetadata();
  }

  /// Only a local value or a number is of any use.
  SourceValue parseDebugOperand() {
    SourceValue operand;
    if (TypeRef type = token_.is(TokenKind::Metadata) || token_.is('!') ? nullptr : parseType();
        type && type->lowered) {
      const bool isNumber = token_.is(TokenKind::Integer) || token_.is(TokenKind::Float) ||
                            token_.word == "true"_word || token_.word == "false"_word || token_.word == "null"_word;
      if (token_.is(TokenKind::Local))
        operand = {.number = values_.numberOf(token_), .kind = SourceValue::Kind::Forward};
      if (isNumber) operand = SourceValue::of(parseConstant(type));
    }
    while (!token_.is(',') && !token_.is(')') && !token_.is(TokenKind::End)) lexer_.skip();
    return operand;
  }

  void parseDebugRecord() {
    using Kind = DebugRecord::Kind;
    const std::string_view name = lexer_.take(TokenKind::Hash, "a debug record").text;
    const Kind kind = name == "dbg_declare" ? Kind::Declaration : name == "dbg_assign" ? Kind::Assignment : Kind::Value;
    if (detail_ < DebugDetail::Variables || (kind == Kind::Value && name != "dbg_value")) return lexer_.skip();
    DebugRecord record = {kind};
    lexer_.expect('(');
    record.operand = parseDebugOperand();
    record.variable = takeNextMetadata();
    record.expression = takeNextMetadata();
    if (kind == Kind::Assignment) {
      record.identity = takeNextMetadata();
      lexer_.expect(',');
      record.address = parseDebugOperand();
      record.addressExpression = takeNextMetadata();
    }
    record.location = takeNextMetadata();
    lexer_.expect(')');
    builder_.addRecord(record);
  }

  // Operands

  SourceValue parseValue(TypeRef type) {
    if (!token_.is(TokenKind::Local)) return SourceValue::of(parseConstant(type));
    const SourceValue value = builder_.local(values_.numberOf(token_), type);
    lexer_.advance();
    return value;
  }
  SourceValue parseOperand() { return parseValue(parseType()); }
  SourceValue parseNextOperand() {
    lexer_.expect(',');
    return parseOperand();
  }
  TypeRef parseNextType() {
    lexer_.expect(',');
    return parseType();
  }
  /// Takes a comma, unless it is the one before the instruction's metadata.
  bool acceptComma() { return token_.is(',') && lexer_.peek() != '!' && lexer_.accept(','); }

  u32 parseBlock() {
    if (!token_.is(TokenKind::Local)) lexer_.rejectToken("a block");
    const u32 number = blocks_.numberOf(token_);
    lexer_.advance();
    return number;
  }
  u32 parseLabel() {
    lexer_.expectWord("label");
    return parseBlock();
  }
  void parseLabels() {
    lexer_.expect('[');
    parseList(']', [&] { targets_.push_back(parseLabel()); });
  }

  template <class Enumeration>
  Enumeration parseChoice(std::span<const u64> words, const char* description) {
    const auto found = std::ranges::find(words, token_.word);
    if (found == words.end()) lexer_.rejectToken(description);
    lexer_.advance();
    return static_cast<Enumeration>(found - words.begin());
  }

  Ordering parseOrdering() {
    using enum Ordering;
    static constexpr u64 kWords[] = {"unordered"_word, "monotonic"_word, "acquire"_word,
                                     "release"_word,   "acq_rel"_word,   "seq_cst"_word};
    static constexpr Ordering kOrderings[] = {Relaxed, Relaxed, Acquire, Release, AcquireRelease, Sequential};
    return kOrderings[parseChoice<u32>(kWords, "an atomic ordering")];
  }
  void parseSynchronisation(MemoryOptions& options) {
    if (lexer_.acceptWord("syncscope"_word)) {
      lexer_.expect('(');
      options.scope = module_.syncScope(lexer_.takeString(*arena_));
      lexer_.expect(')');
    }
    options.atomic = true;
    options.ordering = parseOrdering();
  }
  u32 parseAlignment() {
    lexer_.expectWord("align");
    return checkedAlignment(lexer_.takeUnsigned());
  }
  u32 parseOptionalAlignment() { return acceptComma() ? parseAlignment() : 0; }

  // Instructions

  SourceValue parseInstruction() {
    const Token keyword = lexer_.take(TokenKind::Word, "an instruction");
    switch (keyword.word) {
      case "icmp"_word: return parseCompare<IntPredicate>(kIntPredicateWords);
      case "fcmp"_word: return parseCompare<FloatPredicate>(kFloatPredicateWords);
      case "fneg"_word: parseFlags(); return builder_.negate(parseOperand());
      case "freeze"_word: return builder_.freeze(parseOperand());
      case "select"_word: return parseThreeOperands(&FunctionBuilder::select);
      case "insertelement"_word: return parseThreeOperands(&FunctionBuilder::insertLane);
      case "shufflevector"_word: return parseThreeOperands(&FunctionBuilder::shuffle);
      case "extractelement"_word: return parseExtractElement();
      case "extractvalue"_word: return parseMemberOperation(false);
      case "insertvalue"_word: return parseMemberOperation(true);
      case "alloca"_word: return parseAlloca();
      case "getelementptr"_word: return parseElementAddress();
      case "load"_word: return parseLoad();
      case "atomicrmw"_word: return parseAtomicUpdate();
      case "cmpxchg"_word: return parseCompareExchange();
      case "va_arg"_word: return parseVaArg();
      case "phi"_word: return parsePhi();
      case "call"_word: return parseCall(Signature::Tail::No);
      case "notail"_word: return parseMarkedCall(Signature::Tail::No);
      case "tail"_word: return parseMarkedCall(Signature::Tail::May);
      case "musttail"_word: return parseMarkedCall(Signature::Tail::Must);
      case "callbr"_word: return parseCallBranch();
      case "store"_word: parseStore(); return {};
      case "fence"_word: parseFence(); return {};
      case "br"_word: parseBranch(); return {};
      case "switch"_word: parseSwitch(); return {};
      case "indirectbr"_word: parseIndirectBranch(); return {};
      case "ret"_word: builder_.ret(lexer_.acceptWord("void"_word) ? SourceValue() : parseOperand()); return {};
      case "unreachable"_word: builder_.unreachable(); return {};
      case "invoke"_word: return parseInvoke();
      case "landingpad"_word: return parseLandingPad();
      case "resume"_word: builder_.resume(parseOperand()); return {};
      case "cleanupret"_word:
      case "catchret"_word:
      case "catchpad"_word:
      case "cleanuppad"_word:
      case "catchswitch"_word: refuse(keyword.text);
      default: break;
    }
    if (const Op op = binaryOperation(keyword.word); op != Op::None) return parseBinary(op);
    if (const std::optional<Cast> cast = castOperation(keyword.word)) return parseCast(*cast);
    lexer_.reject(keyword, fmt::format("expected an instruction, but found '{}'", keyword.text));
  }

  SourceValue parseBinary(Op op) {
    const u8 flags = parseFlags();
    const SourceValue left = parseOperand();
    lexer_.expect(',');
    return builder_.binary(op, left, parseValue(left.type), flags);
  }

  SourceValue parseCast(Cast cast) {
    const u8 flags = parseFlags();
    const SourceValue operand = parseOperand();
    lexer_.expectWord("to");
    return builder_.cast(cast, operand, parseType(), flags);
  }

  template <class Predicate>
  SourceValue parseCompare(std::span<const u64> words) {
    parseFlags();
    const auto predicate = parseChoice<Predicate>(words, "a predicate");
    const SourceValue left = parseOperand();
    lexer_.expect(',');
    return builder_.compare(predicate, left, parseValue(left.type));
  }

  template <class Build>
  SourceValue parseThreeOperands(Build build) {
    parseFlags();
    const SourceValue first = parseOperand();
    const SourceValue second = parseNextOperand();
    return (builder_.*build)(first, second, parseNextOperand());
  }

  SourceValue parseExtractElement() {
    const SourceValue vector = parseOperand();
    return builder_.extractLane(vector, parseNextOperand());
  }

  SourceValue parseMemberOperation(bool inserts) {
    const SourceValue aggregate = parseOperand();
    const SourceValue member = inserts ? parseNextOperand() : SourceValue();
    path_.clear();
    while (acceptComma()) path_.push_back(lexer_.takeUnsigned());
    return inserts ? builder_.insertMember(aggregate, member, path_) : builder_.extractMember(aggregate, path_);
  }

  SourceValue parseAlloca() {
    if (token_.word == "inalloca"_word || token_.word == "swifterror"_word) refuse(token_.text);
    TypeRef type = parseType();
    SourceValue count;
    u32 alignment = 0;
    u64 addressSpace = 0;
    while (acceptComma()) {
      switch (token_.word) {
        case "align"_word: alignment = parseAlignment(); break;
        case "addrspace"_word: addressSpace = parseAddressSpace(0); break;
        default: count = parseOperand();
      }
    }
    return builder_.allocate(type, count, alignment, addressSpace);
  }

  SourceValue parseElementAddress() {
    const u8 flags = parseFlags();
    TypeRef indexed = parseType();
    const SourceValue base = parseNextOperand();
    operands_.clear();
    while (acceptComma()) operands_.push_back(parseOperand());
    return builder_.elementAddress(indexed, base, operands_, flags);
  }

  MemoryOptions startAccess() {
    const bool atomic = lexer_.acceptWord("atomic"_word);
    return {.isVolatile = lexer_.acceptWord("volatile"_word), .atomic = atomic};
  }
  MemoryOptions finishAccess(MemoryOptions options) {
    if (options.atomic) parseSynchronisation(options);
    options.alignment = parseOptionalAlignment();
    return options;
  }

  SourceValue parseLoad() {
    const MemoryOptions options = startAccess();
    TypeRef type = parseType();
    const SourceValue address = parseNextOperand();
    return builder_.load(type, address, finishAccess(options));
  }

  void parseStore() {
    const MemoryOptions options = startAccess();
    const SourceValue stored = parseOperand();
    const SourceValue address = parseNextOperand();
    builder_.store(stored, address, finishAccess(options));
  }

  SourceValue parseAtomicUpdate() {
    const MemoryOptions options = {.isVolatile = lexer_.acceptWord("volatile"_word), .atomic = true};
    const auto kind = parseChoice<AtomicKind>(kAtomicKindWords, "an atomic operation");
    const SourceValue address = parseOperand();
    const SourceValue operand = parseNextOperand();
    return builder_.atomicUpdate(kind, address, operand, finishAccess(options));
  }

  SourceValue parseCompareExchange() {
    lexer_.acceptWord("weak"_word);  // A strong exchange will do for a weak one.
    MemoryOptions options = {.isVolatile = lexer_.acceptWord("volatile"_word)};
    const SourceValue address = parseOperand();
    const SourceValue expected = parseNextOperand();
    const SourceValue replacement = parseNextOperand();
    parseSynchronisation(options);
    const Ordering onFailure = parseOrdering();
    options.alignment = parseOptionalAlignment();
    return builder_.compareExchange(address, expected, replacement, options, onFailure);
  }

  void parseFence() {
    MemoryOptions options;
    parseSynchronisation(options);
    builder_.fence(options);
  }

  SourceValue parseVaArg() {
    const SourceValue list = parseOperand();
    return builder_.nextVariadic(list, parseNextType());
  }

  SourceValue parsePhi() {
    parseFlags();
    TypeRef type = parseType();
    for (bool more = token_.is('['); more; more = acceptComma()) {
      lexer_.expect('[');
      const SourceValue incoming = parseValue(type);
      lexer_.expect(',');
      builder_.addIncoming(incoming, parseBlock());
      lexer_.expect(']');
    }
    return builder_.phi(type);
  }

  void parseBranch() {
    if (token_.word == "label"_word) return builder_.jump(parseLabel());
    const SourceValue condition = parseOperand();
    lexer_.expect(',');
    const u32 ifTrue = parseLabel();
    lexer_.expect(',');
    builder_.branch(condition, ifTrue, parseLabel());
  }

  void parseSwitch() {
    const SourceValue tested = parseOperand();
    lexer_.expect(',');
    operands_.clear();
    targets_.assign(1, parseLabel());
    for (lexer_.expect('['); !lexer_.accept(']');) {
      operands_.push_back(parseOperand());
      lexer_.expect(',');
      targets_.push_back(parseLabel());
    }
    builder_.switchOn(tested, operands_, targets_);
  }

  void parseIndirectBranch() {
    const SourceValue address = parseOperand();
    lexer_.expect(',');
    targets_.clear();
    parseLabels();
    builder_.indirectJump(address, targets_);
  }

  SourceValue parseMarkedCall(Signature::Tail tail) {
    lexer_.expectWord("call");
    return parseCall(tail);
  }

  SourceValue parseCall(Signature::Tail tail) {
    CallSite site = parseCallSite();
    site.tail = tail;
    return builder_.call(site);
  }

  SourceValue parseInvoke() {
    const CallSite site = parseCallSite();
    lexer_.expectWord("to");
    const u32 normal = parseLabel();
    lexer_.expectWord("unwind");
    return builder_.invoke(site, normal, parseLabel());
  }

  SourceValue parseLandingPad() {
    TypeRef type = parseType();
    const bool isCleanup = lexer_.acceptWord("cleanup"_word);
    operands_.clear();
    while (lexer_.acceptWord("catch"_word) || lexer_.acceptWord("filter"_word)) operands_.push_back(parseOperand());
    return builder_.landingPad(type, isCleanup, operands_);
  }

  SourceValue parseCallBranch() {
    const CallSite site = parseCallSite();
    lexer_.expectWord("to");
    targets_.assign(1, parseLabel());
    parseLabels();
    return builder_.callBranch(site, targets_);
  }

  CallSite parseCallSite() {
    CallSite site = {.attributes = &attributes_};
    parseFlags();
    parseConvention(site.convention);
    attributes_.result = parseAttributes();
    TypeRef pointer = types_.pointer(parseAddressSpace(module_.layout.programSpace));
    site.type = parseType();
    site.callee = parseValue(pointer);

    operands_.clear();
    argumentTypes_.clear();
    parameters_.clear();
    lexer_.expect('(');
    parseList(')', [&] { parseArgument(); });
    site.arguments = operands_;
    if (!site.type->is(TypeKind::Function)) site.type = types_.function(site.type, argumentTypes_, false);
    attributes_.parameters = parameters_;
    attributes_.function = parseAttributes();
    if (lexer_.accept('[')) {
      parseList(']', [&] {
        site.bundle = lexer_.takeString(*arena_);
        lexer_.skip();
      });
    }
    return site;
  }

  void parseArgument() {
    // Bitcode has no mark for this, which says only that a musttail call passes on the variadic arguments.
    if (lexer_.acceptWord("..."_word)) return;
    TypeRef type = argumentTypes_.emplace_back(parseType());
    parseParameterAttributes(operands_.size(), parameters_);
    if (!type->is(TypeKind::Metadata)) return operands_.push_back(parseValue(type));
    operands_.push_back(SourceValue::of(type, outline_.metadataAt(token_)));
    while (!token_.is(',') && !token_.is(')') && !token_.is(TokenKind::End)) lexer_.skip();
  }

  const ModuleBuilder& module_;
  FunctionBuilder& builder_;
  MetadataDecoder* metadata_ = nullptr;
  DebugDetail detail_ = DebugDetail::None;
  LocalNames values_;
  u64 nextNumber_ = 0;  ///< Values and blocks that have no name share one sequence of numbers.
  u32 blockNumber_ = 0;

  // The lists of the instruction that is being parsed
  std::vector<SourceValue> operands_;
  std::vector<u32> targets_;
  std::vector<u64> path_;
  std::vector<TypeRef> argumentTypes_;
  std::vector<AttributeList::Parameter> parameters_;
  AttributeList attributes_;
};

class TextBodyReader : public BodyReader {
 public:
  TextBodyReader(const Outline& outline, const ModuleBuilder& module)
      : input_(outline.input),
        metadata_(outline, failurePosition_),
        builder_(module, metadata_),
        parser_(outline, module, builder_, failurePosition_) {}

  void read(u32, Function& function) override {
    try {
      parser_.parse(function);
    } catch (const Error& error) {
      failAtOffset(input_, failurePosition_, error);
    }
  }

 private:
  std::string_view input_;
  u32 failurePosition_ = 0;
  TextMetadata metadata_;
  FunctionBuilder builder_;
  BodyParser parser_;
};

}  // namespace

std::unique_ptr<BodyReader> newTextBodyReader(const Outline& outline, const ModuleBuilder& module) {
  return std::make_unique<TextBodyReader>(outline, module);
}

}  // namespace cg::reading
