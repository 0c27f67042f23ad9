#include "ir/instr.h"
#include "read/text/numbers.h"
#include "read/text/parser.h"

namespace cg::reading {
namespace {

using Kind = Constant::Kind;

}  // namespace

Op binaryOperation(u64 word) {
  switch (word) {
    case "add"_word: return Op::Add;
    case "sub"_word: return Op::Sub;
    case "mul"_word: return Op::Mul;
    case "udiv"_word: return Op::UDiv;
    case "sdiv"_word: return Op::SDiv;
    case "urem"_word: return Op::URem;
    case "srem"_word: return Op::SRem;
    case "and"_word: return Op::And;
    case "or"_word: return Op::Or;
    case "xor"_word: return Op::Xor;
    case "shl"_word: return Op::Shl;
    case "lshr"_word: return Op::LShr;
    case "ashr"_word: return Op::AShr;
    case "fadd"_word: return Op::FAdd;
    case "fsub"_word: return Op::FSub;
    case "fmul"_word: return Op::FMul;
    case "fdiv"_word: return Op::FDiv;
    case "frem"_word: return Op::FRem;
    default: return Op::None;
  }
}

std::optional<Cast> castOperation(u64 word) {
  switch (word) {
    case "trunc"_word: return Cast::Trunc;
    case "zext"_word: return Cast::ZExt;
    case "sext"_word: return Cast::SExt;
    case "fptoui"_word: return Cast::FPToUI;
    case "fptosi"_word: return Cast::FPToSI;
    case "uitofp"_word: return Cast::UIToFP;
    case "sitofp"_word: return Cast::SIToFP;
    case "fptrunc"_word: return Cast::FPTrunc;
    case "fpext"_word: return Cast::FPExt;
    case "ptrtoint"_word: return Cast::PointerToInteger;
    case "ptrtoaddr"_word: return Cast::PointerToAddress;
    case "inttoptr"_word: return Cast::IntegerToPointer;
    case "bitcast"_word: return Cast::Bitcast;
    case "addrspacecast"_word: return Cast::AddressSpace;
    default: return std::nullopt;
  }
}

u8 Parser::parseFlags() {
  for (u8 flags = 0;; lexer_.skip()) {
    switch (token_.word) {
      case "nsw"_word:
      case "nusw"_word:
      case "inbounds"_word: flags |= kNoSignedWrap; break;
      case "nuw"_word: flags |= kNoUnsignedWrap; break;
      case "exact"_word: flags |= kExact; break;
      case "disjoint"_word: flags |= kDisjoint; break;
      case "inrange"_word: lexer_.advance(); break;
      case "fast"_word: fastMath_ |= kContract | kApproximate; break;
      case "contract"_word: fastMath_ |= kContract; break;
      case "afn"_word: fastMath_ |= kApproximate; break;
      // These only give freedom, which we do not use.
      case "nneg"_word:
      case "samesign"_word:
      case "nnan"_word:
      case "ninf"_word:
      case "nsz"_word:
      case "arcp"_word:
      case "reassoc"_word: break;
      default: return flags;
    }
  }
}

SymbolId Parser::parseSymbol() {
  return outline_.symbolOf(outline_.globals.find(lexer_.take(TokenKind::Global, "a global"), lexer_, *arena_));
}

const Constant& Parser::parseConstant(TypeRef type) {
  type->requireSized();
  Constant& constant = newConstant(*arena_, type);
  switch (token_.kind) {
    case TokenKind::Integer:
      if (!type->is(TypeKind::Integer)) lexer_.rejectToken(fmt::format("a constant of type {}", type->name()));
      type->lowered.bits() <= 64 ? constant.setNumber(token_.number) : setWideInteger(constant, token_.text, *arena_);
      lexer_.advance();
      break;
    case TokenKind::Float:
      if (!type->is(TypeKind::Float) || !setFloat(constant, token_.text, *arena_)) {
        lexer_.rejectToken(fmt::format("a constant of type {}", type->name()));
      }
      lexer_.advance();
      break;
    case TokenKind::Global:
      constant.kind = Kind::Symbol;
      constant.symbol = parseSymbol();
      break;
    case TokenKind::Word: parseWordConstant(constant); break;
    default: parseAggregate(constant);
  }
  return constant;
}

void Parser::parseAggregate(Constant& constant) {
  TypeRef type = constant.type;
  if (type->is(TypeKind::Array)) {
    lexer_.expect('[');
    parseOperands(constant, Kind::Aggregate, ']');
  } else if (type->is(TypeKind::Vector)) {
    lexer_.expect('<');
    parseOperands(constant, Kind::Aggregate, '>');
  } else if (type->is(TypeKind::Struct)) {
    if (type->packed) lexer_.expect('<');
    lexer_.expect('{');
    parseOperands(constant, Kind::Aggregate, '}');
    if (type->packed) lexer_.expect('>');
  } else {
    lexer_.rejectToken("a value");
  }
  require(constant.operands().size() == type->count, "a constant has the wrong number of members");
}

void Parser::parseOperands(Constant& constant, Kind kind, char close) {
  const NestingGuard guard(depth_);
  const size_t first = constantStack_.size();
  parseList(close, [&] {
    constantStack_.push_back(&parseTypedConstant());
    if (kind != Kind::Cast) return;
    lexer_.expectWord("to");
    requireType(parseType(), constant.type);
  });
  constant.kind = kind;
  constant.setItems(arena_->copy(std::span<const Constant* const>(constantStack_).subspan(first)));
  constantStack_.resize(first);
}

void Parser::parseWordConstant(Constant& constant) {
  TypeRef type = constant.type;
  const Token keyword = token_;
  const auto check = [&](bool fits) {
    if (!fits) lexer_.reject(keyword, fmt::format("this is not a constant of type {}", type->name()));
  };
  const auto parseExpression = [&](Kind kind, size_t operandCount) {
    parseFlags();
    lexer_.expect('(');
    parseOperands(constant, kind, ')');
    check(constant.operands().size() == operandCount);
  };
  lexer_.advance();
  switch (keyword.word) {
    case "null"_word: return check(type->is(TypeKind::Pointer));
    case "zeroinitializer"_word: return;
    case "undef"_word:
    case "poison"_word: constant.kind = Kind::Undefined; return;
    case "true"_word:
    case "false"_word: check(type->lowered == kBool); return constant.setNumber(keyword.word == "true"_word);
    case "c"_word:
      constant.setText(Kind::Bytes, lexer_.takeString(*arena_));
      return check(type == types_.array(types_.integer(8), constant.text().size()));
    case "splat"_word: check(type->is(TypeKind::Vector)); return parseExpression(Kind::Splat, 1);
    case "asm"_word: return parseInlineAsm(constant);
    case "getelementptr"_word:
      parseFlags();
      lexer_.expect('(');
      constant.indexed = parseType();
      lexer_.expect(',');
      parseOperands(constant, Kind::ElementAddress, ')');
      return check(!constant.operands().empty());
    case "blockaddress"_word:
      constant.kind = Kind::BlockAddress;
      std::tie(constant.symbol, constant.number) = parseBlockAddress();
      return;
    case "dso_local_equivalent"_word:
    case "no_cfi"_word:
    case "ptrauth"_word:
    case "extractelement"_word:
    case "insertelement"_word:
    case "shufflevector"_word: lexer_.skip(); return constant.setText(Kind::Unsupported, keyword.text);
    default: break;
  }
  if (const std::optional<Cast> cast = castOperation(keyword.word)) {
    constant.cast = *cast;
    return parseExpression(Kind::Cast, 1);
  }
  constant.op = binaryOperation(keyword.word);
  if (constant.op == Op::None) lexer_.reject(keyword, fmt::format("expected a value, but found '{}'", keyword.text));
  parseExpression(Kind::Binary, 2);
}

void Parser::parseInlineAsm(Constant& constant) {
  lexer_.acceptWord("sideeffect"_word);  // We take every statement to have one.
  const Constant::AsmOptions options = {lexer_.acceptWord("alignstack"_word), lexer_.acceptWord("inteldialect"_word),
                                        lexer_.acceptWord("unwind"_word)};
  const std::string_view assembly = lexer_.takeString(*arena_);
  lexer_.expect(',');
  constant.setInlineAsm(*arena_, assembly, lexer_.takeString(*arena_), options);
}

std::pair<SymbolId, u32> Parser::parseBlockAddress() {
  lexer_.expect('(');
  const SymbolId function = parseSymbol();
  lexer_.expect(',');
  const Token label = lexer_.take(TokenKind::Local, "a block");
  lexer_.expect(')');
  if (function == function_) return {function, blocks_.numberOf(label)};

  if (std::exchange(otherFunction_, function) != function) {
    const Outline::GlobalEntity& owner = outline_.globals.items[function.index];
    otherBlocks_.reset(owner.end - owner.start);
    if (owner.body) otherBlocks_.addLabels(lexer_, owner.body);
  }
  const u32 count = otherBlocks_.size();
  const u32 number = otherBlocks_.numberOf(label);
  if (number >= count) lexer_.reject(label, "the function has no block with this label");
  if (foreignBlocks_) foreignBlocks_->emplace_back(function, number);
  return {function, number};
}

void Parser::skipMetadata() {
  lexer_.acceptWord("distinct"_word);
  if (!token_.is(TokenKind::Metadata) && !token_.is('!')) lexer_.rejectToken("metadata");
  // Unless it is a number, a string or a list of fields follows.
  if (!token_.numbered) lexer_.advance();
  lexer_.skip();
}

}  // namespace cg::reading
