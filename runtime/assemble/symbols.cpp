#include "assemble/symbols.h"

#include "support/error.h"

namespace cg::assembling {

enum class Operator : u8 {
  Name,
  Modified,
  Either,
  Both,
  Equal,
  Unequal,
  AtMost,
  AtLeast,
  Less,
  Greater,
  Add,
  Subtract,
  Or,
  Xor,
  And,
  Multiply,
  Divide,
  Remainder,
  ShiftLeft,
  ShiftRight,
};

struct Node {
  Operator op = Operator::Name;
  u8 modifier = 0;
  SymbolId symbol;
  Expression left, right;
};

namespace {

/// Bounds the recursion, and the work that variables defined by one another can cause.
constexpr u32 kMostSteps = 1000;
constexpr u32 kDeepestNesting = 200;

struct BinaryOperator {
  std::string_view spelling;
  Operator op;
  u8 precedence;
};

/// The precedences are those of GNU as, and not those of C. A spelling comes before any that it starts with.
constexpr BinaryOperator kBinaryOperators[] = {
    {"||", Operator::Either, 1},     {"&&", Operator::Both, 2},    {"==", Operator::Equal, 3},
    {"!=", Operator::Unequal, 3},    {"<>", Operator::Unequal, 3}, {"<<", Operator::ShiftLeft, 6},
    {">>", Operator::ShiftRight, 6}, {"<=", Operator::AtMost, 3},  {">=", Operator::AtLeast, 3},
    {"<", Operator::Less, 3},        {">", Operator::Greater, 3},  {"+", Operator::Add, 4},
    {"-", Operator::Subtract, 4},    {"|", Operator::Or, 5},       {"^", Operator::Xor, 5},
    {"&", Operator::And, 5},         {"*", Operator::Multiply, 6}, {"/", Operator::Divide, 6},
    {"%", Operator::Remainder, 6}};

/// Arithmetic wraps, and a true comparison is all ones.
u64 fold(Operator op, i64 left, i64 right) {
  const auto a = static_cast<u64>(left);
  const auto b = static_cast<u64>(right);
  if ((op == Operator::Divide || op == Operator::Remainder) && b == 0) fail("division by zero");
  switch (op) {
    case Operator::Either: return a || b;
    case Operator::Both: return a && b;
    case Operator::Equal: return -u64{a == b};
    case Operator::Unequal: return -u64{a != b};
    case Operator::AtMost: return -u64{left <= right};
    case Operator::AtLeast: return -u64{left >= right};
    case Operator::Less: return -u64{left < right};
    case Operator::Greater: return -u64{left > right};
    case Operator::Add: return a + b;
    case Operator::Subtract: return a - b;
    case Operator::Or: return a | b;
    case Operator::Xor: return a ^ b;
    case Operator::And: return a & b;
    case Operator::Multiply: return a * b;
    case Operator::Divide: return right == -1 ? -a : left / right;
    case Operator::Remainder: return right == -1 ? 0 : left % right;
    case Operator::ShiftLeft: return b < 64 ? a << b : 0;
    default: return b < 64 ? a >> b : 0;
  }
}

i64 wrappingSum(i64 left, u64 right) { return static_cast<i64>(left + right); }

}  // namespace

Reg registerNamed(const Target& target, std::string_view word) {
  return word.empty() ? kNoReg : target.findRegister(toLower(word));
}

class Symbols::Parser {
 public:
  Parser(Symbols& symbols, Scanner& scanner, bool anyName) : symbols_(symbols), scanner_(scanner), anyName_(anyName) {}

  std::optional<Expression> whole() {
    for (const Modifier& modifier : modifiers()) {
      if (!modifier.prefix.empty() && scanner_.match(modifier.prefix)) return modified(modifier, binary(0));
    }
    return binary(0);
  }

 private:
  std::span<const Modifier> modifiers() const { return symbols_.target_.object.modifiers; }

  Expression make(const Node& node) { return {0, &(*symbols_.arena_.make<Node>() = node)}; }

  std::optional<Expression> modified(const Modifier& modifier, std::optional<Expression> subject) {
    if (!subject || !subject->node) return std::nullopt;
    return make({Operator::Modified, static_cast<u8>(&modifier - modifiers().data()), {}, *subject});
  }

  Expression apply(Operator op, Expression left, Expression right) {
    if (!left.node && !right.node) return {static_cast<i64>(fold(op, left.number, right.number))};
    return make({op, modifierOf(left), {}, left, right});
  }

  /// An operator with nothing after it is left for the caller.
  std::optional<Expression> binary(u8 looser) {
    std::optional<Expression> left = unary();
    while (left && !scanner_.atEnd()) {
      const Scanner before = scanner_;
      const auto* found = std::ranges::find_if(kBinaryOperators, [&](const BinaryOperator& candidate) {
        return scanner_.peek() == candidate.spelling.front() && scanner_.matchHere(candidate.spelling);
      });
      const bool binds = found != std::end(kBinaryOperators) && found->precedence > looser;
      const std::optional<Expression> right = binds ? binary(found->precedence) : std::nullopt;
      if (!right) {
        scanner_ = before;
        break;
      }
      left = apply(found->op, *left, *right);
    }
    return left;
  }

  std::optional<Expression> unary() {
    const char sign = scanner_.peek();
    if (std::string_view("+-~!(").find(sign) == std::string_view::npos) return primary();
    if (++depth_ > kDeepestNesting) fail("the expression is nested too deeply");
    scanner_.advance(1);
    const std::optional<Expression> inner = sign == '(' ? whole() : unary();
    --depth_;
    if (!inner || (sign == '(' && !scanner_.accept(')'))) return std::nullopt;
    if (sign == '-') return apply(Operator::Subtract, {}, *inner);
    if (sign == '~') return apply(Operator::Xor, *inner, {-1});
    return sign == '!' ? apply(Operator::And, apply(Operator::Equal, *inner, {}), {1}) : inner;
  }

  std::optional<Expression> primary() {
    const char first = scanner_.peek();
    if (isDigit(first) || first == '\'') {
      const std::string_view word = Scanner(scanner_).word();
      const size_t digits = word.find_first_not_of("0123456789");
      if (word.empty() || digits != word.size() - 1 || (word.back() != 'f' && word.back() != 'b'))
        return Expression{scanner_.integer()};
      scanner_.word();
      return symbols_.refer(symbols_.numbered(word.substr(0, digits), word.back() == 'f'));
    }
    const std::string name = scanner_.name();
    if (name.empty() || (!anyName_ && first != '"' && registerNamed(symbols_.target_, name))) return std::nullopt;
    if (const Expression* value = symbols_.constant(name)) return *value;
    const Expression symbol = symbols_.refer(name == "." ? symbols_.here() : symbols_.named(name));
    for (const Modifier& modifier : modifiers()) {
      if (!modifier.suffix.empty() && scanner_.match(modifier.suffix)) return modified(modifier, symbol);
    }
    return symbol;
  }

  Symbols& symbols_;
  Scanner& scanner_;
  bool anyName_;
  u32 depth_ = 0;
};

std::optional<Expression> Symbols::parse(Scanner& scanner, bool anyName) {
  const Scanner start = scanner;
  const std::optional<Expression> expression = Parser(*this, scanner, anyName).whole();
  if (!expression) scanner = start;
  return expression;
}

Expression Symbols::expect(Scanner& scanner) {
  const std::optional<Expression> expression = parse(scanner);
  if (!expression) fail("expected an expression");
  return *expression;
}

Expression Symbols::refer(SymbolId id) { return {0, &(*arena_.make<Node>() = {.symbol = id})}; }

u8 Symbols::modifierOf(Expression expression) { return expression.node ? expression.node->modifier : 0; }

// Names

SymbolId Symbols::named(std::string_view name) {
  if (const auto found = names_.find(name); found != names_.end()) return found->second;
  name = arena_.copy(name);
  const bool isTemporary = name.starts_with(kTemporaryPrefix) && name != kTemporaryPrefix;
  return names_[name] = object_.symbols.add(
             {.name = name.substr(isTemporary ? kTemporaryPrefix.size() : 0), .temporary = isTemporary});
}

std::string Symbols::nameOf(SymbolId id) const {
  const ObjectSymbol& symbol = object_.symbols[id];
  return std::string(symbol.temporary ? kTemporaryPrefix : "").append(symbol.name);
}

const Expression* Symbols::valueOf(SymbolId id) const {
  const auto found = variables_.find(id.index);
  return found == variables_.end() ? nullptr : &found->second;
}

const Expression* Symbols::constant(std::string_view name) const {
  const auto found = names_.find(name);
  if (found == names_.end()) return outer_ ? outer_->constant(name) : nullptr;
  const Expression* value = valueOf(found->second);
  return value && !value->node ? value : nullptr;
}

bool Symbols::isDefined(std::string_view name) const {
  const auto found = names_.find(name);
  if (found != names_.end() && (object_.symbols[found->second].isDefined() || valueOf(found->second))) return true;
  return outer_ && outer_->isDefined(name);
}

SymbolId Symbols::temporary() { return object_.symbols.add({.name = "label", .temporary = true}); }

SymbolId Symbols::here() {
  const SymbolId id = temporary();
  place(id);
  return id;
}

void Symbols::placeSectionNames() {
  for (SectionId id(0); id.index < object_.sections.size(); ++id.index) {
    const std::string_view name = object_.sections[id].name;
    if (!names_.contains(name) || isDefined(name)) continue;
    ObjectSymbol& symbol = object_.symbols[named(name)];
    if (symbol.binding == STB_LOCAL) symbol = {.name = symbol.name, .section = id, .temporary = true};
  }
}

void Symbols::place(SymbolId id) {
  if (object_.symbols[id].isDefined() || valueOf(id)) fail("'{}' is already defined", nameOf(id));
  object_.symbols[id].section = section;
  object_.symbols[id].value = object_.sections[section].size;
}

SymbolId Symbols::numbered(std::string_view digits, bool forwards) {
  NumberedLabel& label = numbered_[std::string(digits)];
  SymbolId& id = forwards ? label.next : label.previous;
  if (id) return id;
  return id = object_.symbols.add(
             {.name = arena_.copy(fmt::format("{}{}", digits, forwards ? 'f' : 'b')), .temporary = true});
}

SymbolId Symbols::defineLabel(std::string_view name) {
  const bool isNumbered = std::ranges::all_of(name, isDigit);
  const SymbolId id = isNumbered ? numbered(name, true) : named(name);
  if (isNumbered) numbered_[std::string(name)] = {id};
  place(id);
  return id;
}

SymbolId Symbols::defineVariable(std::string_view name, Expression value) {
  if (name == ".") fail("the current place cannot be set");
  SymbolId id = named(name);
  if (object_.symbols[id].isDefined()) fail("'{}' is already defined", name);
  // What was read before keeps the old value.
  if (const Expression* old = valueOf(id); old && old->node) {
    const ObjectSymbol symbol = object_.symbols[id];
    object_.symbols[id] = {.name = symbol.name, .temporary = true};
    id = names_.find(name)->second = object_.symbols.add(symbol);
  }
  variables_[id.index] = value;
  return id;
}

void Symbols::settle(SymbolId variable) {
  const Sum sum = evaluate(*valueOf(variable));
  ObjectSymbol& symbol = object_.symbols[variable];
  if (sum.isNumber()) {
    symbol.absolute = true;
    symbol.value = sum.addend;
  } else if (sum.plus && !sum.minus && sum.modifier == 0 && object_.symbols[sum.plus].section) {
    const ObjectSymbol& base = object_.symbols[sum.plus];
    symbol.section = base.section;
    symbol.value = base.value + sum.addend;
    if (symbol.type == STT_NOTYPE) symbol.type = base.type;
    if (symbol.size == 0) symbol.size = base.size;
  } else if (symbol.binding != STB_LOCAL) {
    fail("'{}' stands for something that has no place in this file", nameOf(variable));
  }
}

// Values

Sum Symbols::evaluate(Expression expression, SectionId place) const {
  u32 steps = 0;
  return evaluate(expression, place, steps);
}

std::optional<Sum> Symbols::evaluateSoFar(Expression expression) const {
  try {
    return evaluate(expression);
  } catch (const Error&) {
    return std::nullopt;
  }
}

i64 Symbols::number(Expression expression) const {
  const Sum sum = evaluate(expression);
  if (sum.isNumber()) return sum.addend;
  // The linker may choose another definition of a weak symbol, but the distance in this file is known.
  if (sum.plus && sum.minus && sum.modifier == 0) {
    const ObjectSymbol& plus = object_.symbols[sum.plus];
    const ObjectSymbol& minus = object_.symbols[sum.minus];
    if (plus.section && plus.section == minus.section) return wrappingSum(sum.addend, plus.value - minus.value);
  }
  fail("expected a constant, but this depends on '{}'", nameOf(sum.plus ? sum.plus : sum.minus));
}

/// Adds two sums. A symbol cancels one that is subtracted if the linker cannot move the two apart.
Sum Symbols::combine(Sum left, Sum right, SectionId place) const {
  Sum sum = {.addend = wrappingSum(left.addend, right.addend)};
  for (Sum* adding : {&left, &right}) {
    for (Sum* subtracting : {&left, &right}) {
      if (!adding->plus || !subtracting->minus || adding->modifier != 0) continue;
      const ObjectSymbol& plus = object_.symbols[adding->plus];
      const ObjectSymbol& minus = object_.symbols[subtracting->minus];
      if (adding->plus != subtracting->minus && !object_.isFixedDistance(plus, minus)) continue;
      if (plus.type == STT_FUNC && minus.temporary && minus.type == STT_NOTYPE && minus.section == place) continue;
      sum.addend = wrappingSum(sum.addend, plus.value - minus.value);
      adding->plus = subtracting->minus = {};
    }
  }
  if ((left.plus && right.plus) || (left.minus && right.minus)) fail("no relocation can express this sum of symbols");
  return {left.plus ? left.plus : right.plus, left.minus ? left.minus : right.minus, sum.addend,
          std::max(left.modifier, right.modifier)};
}

Sum Symbols::evaluate(Expression expression, SectionId place, u32& steps) const {
  if (!expression.node) return {.addend = expression.number};
  if (++steps > kMostSteps) fail("the expression is too long, or is defined in terms of itself");
  const Node& node = *expression.node;
  if (node.op == Operator::Name) {
    const Expression* value = object_.symbols[node.symbol].section ? nullptr : valueOf(node.symbol);
    return value ? evaluate(*value, place, steps) : Sum{node.symbol};
  }
  if (node.op != Operator::Add && node.op != Operator::Subtract) place = {};
  Sum left = evaluate(node.left, place, steps);
  if (node.op == Operator::Modified) {
    if (!left.plus || left.modifier != 0) fail("a modifier needs a symbol");
    left.modifier = node.modifier;
    return left;
  }
  const Sum right = evaluate(node.right, place, steps);
  if (node.op == Operator::Add) return combine(left, right, place);
  if (node.op == Operator::Subtract && right.modifier == 0)
    return combine(left, {right.minus, right.plus, static_cast<i64>(-static_cast<u64>(right.addend))}, place);
  if (!left.isNumber() || !right.isNumber()) fail("an address can only be added or subtracted");
  return {.addend = static_cast<i64>(fold(node.op, left.addend, right.addend))};
}

}  // namespace cg::assembling
