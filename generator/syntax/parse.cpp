// Runs the ANTLR parser, and turns its tree into ours.
#include <filesystem>
#include <fstream>
#include <set>
#include <sstream>

#include "DescriptionLexer.h"
#include "DescriptionParser.h"
#include "syntax/tree.h"

namespace cg::gen {
namespace {

using P = DescriptionParser;
using Tokens = std::vector<std::unique_ptr<antlr4::Token>>;

bool awaitsMore(const antlr4::Token& token) {
  static const std::set<std::string> kOpenEnded = {"=>", "=", ",", ";", "&&", "||", "|", "+", "?", "in"};
  return kOpenEnded.contains(token.getText());
}

bool continuesLine(const antlr4::Token& token) {
  static const std::set<std::string> kContinuing = {"=>", "if", "?", ":", "&&", "||", "|"};
  return kContinuing.contains(token.getText());
}

/// The two adjustments that the top of the grammar describes.
Tokens adjust(Tokens raw) {
  Tokens kept;
  int depth = 0;
  for (std::unique_ptr<antlr4::Token>& token : raw) {
    const std::string text = token->getText();
    antlr4::Token* previous = kept.empty() ? nullptr : kept.back().get();
    if (text == "\n" && (!previous || depth > 0 || previous->getText() == "\n" || awaitsMore(*previous))) continue;
    if (previous && previous->getText() == "\n" && continuesLine(*token)) kept.pop_back();
    if (text == "(" && previous && previous->getStopIndex() + 1 == token->getStartIndex() &&
        (previous->getType() == P::NAME || previous->getText() == "select" || previous->getText() == "vector")) {
      dynamic_cast<antlr4::CommonToken&>(*token).setType(P::ARGUMENTS);
    }
    if (text == "(") ++depth;
    if (text == ")" && depth > 0) --depth;
    if (text == "=>" || text == "{" || text == "}") depth = 0;  // Limits the harm of a missing parenthesis.
    kept.push_back(std::move(token));
  }
  return kept;
}

class FileParser : public antlr4::BaseErrorListener {
 public:
  FileParser(const SourceFile& file, Diagnostics& diagnostics) : file_(file), diagnostics_(diagnostics) {}

  std::vector<Declaration> parse() {
    antlr4::ANTLRInputStream input(file_.text + "\n");
    DescriptionLexer lexer(&input);
    lexer.removeErrorListeners();
    lexer.addErrorListener(this);
    Tokens tokens = adjust(lexer.getAllTokens());
    if (tokens.empty()) return {};
    tokens.push_back(lexer.nextToken());
    antlr4::ListTokenSource source(std::move(tokens));
    antlr4::CommonTokenStream stream(&source);
    P parser(&stream);
    parser.removeErrorListeners();
    parser.addErrorListener(this);
    P::DescriptionContext* tree = parser.description();
    return malformed_ ? std::vector<Declaration>() : declarations(tree->declaration());
  }

  void syntaxError(antlr4::Recognizer* /*recognizer*/, antlr4::Token* token, size_t line, size_t column,
                   const std::string& /*message*/, std::exception_ptr /*cause*/) override {
    malformed_ = true;
    if (std::exchange(lastErrorLine_, line) == line) return;
    std::string found = "character";
    if (token) found = token->getText() == "\n" ? "end of line" : fmt::format("'{}'", token->getText());
    if (token && token->getType() == antlr4::Token::EOF) found = "end of file";
    diagnostics_.report({{&file_, static_cast<u32>(line), static_cast<u32>(column + 1)}, "unexpected " + found});
  }

 private:
  Location at(const antlr4::Token* token) const {
    return {&file_, static_cast<u32>(token->getLine()), static_cast<u32>(token->getCharPositionInLine() + 1)};
  }

  Expr node(Expr::Kind kind, antlr4::ParserRuleContext* context, std::string text = {},
            std::vector<Expr> children = {}) const {
    return {.kind = kind, .where = at(context->getStart()), .text = std::move(text), .children = std::move(children)};
  }

  template <class Context>
  std::vector<Expr> convertAll(const std::vector<Context*>& contexts) const {
    std::vector<Expr> converted;
    converted.reserve(contexts.size());
    for (Context* context : contexts) converted.push_back(convert(context));
    return converted;
  }

  static std::string unquote(const std::string& literal) { return literal.substr(1, literal.size() - 2); }

  Expr convert(P::NameContext* name) const { return node(Expr::Kind::Name, name, name->getText()); }

  Expr convert(P::ExpressionContext* context) const {
    using Kind = Expr::Kind;
    std::vector<Expr> parts = convertAll(context->getRuleContexts<P::ExpressionContext>());
    if (auto* call = dynamic_cast<P::CallContext*>(context)) {
      Expr result = node(Kind::Call, call, call->name(0)->getText(), convertAll(call->argument()));
      if (call->name().size() > 1) result.suffix = call->name(1)->getText();
      return result;
    }
    if (dynamic_cast<P::SliceContext*>(context)) {
      if (parts.size() == 2) parts.push_back(parts.back());
      return node(Kind::Slice, context, {}, std::move(parts));
    }
    if (auto* unary = dynamic_cast<P::UnaryContext*>(context))
      return node(Kind::Unary, unary, unary->op->getText(), parts);
    if (auto* binary = dynamic_cast<P::BinaryContext*>(context))
      return node(Kind::Binary, binary, binary->op->getText(), parts);
    if (dynamic_cast<P::ConditionalContext*>(context)) return node(Kind::Conditional, context, {}, std::move(parts));
    if (dynamic_cast<P::TupleContext*>(context))
      return parts.size() == 1 ? parts[0] : node(Kind::Tuple, context, {}, parts);
    if (dynamic_cast<P::StringContext*>(context)) return node(Kind::String, context, unquote(context->getText()));
    return node(dynamic_cast<P::NumberContext*>(context) ? Kind::Number : Kind::Name, context, context->getText());
  }

  Expr convert(P::ArgumentContext* context) const {
    if (auto* annotated = dynamic_cast<P::AnnotatedContext*>(context)) {
      Expr result = node(Expr::Kind::Annotated, context, annotated->name(0)->getText());
      result.suffix = annotated->name(1)->getText();
      return result;
    }
    if (auto* bound = dynamic_cast<P::BoundContext*>(context)) {
      return node(Expr::Kind::Bound, context, bound->name()->getText(), {convert(bound->expression())});
    }
    return convert(dynamic_cast<P::PlainContext&>(*context).expression());
  }

  Expr convert(P::PatternContext* context) const {
    Expr pattern = convert(context->argument());
    if (!context->expression()) return pattern;
    return node(Expr::Kind::When, context, {}, {pattern, convert(context->expression())});
  }

  Expr convert(P::ItemContext* context) const {
    Expr item = context->word ? node(Expr::Kind::Name, context, "in") : convert(context->expression());
    item.afterComma = context->comma != nullptr;
    return item;
  }

  void appendStatement(P::StatementContext* context, std::vector<Expr>& statements) const {
    std::vector<Expr> parts = convertAll(context->getRuleContexts<P::ExpressionContext>());
    if (auto* let = dynamic_cast<P::LetContext*>(context)) {
      for (P::NameContext* name : let->name()) parts.push_back(convert(name));
      statements.push_back(node(Expr::Kind::Let, context, {}, std::move(parts)));
    } else if (auto* assignment = dynamic_cast<P::AssignmentContext*>(context)) {
      statements.push_back(node(Expr::Kind::Assignment, context, assignment->name()->getText(), std::move(parts)));
    } else if (auto* labelled = dynamic_cast<P::LabelledContext*>(context)) {
      statements.push_back(node(Expr::Kind::Label, context, labelled->name()->getText()));
      if (labelled->statement()) appendStatement(labelled->statement(), statements);
    } else {
      statements.push_back(parts.size() == 1 ? parts[0] : node(Expr::Kind::When, context, {}, parts));
    }
  }

  Expr convert(P::StatementsContext* context) const {
    Expr sequence = node(Expr::Kind::Sequence, context);
    for (P::StatementContext* statement : context->statement()) appendStatement(statement, sequence.children);
    return sequence;
  }

  /// Fills in the parts that many kinds of declaration share.
  Declaration begin(Declaration::Kind kind, antlr4::ParserRuleContext* context) const {
    Declaration result{.kind = kind, .where = at(context->getStart()), .keyword = context->getStart()->getText()};
    if (auto* name = context->getRuleContext<P::NameContext>(0)) result.name = convert(name);
    if (auto* guard = context->getRuleContext<P::GuardContext>(0)) result.guard = convert(guard->expression());
    if (auto* body = context->getRuleContext<P::StatementsContext>(0)) result.body = convert(body);
    if (auto* parameters = context->getRuleContext<P::ParametersContext>(0)) {
      for (P::ParameterContext* parameter : parameters->parameter()) {
        const std::vector<Expr> names = convertAll(parameter->name());
        result.parameters.push_back({names.front(), {names.begin() + 1, names.end()}});
      }
    }
    result.items = convertAll(context->getRuleContexts<P::ItemContext>());
    return result;
  }

  Declaration rule(P::RewriteRuleContext* context, std::string set) const {
    Declaration result = begin(Declaration::Kind::Rule, context);
    result.keyword = std::move(set);
    result.items = convertAll(context->pattern());
    return result;
  }

  Declaration setting(P::SettingContext* context) const {
    Declaration result = begin(Declaration::Kind::Setting, context);
    for (P::SettingContext* member : context->setting()) result.members.push_back(setting(member));
    return result;
  }

  Declaration instruction(P::InstructionContext* context) const {
    Declaration result = begin(Declaration::Kind::Instruction, context);
    for (P::PropertyContext* property : context->property()) {
      if (property->setting()) {
        result.members.push_back(setting(property->setting()));
        continue;
      }
      if (result.body) diagnostics_.report({at(property->getStart()), "an instruction has only one 'does'"});
      result.body = convert(property->statements());
    }
    return result;
  }

  Declaration declaration(P::DeclarationContext* context) const {
    using Kind = Declaration::Kind;
    if (context->helper()) return begin(Kind::Helper, context->helper());
    if (auto* rewrite = context->rewrite())
      return rule(rewrite->rewriteRule(), rewrite->ruleSet->getText() + (rewrite->isVector ? "Vector" : ""));
    if (context->instruction()) return instruction(context->instruction());
    if (context->setting()) return setting(context->setting());
    if (auto* matcher = context->matcher()) {
      Declaration result = begin(Kind::Matcher, matcher);
      for (P::RewriteRuleContext* member : matcher->rewriteRule()) result.members.push_back(rule(member, "matcher"));
      return result;
    }
    if (auto* operand = context->operand()) {
      Declaration result = begin(Kind::Operand, operand);
      result.items = {convert(operand->name(1))};
      for (P::FormContext* form : operand->form()) result.members.push_back(begin(Kind::Form, form));
      return result;
    }
    P::FamilyContext* family = context->family();
    Declaration result = begin(Kind::Family, family);
    for (P::NameContext* name : family->name()) result.parameters.push_back({convert(name)});
    result.items = convertAll(family->expression());
    result.members = declarations(family->declaration());
    return result;
  }

  std::vector<Declaration> declarations(const std::vector<P::DeclarationContext*>& contexts) const;

  const SourceFile& file_;
  Diagnostics& diagnostics_;
  bool malformed_ = false;
  size_t lastErrorLine_ = 0;
};

std::vector<Declaration> FileParser::declarations(const std::vector<P::DeclarationContext*>& contexts) const {
  std::vector<Declaration> result;
  for (P::DeclarationContext* context : contexts) {
    if (!context->include()) {
      result.push_back(declaration(context));
      continue;
    }
    const auto path =
        std::filesystem::path(file_.path).parent_path() / unquote(context->include()->STRING()->getText());
    if (!std::filesystem::is_regular_file(path)) {
      diagnostics_.report({at(context->getStart()), fmt::format("cannot find '{}'", path.string())});
      continue;
    }
    std::ranges::move(parseFile(path.lexically_normal(), file_.isPrelude, diagnostics_), std::back_inserter(result));
  }
  return result;
}

}  // namespace

std::vector<Declaration> parseFile(const std::string& path, bool isPrelude, Diagnostics& diagnostics) {
  if (std::ranges::count(diagnostics.files, path, &SourceFile::path) > 0) return {};
  const std::ifstream stream(path, std::ios::binary);
  std::ostringstream text;
  text << stream.rdbuf();
  const SourceFile& file = diagnostics.files.emplace_back(SourceFile{path, text.str(), isPrelude});
  if (!stream) diagnostics.report({{&file}, "cannot read the file"});
  try {
    return FileParser(file, diagnostics).parse();
  } catch (const std::range_error&) {
    diagnostics.report({{&file}, "the file is not UTF-8"});
    return {};
  }
}

}  // namespace cg::gen
