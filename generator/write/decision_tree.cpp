#include "write/decision_tree.h"

#include <algorithm>
#include <span>

#include "write/terms.h"

namespace cg::gen {
namespace {

using Kind = Pattern::Kind;

bool isConstant(const Pattern& pattern) { return pattern.kind == Kind::Literal || pattern.kind == Kind::Number; }

/// Numbers are always on the right of a commutative operation, and two plain variables match either way round.
std::vector<Pattern> commutations(const Pattern& pattern) {
  std::vector<Pattern> variants = {pattern};
  for (size_t i = 0; i < pattern.children.size(); ++i) {
    std::vector<Pattern> extended;
    for (const Pattern& variant : variants) {
      for (const Pattern& child : commutations(pattern.children[i])) extended.emplace_back(variant).children[i] = child;
    }
    variants = std::move(extended);
  }
  if (pattern.kind != Kind::Operation || !(pattern.operation->traits & kCommutative)) return variants;
  const Pattern& left = pattern.children[0];
  const Pattern& right = pattern.children[1];
  if (isConstant(right) || (left.kind == Kind::Any && right.kind == Kind::Any)) return variants;
  for (size_t i = 0, count = variants.size(); i < count; ++i) {
    Pattern swapped = variants[i];
    std::swap(swapped.children[0], swapped.children[1]);
    variants.push_back(std::move(swapped));
  }
  return variants;
}

class Flattener {
 public:
  Flattener(const Model& model, Subject subject) : model_(model), subject_(subject) {}

  Candidate run(const std::vector<Pattern>& patterns, bool guarded) {
    for (size_t i = 0; i < patterns.size(); ++i) {
      if (subject_ == Subject::Allocated) {
        allocatedInstruction(patterns[i], i == 0 ? "root" : fmt::format("rw.following({})", i));
      } else if (subject_ == Subject::Operation) {
        test("root.op", patterns[i].operation->identifier);
        operation(patterns[i], "root");
        bind(patterns[i].variable, patterns[i].sort, "root.result()");
      } else {
        value(patterns[i], "value");
      }
    }
    candidate_.priority = {patterns[0].where.file->isPrelude ? Origin::Prelude : Origin::Target, size_,
                           guarded || typed_};
    return candidate_;
  }

 private:
  void test(std::string subject, std::string label = {}) {
    candidate_.tests.push_back({std::move(subject), std::move(label)});
  }

  void bind(const std::string& variable, const Sort& sort, const std::string& text) {
    if (variable.empty()) return;
    if (bound_.insert(variable).second)
      return candidate_.bindings.line("const {} {} = {};", cppType(sort), variableName(variable), text);
    candidate_.conditions.push_back(
        fmt::format("{0}{2} == {1}{2}", variableName(variable), text, sort.kind == Sort::Register ? ".reg" : ""));
    if (sort.kind != Sort::TypeName) ++size_;
  }

  void type(const Pattern& pattern, const std::string& value) {
    const std::string text = fmt::format("rw.typeOf({})", value);
    if (pattern.type) test(text + ".code()", spell(pattern.type) + ".code()");
    typed_ |= static_cast<bool>(pattern.type);
    bind(pattern.typeVariable, {Sort::TypeName}, text);
  }

  void operation(const Pattern& pattern, const std::string& instr) {
    const Operation& op = *pattern.operation;
    size_ += 4;
    type(pattern,
         op.results.starts_with('T') ? instr + ".result()" : fmt::format("{}.input({})", instr, op.operands.find('T')));
    for (size_t i = 0; i < pattern.children.size(); ++i) {
      if (op.operands[i] == '#') {
        leaf(pattern.children[i], fmt::format("{}.use({})", instr, i));
      } else {
        value(pattern.children[i], fmt::format("{}.input({})", instr, i));
      }
    }
  }

  void constant(const Pattern& pattern, const std::string& value, std::string_view kind) {
    size_ += pattern.kind == Kind::Literal ? 3 : 2;
    test(fmt::format("rw.kindOf({})", value), fmt::format("Value::Kind::{}", kind));
    const std::string bits = fmt::format("rw.bits({})", value);
    if (pattern.kind == Kind::Literal) test(bits, spell(pattern.number));
    if (pattern.operand) test(fmt::format("fits{}({})", pattern.operand->name, bits));
    typed_ |= pattern.operand != nullptr;
    bind(pattern.variable, pattern.sort,
         pattern.sort.kind == Sort::Int ? bits : fmt::format("rw.referenceTo({})", value));
  }

  void value(const Pattern& pattern, const std::string& text) {
    switch (pattern.kind) {
      case Kind::Literal:
      case Kind::Number: return constant(pattern, text, "Number");
      case Kind::Symbol: return constant(pattern, text, "Symbol");
      case Kind::Slot: return constant(pattern, text, "Slot");
      case Kind::Label: return constant(pattern, text, "Label");
      case Kind::Compound:
        size_ += 2;
        type(pattern, text);
        candidate_.bindings.line("{} {};", fieldsType(*pattern.operand), variableName(pattern.variable));
        candidate_.conditions.push_back(
            fmt::format("match{}(rw, {}, {})", pattern.operand->name, text, variableName(pattern.variable)));
        return;
      case Kind::Operation: {
        const std::string instr = fmt::format("rw.definition({})", text);
        const bool reads = pattern.operation->traits & kReads;
        test(fmt::format("rw.opOf({})", text), pattern.operation->identifier);
        candidate_.conditions.push_back(fmt::format("rw.{}({})",
                                                    reads                          ? "canAbsorb"
                                                    : subject_ == Subject::Operand ? "foldsIntoOperand"
                                                                                   : "folds",
                                                    text));
        if (reads) candidate_.absorbed.push_back(text);
        operation(pattern, instr);
        break;
      }
      default: type(pattern, text);
    }
    bind(pattern.variable, pattern.sort, text);
  }

  /// An attribute, or any operand after allocation but a compound one.
  void leaf(const Pattern& pattern, const std::string& operand) {
    const std::string number = fmt::format("rw.immediate({})", operand);
    if (pattern.kind == Kind::Literal || pattern.kind == Kind::Number) {
      size_ += pattern.kind == Kind::Literal ? 3 : 2;
      if (subject_ == Subject::Allocated) test(operand + ".isImmediate()");
      if (pattern.kind == Kind::Literal) test(number, spell(pattern.number));
      if (pattern.operand) test(fmt::format("fits{}({})", pattern.operand->name, number));
    } else if (pattern.kind == Kind::Register && pattern.number != 0) {
      size_ += 3;
      test(operand + ".reg", registerName(model_, pattern.number));
    } else if (pattern.registerClass) {
      size_ += 1;
      test(fmt::format("rw.isIn({}, {} /* {} */)", operand, pattern.registerClass->allocatedAs,
                       pattern.registerClass->name));
    }
    const Sort::Kind sort = pattern.sort.kind;
    bind(pattern.variable, pattern.sort,
         sort == Sort::Int
             ? number
             : fmt::format(fmt::runtime(sort == Sort::Register ? "Operand::physical({}.reg)" : "rw.reference({})"),
                           operand));
  }

  void allocatedInstruction(const Pattern& pattern, const std::string& instr) {
    size_ += 4;
    test(instr + ".op", pattern.operation ? pattern.operation->identifier : opcodeOf(*pattern.instruction));
    if (pattern.operation) {
      for (size_t i = 0; i < pattern.children.size(); ++i)
        leaf(pattern.children[i], fmt::format("{}.operands()[{}]", instr, i));
      return;
    }
    if (!pattern.predicate.empty()) {
      leaf(pattern.predicate[0], fmt::format("rw.predicate({})", instr));
    } else if (pattern.instruction->traits & kPredicable) {
      test(fmt::format("!{}.isPredicated()", instr));
    }
    for (size_t i = 0; i < pattern.children.size(); ++i) {
      const Parameter& parameter = pattern.instruction->parameters[i];
      const Pattern& child = pattern.children[i];
      const auto use = [&](size_t field) { return fmt::format("{}.use({})", instr, parameter.use + field); };
      if (child.kind == Kind::Form) {
        size_ += 1;
        test(use(0) + ".form", std::to_string(child.number));
        for (size_t field = 0; field < child.children.size(); ++field) leaf(child.children[field], use(field));
      } else if (child.sort.kind == Sort::Compound) {
        bind(child.variable, child.sort, fmt::format("fieldsAt<{}>({})", parameter.type->width, use(0)));
      } else {
        leaf(child, parameter.isResult() ? fmt::format("{}.def({})", instr, parameter.def) : use(0));
      }
    }
  }

  const Model& model_;
  Subject subject_;
  Candidate candidate_;
  std::set<std::string> bound_;
  u32 size_ = 0;
  bool typed_ = false;
};

/// Makes the first test of the first candidate once for the whole run of candidates that also have it. Cases of one
/// switch exclude each other, so their order does not matter. When a branch finds no rule, control falls out of it
/// to the candidates after the run, so each candidate is written once.
void writeNode(std::vector<Candidate> candidates, Code& code) {
  for (size_t next = 0; next < candidates.size();) {
    if (candidates[next].tests.empty()) {
      code.append(candidates[next++].leaf);
      continue;
    }
    const Candidate::Test first = candidates[next].tests.front();
    std::vector<std::string> labels;
    std::map<std::string, std::vector<Candidate>> cases;
    for (; next < candidates.size(); ++next) {
      std::vector<Candidate::Test>& tests = candidates[next].tests;
      const auto found = std::ranges::find(tests, first.subject, &Candidate::Test::subject);
      if (found == tests.end()) break;
      const std::string label = found->label;
      tests.erase(found);
      if (!cases.contains(label)) labels.push_back(label);
      cases[label].push_back(std::move(candidates[next]));
    }

    if (labels.size() == 1) {
      code.line("if ({}{}{}) {{", first.subject, first.label.empty() ? "" : " == ", first.label);
      writeNode(std::move(cases[first.label]), code);
      code.add("}");
      continue;
    }
    code.line("switch ({}) {{", first.subject);
    for (const std::string& label : labels) {
      code.line("case {}: {{", label);
      writeNode(std::move(cases[label]), code);
      code.add("break;");
      code.add("}");
    }
    code.add("default: break;");
    code.add("}");
  }
}

}  // namespace

std::vector<Candidate> flatten(const Model& model, const std::vector<Pattern>& patterns, Subject subject,
                               bool guarded) {
  if (subject == Subject::Allocated) return {Flattener(model, subject).run(patterns, guarded)};
  std::vector<Candidate> candidates;
  for (const Pattern& variant : commutations(patterns[0]))
    candidates.push_back(Flattener(model, subject).run({variant}, guarded));
  return candidates;
}

void writeDecisionTree(std::vector<Candidate> candidates, Code& code) {
  std::ranges::stable_sort(candidates, std::greater(), &Candidate::priority);
  writeNode(std::move(candidates), code);
}

}  // namespace cg::gen
