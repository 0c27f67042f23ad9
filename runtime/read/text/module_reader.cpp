#include "read/text/module_reader.h"

#include "read/text/body_reader.h"
#include "read/text/metadata_reader.h"
#include "read/text/parser.h"

namespace cg::reading {
namespace {

constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

void expectEnd(Lexer& lexer, const Entity& entity) {
  if (lexer.token.offset != entity.end) lexer.rejectToken("the next definition");
}

void readDirectives(const Outline& outline, Lexer& lexer, Module& module) {
  std::string assembly;
  for (const Entity& directive : outline.directives) {
    lexer.seek(directive.start);
    if (lexer.acceptWord("module"_word)) {
      lexer.expectWord("asm");
      assembly += lexer.takeString(module.arena);
      if (!assembly.empty() && assembly.back() != '\n') assembly += '\n';
    } else {
      std::string_view* field = &module.sourceName;
      if (lexer.acceptWord("target"_word))
        field = lexer.token.word == "triple"_word ? &module.triple : &module.dataLayout;
      field == &module.dataLayout ? lexer.expectWord("datalayout") : lexer.advance();
      lexer.expect('=');
      *field = lexer.takeString(module.arena);
    }
    expectEnd(lexer, directive);
  }
  module.assembly = module.arena.copy(assembly);
}

/// Parses the entities of the outline, each kind after those that it refers to.
class TopLevelParser : Parser {
 public:
  TopLevelParser(Outline& outline, ModuleBuilder& builder, u32& failurePosition)
      : Parser(outline, builder.types, failurePosition),
        entities_(outline),
        builder_(builder),
        metadata_(outline, failurePosition) {
    arena_ = &builder.module.arena;
    foreignBlocks_ = &exportedBlocks_;
  }

  void parse() {
    for (const Outline::NamedType& named : outline_.types.items) {
      lexer_.blame(named.name);
      resolve(named);
    }
    for (Outline::AttributeGroup& group : entities_.attributeGroups.items) parseAttributeGroup(group);
    for (Outline::GlobalEntity& global : entities_.globals.items) parseGlobal(global);
    for (const Entity& named : outline_.namedMetadata) parseNamedMetadata(named);
    parseMentions();

    builder_.closeSymbols();
    for (const Outline::GlobalEntity& global : outline_.globals.items) {
      lexer_.blame(global.name);
      builder_.complete(outline_.symbolOf(global));
    }
  }

 private:
  void enter(const Entity& entity) {
    lexer_.blame(entity.name);
    lexer_.seek(entity.start);
  }

  void parseAttributeGroup(Outline::AttributeGroup& group) {
    enter(group);
    lexer_.expect('{');
    while (!lexer_.accept('}')) {
      if (token_.is(TokenKind::Hash) || !parseAttribute(group.set, &group.entries)) lexer_.rejectToken("an attribute");
    }
    expectEnd(lexer_, group);
  }

  void parseNamedMetadata(const Entity& named) {
    enter(named);
    builder_.addNamedMetadata(named.name.text, metadata_.operands(MetadataId(named.start)), metadata_);
  }

  /// The symbols and the scopes must be complete before any body is read.
  void parseMentions() {
    for (const auto& [offset, function] : outline_.syncScopes) {
      lexer_.seek(offset + 1);
      builder_.addSyncScope(lexer_.takeString(*arena_));
    }
    for (const auto& [offset, function] : outline_.blockAddresses) {
      lexer_.seek(offset + 1);
      if (parseSymbol() == outline_.symbolOf(outline_.globals.find(function, lexer_, *arena_))) continue;
      lexer_.seek(offset);
      parseBlockAddress();
    }
    for (const auto& [function, number] : exportedBlocks_) builder_.exportBlock(function, number);
  }

  void parseGlobal(Outline::GlobalEntity& entity) {
    enter(entity);
    symbol_ = {.name = entity.name.numbered ? "" : unescape(entity.name.text, *arena_), .kind = entity.kind};
    global_ = {.position = entity.name.offset};
    entries_.clear();
    attachments_.clear();
    statesExternal_ = false;
    if (entity.kind == Symbol::Kind::Function) {
      parseFunction(entity);
    } else {
      entity.kind == Symbol::Kind::Variable ? parseVariable() : parseAlias();
      expectEnd(lexer_, entity);
    }
    if (entity.kind == Symbol::Kind::Function || !entries_.empty()) symbol_.attributes = builder_.attributes(entries_);
    builder_.declare(symbol_, global_);
  }

  void parseVariable() {
    parseQualifiers();
    symbol_.constant = lexer_.acceptWord("constant"_word);
    if (!symbol_.constant) lexer_.expectWord("global");
    global_.valueType = parseType();
    symbol_.defined = !statesExternal_;
    if (symbol_.defined) global_.value = &parseConstant(global_.valueType);
    parseTrailer();
    symbol_.alignment = global_.attributes.function.alignment;
  }

  void parseAlias() {
    parseQualifiers();
    lexer_.expectWord(symbol_.kind == Symbol::Kind::Alias ? "alias" : "ifunc");
    global_.valueType = parseType();
    lexer_.expect(',');
    // An expression comes without its type.
    const bool bare = token_.word == "getelementptr"_word || castOperation(token_.word);
    global_.value = bare ? &parseConstant(types_.pointer()) : &parseTypedConstant();
    symbol_.addressSpace = global_.value->type->addressSpace;
    symbol_.defined = true;
    parseTrailer();
  }

  void parseFunction(Outline::GlobalEntity& entity) {
    symbol_.defined = token_.word == "define"_word;
    symbol_.addressSpace = builder_.layout.programSpace;
    lexer_.advance();
    parseQualifiers();
    global_.attributes.result = parseAttributes();
    TypeRef result = parseType();
    lexer_.take(TokenKind::Global, "the name of the function");

    entity.parameters = token_.offset;
    bool variadic = false;
    parameterTypes_.clear();
    parameters_.clear();
    lexer_.expect('(');
    parseList(')', [&] {
      if (variadic) lexer_.reject(token_, "'...' must come last");
      variadic = lexer_.acceptWord("..."_word);
      if (variadic) return;
      parameterTypes_.push_back(parseType());
      parseParameterAttributes(parameterTypes_.size() - 1, parameters_);
      if (token_.is(TokenKind::Local)) lexer_.advance();
    });
    global_.valueType = types_.function(result, parameterTypes_, variadic);
    global_.attributes.parameters = arena_->copy(std::span<const AttributeList::Parameter>(parameters_));

    while (token_.offset != entity.end &&
           (parseQualifier() || parseAttribute(global_.attributes.function, &entries_))) {
    }
    if (isIntrinsic(symbol_.name)) entries_.clear();
    symbol_.alignment = global_.attributes.function.alignment;
    if (!symbol_.defined) return expectEnd(lexer_, entity);
    symbol_.debugInfo = {};
    entity.attachments = arena_->copy<SourceFacts::Attachment>(attachments_);
    if (token_.offset != entity.body) lexer_.rejectToken("the function's body");
  }

  /// What follows the value of a variable or an alias.
  void parseTrailer() {
    while (lexer_.accept(',')) {
      if (token_.word == "sanitize_memtag"_word) refuse(token_.text);
      if (!parseQualifier() && !parseAttribute(global_.attributes.function))
        lexer_.rejectToken("a property of a global");
    }
    while (parseAttribute(global_.attributes.function, &entries_)) {
    }
  }

  void parseQualifiers() {
    while (parseQualifier()) {
    }
  }

  /// Takes one property of a global, and returns whether there was one. Their order is not checked.
  bool parseQualifier() {
    if (token_.is(TokenKind::Metadata)) {
      const std::string_view kind = lexer_.take(TokenKind::Metadata, "metadata").text;
      attach(symbol_, kind, outline_.metadataAt(token_));
      attachments_.push_back({kind, outline_.metadataAt(token_)});
      skipMetadata();
    } else if (token_.word == "addrspace"_word) {
      symbol_.addressSpace = types_.pointer(parseAddressSpace(0))->addressSpace;
    } else if (lexer_.acceptWord("thread_local"_word)) {
      symbol_.tls = parseTlsModel();
    } else if (lexer_.acceptWord("section"_word)) {
      symbol_.section = lexer_.takeString(*arena_);
    } else if (lexer_.acceptWord("comdat"_word)) {
      parseComdat();
    } else if (lexer_.acceptWord("personality"_word)) {
      if (symbol_.kind != Symbol::Kind::Function) lexer_.reject(token_, "only a function has a personality");
      global_.value = &parseTypedConstant();
    } else if (applyKeyword()) {
      lexer_.advance();
    } else {
      return parseConvention(symbol_.convention);
    }
    return true;
  }

  bool applyKeyword() {
    switch (token_.word) {
      case "private"_word: symbol_.linkage = Linkage::Private; break;
      case "internal"_word: symbol_.linkage = Linkage::Internal; break;
      case "weak"_word:
      case "weak_odr"_word: symbol_.linkage = Linkage::Weak; break;
      case "linkonce"_word:
      case "linkonce_odr"_word: symbol_.linkage = Linkage::LinkOnce; break;
      case "common"_word: symbol_.linkage = Linkage::Common; break;
      case "extern_weak"_word: symbol_.linkage = Linkage::ExternWeak; [[fallthrough]];
      case "external"_word: statesExternal_ = true; break;
      case "appending"_word: global_.appending = true; break;
      case "available_externally"_word: global_.availableExternally = true; break;
      case "hidden"_word: symbol_.visibility = Visibility::Hidden; break;
      case "protected"_word: symbol_.visibility = Visibility::Protected; break;
      case "dso_local"_word: symbol_.dsoLocal = true; break;
      case "unnamed_addr"_word: symbol_.unnamedAddress = true; break;
      case "dllimport"_word: symbol_.dllStorage = DllStorage::Import; break;
      case "dllexport"_word: symbol_.dllStorage = DllStorage::Export; break;
      // These are the default, or are for the optimiser and the sanitisers.
      case "default"_word:
      case "dso_preemptable"_word:
      case "local_unnamed_addr"_word:
      case "externally_initialized"_word:
      case "no_sanitize_address"_word:
      case "no_sanitize_hwaddress"_word:
      case "sanitize_address_dyninit"_word: break;
      case "gc"_word: refuse("a function with gc");
      case "prefix"_word: refuse("a function with prefix data");
      case "prologue"_word: refuse("a function with prologue data");
      case "partition"_word: refuse("a partition");
      case "code_model"_word: refuse("code_model");
      default: return false;
    }
    return true;
  }

  TlsModel parseTlsModel() {
    if (!lexer_.accept('(')) return TlsModel::GeneralDynamic;
    TlsModel model = TlsModel::LocalExec;
    if (lexer_.acceptWord("localdynamic"_word)) {
      model = TlsModel::LocalDynamic;
    } else if (lexer_.acceptWord("initialexec"_word)) {
      model = TlsModel::InitialExec;
    } else {
      lexer_.expectWord("localexec");
    }
    lexer_.expect(')');
    return model;
  }

  void parseComdat() {
    Token name = outline_.globals.items[builder_.globalCount()].name;
    if (lexer_.accept('(')) {
      name = lexer_.take(TokenKind::Comdat, "a comdat");
      lexer_.expect(')');
    }
    Lexer definition = lexer_;
    definition.seek(outline_.comdats.find(name, lexer_, *arena_).start);
    definition.expectWord("comdat");
    symbol_.comdat =
        builder_.comdat(unescape(name.text, *arena_), definition.take(TokenKind::Word, "a kind of comdat").text);
  }

  Outline& entities_;  ///< `outline_`, for filling in.
  ModuleBuilder& builder_;
  TextMetadata metadata_;
  std::vector<std::pair<SymbolId, u32>> exportedBlocks_;

  // The global that is being parsed
  Symbol symbol_;
  Global global_;
  bool statesExternal_ = false;
  std::vector<Attributes::Entry> entries_;
  std::vector<SourceFacts::Attachment> attachments_;
  std::vector<TypeRef> parameterTypes_;
  std::vector<AttributeList::Parameter> parameters_;
};

}  // namespace

TextModule::TextModule(std::string_view input, Module& module, const TargetChooser& chooseTarget) {
  if (input.starts_with(kByteOrderMark)) input.remove_prefix(kByteOrderMark.size());
  u32 failurePosition = 0;
  const auto located = [&](const auto& step) {
    try {
      step();
    } catch (const Error& error) {
      failAtOffset(input, failurePosition, error);
    }
  };
  located([&] {
    Lexer lexer(input, failurePosition);
    outline_.scan(input, lexer, module.arena);
    readDirectives(outline_, lexer, module);
  });
  builder_.emplace(module, chooseTarget);
  located([&] { TopLevelParser(outline_, *builder_, failurePosition).parse(); });
}

std::unique_ptr<BodyReader> TextModule::newBodyReader() const { return newTextBodyReader(outline_, *builder_); }

u64 TextModule::bodyBytes() const {
  u64 bytes = 0;
  for (const SymbolId function : builder_->module.bodies) {
    bytes += outline_.globals.items[function.index].end - outline_.globals.items[function.index].body;
  }
  return bytes;
}

std::unique_ptr<MetadataDecoder> TextModule::newDecoder() const {
  struct Position {
    std::string_view input;
    u32 failurePosition = 0;
  };
  struct Decoder final : Position, TextMetadata {
    explicit Decoder(const Outline& outline) : Position{outline.input}, TextMetadata(outline, failurePosition) {}
    void fill(MetadataId id, Metadata& node) override try { TextMetadata::fill(id, node); } catch (const Error& error) {
      failAtOffset(input, failurePosition, error);
    }
  };
  return std::make_unique<Decoder>(outline_);
}

}  // namespace cg::reading
