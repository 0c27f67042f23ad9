// Writes each rule set as one function.
#include <algorithm>

#include "write/decision_tree.h"
#include "write/terms.h"
#include "write/writers.h"

namespace cg::gen {
namespace {

class RuleWriter {
 public:
  explicit RuleWriter(const Model& model) : model_(model), terms_(model, "rw.features()") {}

  void ruleSet(const std::string& name, Subject subject) {
    terms_.allocated = subject == Subject::Allocated;
    const auto rules = model_.rules.find(name);
    givesNumber_ = name == "classify" || name == "coalesce";
    std::vector<Candidate> candidates;
    if (rules != model_.rules.end()) candidates = candidatesOf(rules->second, subject);
    if (name == "legalize") leaveSelectableAlone(candidates, "select", selectsOutright);
    if (name == "legalizeVector") leaveSelectableAlone(candidates, "selectVector", looksNoDeeper);
    if (name == "takesVector") candidates = selectable("selectVector", looksNoDeeper, "return true;");

    // A function per opcode keeps the common case, where no rule fires, free of a large stack frame.
    std::map<std::string, std::vector<Candidate>> byOpcode;
    for (Candidate& candidate : candidates) {
      const std::string opcode = candidate.tests.front().label;
      candidate.tests.erase(candidate.tests.begin());
      byOpcode[opcode].push_back(std::move(candidate));
    }
    Code dispatch;
    for (auto& [opcode, group] : byOpcode) {
      const std::string function = fmt::format("{}_{}", name, opcode.substr(opcode.find_last_of(':') + 1));
      code_.line("[[gnu::noinline]] static bool {}(Rewriter& rw, Instr& root) {{", function);
      writeDecisionTree(std::move(group), code_);
      close("return false;");
      dispatch.line("case {}: return {}(rw, root);", opcode, function);
    }
    code_.line("bool {}Rules(Rewriter& rw, Instr& root) {{", name);
    code_.add("switch (root.op) {");
    code_.append(dispatch);
    code_.add("default: return false;");
    close("}");
  }

  /// What the rules for scalars and for vectors both call.
  void declareSelection() {
    for (const OperandType& type : model_.operandTypes) {
      if (type.kind != OperandType::Kind::Compound) continue;
      declarations_.line("bool match{}(Rewriter& rw, ValueId value, {}& fields);", type.name, fieldsType(type));
      declarations_.line("{} to{}(Rewriter& rw, ValueId value);", fieldsType(type), type.name);
    }
    for (const Matcher& matcher : model_.matchers)
      declarations_.line("i64 matcher_{}(Rewriter& rw, ValueId value);", matcher.name);
  }

  void matcher(const Matcher& matcher) {
    code_.line("i64 matcher_{}(Rewriter& rw, ValueId value) {{", matcher.name);
    writeDecisionTree(candidatesOf(matcher.rules, Subject::Value), code_);
    close(fmt::format("rw.unmatched(\"{}\", value);", matcher.name));
  }

  /// `matchX` succeeds if a form absorbs part of the value; `toX` otherwise falls back on a register.
  void operand(const OperandType& type) {
    std::vector<Candidate> candidates;
    for (const Form& form : type.forms) {
      if (!form.pattern) continue;
      for (Candidate& candidate : flatten(model_, {*form.pattern}, Subject::Operand, form.guard.has_value())) {
        Code body;
        body.line("fields = {};", fieldsOf(type, form, spellEach(form.fields, [](const Parameter& field) {
                                             return variableName(field.name);
                                           })));
        body.add("return true;");
        finishLeaf(candidate, form.where, form.guard, body);
        candidates.push_back(std::move(candidate));
      }
    }
    code_.line("bool match{}(Rewriter& rw, ValueId value, {}& fields) {{", type.name, fieldsType(type));
    writeDecisionTree(std::move(candidates), code_);
    close("return false;");

    code_.line("{} to{}(Rewriter& rw, ValueId value) {{", fieldsType(type), type.name);
    code_.line("if ({} fields; match{}(rw, value, fields)) return fields;", fieldsType(type), type.name);
    const Form* fallback = type.fallback();
    close(fallback ? fmt::format("return {};", fieldsOf(type, *fallback, {"value", "0L"}))
                   : fmt::format("rw.unmatched(\"{}\", value);", type.name));
  }

  void query(std::string_view name, const Term& term) {
    code_.line("i64 {}(Rewriter& rw) {{", name);
    close(fmt::format("return {};", terms_.write(term, code_)));
  }

  std::string finish(std::string_view purpose) {
    Code all = declarations_;
    if (!all.empty()) all.add("");
    all.append(terms_.helpers());
    all.append(code_);
    return sourceFile(model_, purpose, {"tables.h", "target/rewriter.h"}, all);
  }

 private:
  void close(std::string lastLine) {
    code_.add(std::move(lastLine));
    code_.add("}");
    code_.add("");
  }

  static std::string fieldsOf(const OperandType& type, const Form& form, const std::vector<std::string>& values) {
    std::vector<std::string> fields;
    for (size_t i = 0; i < form.fields.size(); ++i) {
      const bool isRegister = form.fields[i].type->kind == OperandType::Kind::Register;
      if (const i64 modifier = form.fields[i].type->modifier) {
        fields.push_back(fmt::format("rw.operand(modified({}, {}))", values[i], modifier));
        continue;
      }
      fields.push_back(isRegister && form.isBasePlusOffset
                           ? fmt::format("rw.base({})", values[i])
                           : asOperand(isRegister ? Sort::Value : Sort::Int, values[i]));
    }
    return fmt::format("inForm<{}>({}, {{{}}})", type.width, &form - type.forms.data(), fmt::join(fields, ", "));
  }

  void finishLeaf(Candidate& candidate, Location where, const Guard& guard, const Code& body) {
    if (guard) candidate.conditions.push_back(terms_.expression(*guard));
    Code& leaf = candidate.leaf;
    leaf.cite(where);
    leaf.add("{");
    leaf.append(candidate.bindings);
    if (!candidate.conditions.empty()) leaf.line("if ({}) {{", fmt::join(candidate.conditions, " && "));
    for (const std::string& value : candidate.absorbed) leaf.line("rw.absorb({});", value);
    leaf.append(body);
    if (!candidate.conditions.empty()) leaf.add("}");
    leaf.add("}");
  }

  Code bodyOf(const Rule& rule, Subject subject) {
    Code body;
    const std::string text = terms_.write(rule.result, body);
    if (rule.result.children.back().kind == Term::Kind::Refusal) return body;
    const Operation* root = rule.patterns[0].operation;
    if (subject == Subject::Value) {
      body.line("return {};", text);
    } else if (givesNumber_) {
      body.line("return rw.answer({});", text);
    } else if (subject == Subject::Allocated || root->results.empty() || root->results == "*") {
      body.line("return rw.remove({});", rule.patterns.size());
    } else {
      body.line("return rw.replace({});", terms_.asValue(rule.result, text, "rw.typeOf(root.result())"));
    }
    return body;
  }

  std::vector<Candidate> candidatesOf(const std::vector<Rule>& rules, Subject subject) {
    std::vector<Candidate> candidates;
    for (const Rule& rule : rules) {
      const Code body = bodyOf(rule, subject);
      for (Candidate& candidate : flatten(model_, rule.patterns, subject, rule.guard.has_value())) {
        finishLeaf(candidate, rule.where, rule.guard, body);
        candidates.push_back(std::move(candidate));
      }
    }
    return candidates;
  }

  /// Whether a select rule takes an operation whatever its operands are, and names all of its types.
  static bool selectsOutright(const Pattern& root) {
    const Operation& op = *root.operation;
    std::set<char> known;
    if (root.type) known.insert('T');
    for (size_t i = 0; i < root.children.size(); ++i) {
      if (op.operands[i] != '#' && root.children[i].kind != Pattern::Kind::Any) return false;
      if (root.children[i].type) known.insert(op.operands[i]);
    }
    return std::ranges::all_of(op.results + op.operands,
                               [&](char letter) { return (letter != 'T' && letter != 'U') || known.contains(letter); });
  }

  /// Whether a rule takes an operation wherever its operands are computed.
  static bool looksNoDeeper(const Pattern& root) {
    return !std::ranges::contains(root.children, Pattern::Kind::Operation, &Pattern::kind);
  }

  /// The rules of a set that `counts`, each of which only does `action`.
  std::vector<Candidate> selectable(const std::string& set, bool (*counts)(const Pattern&), const char* action) {
    std::vector<Candidate> candidates;
    Code body;
    body.add(action);
    if (!model_.rules.contains(set)) return candidates;
    for (const Rule& rule : model_.rules.at(set)) {
      if (!counts(rule.patterns[0])) continue;
      Candidate candidate = flatten(model_, rule.patterns, Subject::Operation, false).front();
      candidate.priority = {Origin::Selectable, 0, false};
      finishLeaf(candidate, rule.where, rule.guard, body);
      candidates.push_back(std::move(candidate));
    }
    return candidates;
  }

  /// The prelude expands only what the target cannot select as it stands.
  void leaveSelectableAlone(std::vector<Candidate>& candidates, const std::string& set,
                            bool (*counts)(const Pattern&)) {
    std::set<std::string> opcodes;
    for (const Candidate& candidate : candidates) opcodes.insert(candidate.tests.front().label);
    for (Candidate& candidate : selectable(set, counts, "return false;")) {
      if (opcodes.contains(candidate.tests.front().label)) candidates.push_back(std::move(candidate));
    }
  }

  const Model& model_;
  TermWriter terms_;
  Code declarations_, code_;
  bool givesNumber_ = false;
};

}  // namespace

std::string writeLegalizer(const Model& model) {
  RuleWriter writer(model);
  for (const char* name : {"combine", "legalize", "classify", "coalesce"}) writer.ruleSet(name, Subject::Operation);
  if (model.lanes) {
    writer.query("scalarBudget", model.lanes->scalarBudget);
    writer.query("vectorBudget", model.lanes->vectorBudget);
    writer.query("vectorGoal", model.lanes->vectorGoal);
  }
  return writer.finish("The rules that simplify generic operations and make them legal.");
}

std::string writeMatcher(const Model& model) {
  RuleWriter writer(model);
  writer.declareSelection();
  for (const OperandType& type : model.operandTypes) {
    if (type.kind == OperandType::Kind::Compound) writer.operand(type);
  }
  for (const Matcher& matcher : model.matchers) writer.matcher(matcher);
  writer.ruleSet("select", Subject::Operation);
  return writer.finish("Instruction selection.");
}

std::string writeVectorRules(const Model& model) {
  RuleWriter writer(model);
  writer.declareSelection();
  for (const char* name : {"legalizeVector", "takesVector", "selectVector"}) writer.ruleSet(name, Subject::Operation);
  return writer.finish("The rules for vectors that are held in registers.");
}

std::string writeExpansion(const Model& model) {
  RuleWriter writer(model);
  for (const char* name : {"expand", "peephole", "invert", "relax"}) writer.ruleSet(name, Subject::Allocated);
  return writer.finish("The rules that run after register allocation.");
}

}  // namespace cg::gen
