// Checks the settings: features, registers, conventions, the frame and the object format.
#include <algorithm>
#include <utility>

#include "check/checker.h"
#include "check/clauses.h"

namespace cg::gen {
namespace {

constexpr size_t kMostFeatures = 64;

i64 powerOfTwo(Checker& checker, const Expr& expr) {
  const i64 value = checker.number(expr);
  if (value <= 0 || !std::has_single_bit(static_cast<u64>(value)))
    mistake(expr.where, "{} is not a power of two", value);
  return value;
}

void checkFeature(Checker& checker, const Declaration& setting) {
  const Clauses clauses(setting, {"spelt", "implies", "refused"});
  const Expr& name = clauses.head().only();
  std::vector<Feature>& features = checker.model.features;
  if (features.size() == kMostFeatures) mistake(name.where, "a target can have at most {} features", kMostFeatures);
  const u32 index = features.size();
  const u64 implies = checker.features(clauses.list("implies")) | u64{1} << index;
  features.push_back({name.text, clauses.find("spelt") ? optionalString(clauses, "spelt") : name.text, implies,
                      clauses.flag("refused")});
  checker.declare(name, NamedFeature{index});
}

void checkProcessor(Checker& checker, const Declaration& setting) {
  const Clauses clauses(setting, {"has"});
  for (const Expr& name : clauses.head().items) {
    checker.model.processors.push_back({Checker::string(name), checker.features(clauses.list("has"))});
  }
}

void checkTriple(Checker& checker, const Declaration& setting) {
  const Clauses clauses(setting, {"processor", "has"});
  const std::string processor = optionalString(clauses, "processor");
  if (!processor.empty() && std::ranges::count(checker.model.processors, processor, &Processor::name) == 0) {
    mistake(clauses.find("processor")->where, "no processor is called \"{}\"", processor);
  }
  for (const Expr& pattern : clauses.head().items) {
    checker.model.triples.push_back({Checker::string(pattern), processor, checker.features(clauses.list("has"))});
  }
}

void checkTarget(Checker& checker, const Declaration& setting) {
  const Clauses clauses(
      setting, {"pointers", "layout", "requires", "ignores", "big_endian", "jump_tables", "verified", "no_library",
                "extension", "debug_info", "element_load", "element_store", "emulated_tls"});
  Model& model = checker.model;
  if (clauses.head().only().kind != Expr::Kind::Name) mistake(setting.where, "a target needs a name");
  model.name = clauses.head().only().text;
  model.pointerBits = powerOfTwo(checker, clauses.require("pointers").only());
  model.dataLayout = Checker::string(clauses.require("layout").only());
  model.requiredFeatures = checker.features(clauses.list("requires"));
  model.bigEndian = checker.features(clauses.list("big_endian"));
  model.emulatesThreadLocals = checker.features(clauses.list("emulated_tls"), false);
  for (const Expr& item : clauses.list("ignores")) model.ignoredFeatures.push_back(Checker::string(item));
  model.jumpTables = clauses.flag("jump_tables");
  model.isVerified = clauses.flag("verified");
  model.hasLibrary = !clauses.flag("no_library");
  model.hasExtension = clauses.flag("extension");
  model.writesDebugInfo = clauses.flag("debug_info");
  model.elementLoad = optionalString(clauses, "element_load");
  model.elementStore = optionalString(clauses, "element_store");
}

void checkFeatureNote(Checker& checker, const Declaration& setting) {
  const Clauses clauses(setting, {});
  for (const Expr& item : clauses.head().items) {
    checker.model.refusals.push_back({Checker::string(item), checker.featureGuard(setting.guard)});
  }
}

void checkAlias(Checker& checker, const Declaration& setting) {
  const Clauses clauses(setting, {"is"});
  const u32 index = checker.oneRegister(clauses.require("is").only());
  for (const Expr& name : clauses.head().items) {
    checker.declare(name, NamedRegister{index});
    checker.model.registerAliases.emplace_back(name.text, index);
  }
}

void checkReservation(Checker& checker, const Declaration& setting) {
  checker.model.reservations.push_back({checker.registers(Clauses(setting, {}).head().items),
                                        checker.featureGuard(setting.guard), setting.keyword == "withhold"});
}

void checkLegal(Checker& checker, const Declaration& setting) {
  const Clauses clauses(setting, {"in", "per_lane"});
  const RegisterClass* holder = checker.registerClass(clauses.require("in").only());
  for (const Expr& item : clauses.head().items) {
    const Type type = checker.type(item);
    if (std::ranges::count(holder->types, type) == 0)
      mistake(item.where, "'{}' does not hold {}", holder->name, item.text);
    checker.model.legalTypes.push_back({type, holder, checker.featureGuard(setting.guard), clauses.flag("per_lane")});
  }
}

void checkState(Checker& checker, const Declaration& setting) {
  const Clauses clauses(setting, {"holds"});
  for (const Expr& name : clauses.head().items)
    checker.declare(name, NamedState{checker.type(clauses.require("holds").only()), checker.model.stateCount++});
}

void checkModifier(Checker& checker, const Declaration& setting) {
  const Clauses clauses(setting, {"syntax", "thread_local", "relative", "extension", "step"});
  const Expr& name = clauses.head().only();
  const std::string syntax = optionalString(clauses, "syntax");
  const size_t hole = syntax.find("{}");
  if (hole == std::string::npos) mistake(setting.where, "a modifier's syntax needs {{}} for the symbol");
  checker.declare(name, NamedModifier{static_cast<u32>(checker.model.modifiers.size())});
  checker.model.modifiers.push_back({name.text, syntax.substr(0, hole), syntax.substr(hole + 2),
                                     clauses.flag("thread_local"), clauses.flag("relative"), clauses.flag("extension"),
                                     clauses.find("step") ? powerOfTwo(checker, clauses.find("step")->only()) : 1});
}

void checkPredicate(Checker& checker, const Declaration& setting) {
  const Clauses clauses(setting, {"always"});
  checker.model.predicate = checker.get<const OperandType*>(clauses.head().only(), "an enumeration");
  if (checker.model.predicate->kind != OperandType::Kind::Enumeration)
    mistake(setting.where, "a predicate is an enumeration");
  checker.model.alwaysPredicate = checker.number(clauses.require("always").only());
  checker.model.predicatesBlocks = checker.featureGuard(setting.guard);
}

void checkOperation(Checker& checker, const Declaration& setting) {
  const Clauses clauses(setting, {"intrinsic", "signature", "pure"});
  const Expr& name = clauses.head().only();
  const std::string signature = Checker::string(clauses.require("signature").only());
  const size_t colon = signature.find(':');
  if (colon > 2 || signature.find_first_not_of("TUPB#:") != std::string::npos) {
    mistake(setting.where, "a signature is up to two results, a colon and the operands, each one of T, U, P, B and #");
  }
  const Traits traits = clauses.flag("pure") ? kPure : kEffect | kReads | kWrites;
  checker.declare(name, &std::as_const(checker.model.operations.emplace_back(Operation{
                            name.text, "op_" + name.text, signature.substr(0, colon), signature.substr(colon + 1),
                            traits, true, optionalString(clauses, "intrinsic")})));
}

std::vector<Placement> checkPlacements(Checker& checker, const std::vector<const Declaration*>& lines) {
  std::vector<Placement> placements;
  for (const Declaration* line : lines) {
    const Clauses clauses(*line, {"in", "as", "aligned", "backfill", "split", "runs", "zero_extended"});
    for (const Expr& item : clauses.head().items) {
      placements.push_back({checker.type(item), clauses.find("as") ? checker.type(clauses.find("as")->only()) : Type(),
                            checker.registers(clauses.list("in")), clauses.flag("aligned"), clauses.flag("backfill"),
                            clauses.flag("split"), optionalNumber(checker, clauses, "runs", 0),
                            clauses.flag("zero_extended")});
    }
  }
  return placements;
}

void checkConvention(Checker& checker, const Declaration& setting) {
  const Clauses clauses(setting, {"stack_slot", "nest", "tail_callee", "preserves", "no_vectors_with", "packed_stack"},
                        {"implements", "pass", "return"});
  Convention convention{clauses.head().only().text};
  for (const Declaration* line : clauses.lines("implements")) {
    Convention::Use& use = convention.uses.emplace_back();
    for (const Expr& item : line->items) use.numbers.push_back(checker.number(item));
    use.guard = checker.featureGuard(line->guard, {"variadic"});
  }
  if (convention.uses.empty() || convention.uses[0].numbers.empty())
    mistake(setting.where, "this needs an 'implements' clause");
  convention.arguments = checkPlacements(checker, clauses.lines("pass"));
  convention.results = checkPlacements(checker, clauses.lines("return"));
  convention.stackSlotBytes = optionalNumber(checker, clauses, "stack_slot", 0);
  convention.nest = optionalRegister(checker, clauses, "nest");
  convention.tailCallee = optionalRegister(checker, clauses, "tail_callee");
  convention.refusesVectors = checker.features(clauses.list("no_vectors_with"), false);
  convention.packsStack = clauses.flag("packed_stack");
  convention.preserved = checker.registers(clauses.list("preserves"));
  checker.declare(clauses.head().only(), &std::as_const(checker.model.conventions.emplace_back(convention)));
}

void checkFrame(Checker& checker, const Declaration& setting) {
  const Clauses clauses(setting, {"stack_pointer", "frame_pointer", "return_address", "alignment", "limit"}, {"saves"});
  Frame& frame = checker.model.frame;
  frame = {optionalRegister(checker, clauses, "stack_pointer"), optionalRegister(checker, clauses, "frame_pointer"),
           optionalRegister(checker, clauses, "return_address"),
           powerOfTwo(checker, clauses.require("alignment").only()), optionalNumber(checker, clauses, "limit", 0)};
  for (const Declaration* line : clauses.lines("saves")) {
    const Clauses saves(*line, {"consecutive"});
    frame.saved.emplace_back(checker.registerClass(saves.head().only()), saves.flag("consecutive"));
  }
}

void checkConstraint(Checker& checker, const Declaration& setting) {
  const Clauses clauses(setting, {"is"});
  for (const Expr& code : clauses.head().items) {
    for (const Expr& item : clauses.require("is").items) {
      checker.model.constraints.push_back({Checker::string(code),
                                           checker.get<const OperandType*>(item, "a class or an immediate"),
                                           checker.featureGuard(setting.guard)});
    }
  }
}

void checkWeak(Checker& checker, const Declaration& setting) {
  for (const Expr& name : setting.items) checker.model.weakSymbols.insert(Checker::string(name));
}

void checkObject(Checker& checker, const Declaration& setting) {
  const Clauses clauses(
      setting,
      {"elf_machine", "elf_flags", "explicit_addends", "code_alignment", "code_mapping", "directive", "data_mapping",
       "comment", "preamble", "offset_relocation", "no_stack_note", "address_space_sections", "label_tables"},
      {"relocation", "addend", "execute_only", "table_relocation"});
  checker.model.object = {checker.number(clauses.require("elf_machine").only()),
                          optionalNumber(checker, clauses, "elf_flags", 0),
                          clauses.flag("explicit_addends"),
                          optionalString(clauses, "data_mapping"),
                          Checker::string(clauses.require("comment").only()),
                          optionalString(clauses, "preamble"),
                          optionalNumber(checker, clauses, "offset_relocation", 0),
                          !clauses.flag("no_stack_note")};
  checker.model.modes.push_back({.alignment = powerOfTwo(checker, clauses.require("code_alignment").only()),
                                 .mapping = optionalString(clauses, "code_mapping"),
                                 .directive = optionalString(clauses, "directive"),
                                 .framePointer = checker.model.frame.framePointer});
  checker.model.object.addressSpaceSections = optionalString(clauses, "address_space_sections");
  checker.model.object.labelTables = optionalString(clauses, "label_tables");
  for (const Declaration* line : clauses.lines("execute_only")) {
    const Clauses mark(*line, {"with", "flag", "letter"});
    const std::string letter = Checker::string(mark.require("letter").only());
    if (letter.size() != 1) mistake(line->where, "expected one letter");
    checker.model.executeOnly = checker.features(mark.require("with").items, false);
    checker.model.object.executeOnlyFlag = powerOfTwo(checker, mark.require("flag").only());
    checker.model.object.executeOnlyLetter = letter[0];
  }
  for (const Declaration* line : clauses.lines("table_relocation")) {
    const Clauses table(*line, {"replacing"});
    checker.model.object.tableRelocation = checker.number(table.head().only());
    checker.model.object.tableRelocationFor = checker.number(table.require("replacing").only());
  }
  for (const Declaration* line : clauses.lines("addend")) {
    const Clauses field(*line, {"at", "bytes", "multiple", "relative"});
    checker.model.object.addendFields.push_back(
        {checker.number(field.head().only()), checker.number(field.require("at").only()),
         powerOfTwo(checker, field.require("bytes").only()),
         field.find("multiple") ? powerOfTwo(checker, field.find("multiple")->only()) : 1, field.flag("relative")});
  }
  for (const Declaration* line : clauses.lines("relocation")) {
    const Clauses relocation(*line, {"bytes", "with", "relative"});
    const Clause* with = relocation.find("with");
    checker.model.dataRelocations.push_back({checker.number(relocation.require("bytes").only()),
                                             with ? checker.get<NamedModifier>(with->only(), "a modifier").index : 0,
                                             relocation.flag("relative"), checker.number(relocation.head().only())});
  }
}

void checkMode(Checker& checker, const Declaration& setting) {
  const Clauses clauses(setting, {"code_alignment", "code_mapping", "directive", "function_directive", "address_bits",
                                  "frame_pointer", "short_registers"});
  const u32 framePointer = optionalRegister(checker, clauses, "frame_pointer");
  checker.model.modes.push_back(
      {checker.features({clauses.head().only()}, false), powerOfTwo(checker, clauses.require("code_alignment").only()),
       optionalString(clauses, "code_mapping"), Checker::string(clauses.require("directive").only()),
       optionalString(clauses, "function_directive"), optionalNumber(checker, clauses, "address_bits", 0),
       framePointer ? framePointer : checker.model.frame.framePointer});
  if (const Clause* favoured = clauses.find("short_registers"))
    checker.model.modes.back().shortRegisters = checker.registerClass(favoured->only())->index;
}

struct SettingKind {
  enum Count : u8 { Any = 0, AtLeastOne = 1, AtMostOne = 2, ExactlyOne = AtLeastOne | AtMostOne };

  std::string_view keyword;
  void (*check)(Checker&, const Declaration&);
  Count count = Any;
  bool takesGuard = false;
};

/// Each kind may refer to those above it.
constexpr SettingKind kSettings[] = {
    {"feature", checkFeature},
    {"processor", checkProcessor, SettingKind::AtLeastOne},
    {"triple", checkTriple, SettingKind::AtLeastOne},
    {"target", checkTarget, SettingKind::ExactlyOne},
    {"unsupported", checkFeatureNote, SettingKind::Any, true},
    {"bank", checkBank, SettingKind::AtLeastOne},
    {"alias", checkAlias},
    {"class", checkClass, SettingKind::AtLeastOne},
    {"reserve", checkReservation, SettingKind::Any, true},
    {"withhold", checkReservation, SettingKind::Any, true},
    {"legal", checkLegal, SettingKind::AtLeastOne, true},
    {"state", checkState},
    {"modifier", checkModifier},
    {"enum", checkEnumeration},
    {"immediate", checkImmediate, SettingKind::Any, true},
    {"predicate", checkPredicate, SettingKind::Any, true},
    {"operation", checkOperation},
    {"input", checkInput},
    {"lanes", checkLanes, SettingKind::AtMostOne},
    {"kinds", checkKinds},
    {"counter", checkCounter, SettingKind::Any, true},
    {"replayed", checkReplay, SettingKind::Any, true},
    {"renamed", checkRenaming},
    {"convention", checkConvention, SettingKind::AtLeastOne},
    {"frame", checkFrame, SettingKind::ExactlyOne},
    {"constraint", checkConstraint, SettingKind::Any, true},
    {"weak", checkWeak},
    {"object", checkObject, SettingKind::ExactlyOne},
    {"mode", checkMode},
    {"platform", checkPlatform},
    {"assembler", checkAssembler, SettingKind::AtMostOne},
    {"spelling", checkSpelling},
};

}  // namespace

i64 optionalNumber(Checker& checker, const Clauses& clauses, std::string_view key, i64 otherwise) {
  return clauses.find(key) ? checker.number(clauses.find(key)->only()) : otherwise;
}

u32 optionalRegister(Checker& checker, const Clauses& clauses, std::string_view key) {
  return clauses.find(key) ? checker.oneRegister(clauses.find(key)->only()) : 0;
}

std::string optionalString(const Clauses& clauses, std::string_view key) {
  return clauses.find(key) ? Checker::string(clauses.find(key)->only()) : "";
}

void checkMachine(Checker& checker, const std::vector<Declaration>& declarations, Location file) {
  for (const SettingKind& kind : kSettings) {
    size_t seen = 0;
    for (const Declaration& setting : declarations) {
      if (setting.kind != Declaration::Kind::Setting || setting.keyword != kind.keyword) continue;
      checker.attempt(setting.items.empty() ? Expr() : setting.items.front(), [&] {
        if (++seen > 1 && (kind.count & SettingKind::AtMostOne))
          mistake(setting.where, "a description has only one '{}'", kind.keyword);
        if (setting.guard && !kind.takesGuard) mistake(setting.guard->where, "'{}' takes no condition", kind.keyword);
        kind.check(checker, setting);
      });
    }
    if (seen == 0 && (kind.count & SettingKind::AtLeastOne))
      checker.diagnostics.report({file, fmt::format("the description has no '{}'", kind.keyword)});
  }
  for (const Declaration& setting : declarations) {
    if (setting.kind == Declaration::Kind::Setting && setting.keyword != "hazard" &&
        std::ranges::count(kSettings, setting.keyword, &SettingKind::keyword) == 0) {
      checker.diagnostics.report({setting.where, fmt::format("'{}' does not start a declaration", setting.keyword)});
    }
  }
}

}  // namespace cg::gen
