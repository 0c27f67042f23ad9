// Writes the tables of registers and conventions, and the descriptor of the target.
#include <algorithm>
#include <ranges>

#include "write/terms.h"
#include "write/writers.h"

namespace cg::gen {
namespace {

class DescriptorWriter {
 public:
  explicit DescriptorWriter(const Model& model) : model_(model), terms_(model, "features") {}

  std::string write() {
    field("version", "Target::kVersion");
    field("name", gen::quoted(model_.name));
    field("pointerBits", std::to_string(model_.pointerBits));
    field("dataLayout", gen::quoted(model_.dataLayout));
    processors();
    registers();
    instructions();
    conventions();
    object();
    platforms();
    assembler();
    if (model_.lanes) lanes(*model_.lanes);
    hazards();
    for (const char* set : kRuleSets) field(set, fmt::format("{}Rules", set));
    field("lift", "lift");
    field("encodingsFor", "encodingsFor");
    field("encode", "encode");
    field("makeExtension", model_.hasExtension ? "makeExtension" : "nullptr");

    Code all = terms_.helpers();
    for (const Platform& platform : model_.platforms) {
      if (platform.hasExtension) all.line("std::unique_ptr<FormatExtension> make{}Extension();", platform.format);
    }
    all.append(tables_);
    all.add("");
    if (model_.hasExtension) all.add("std::unique_ptr<FormatExtension> makeExtension();");
    all.add("extern constexpr Target kTarget = {");
    all.append(fields_);
    all.add("};");
    return sourceFile(model_, "Registers, conventions, and the descriptor of the target.",
                      {"tables.h", "target/platform.h"}, all);
  }

 private:
  void field(std::string_view name, const std::string& value) { fields_.line(".{} = {},", name, value); }

  template <class Range, class Spell>
  std::string table(std::string_view type, const Range& items, Spell&& spellOne) {
    const std::vector<std::string> entries = spellEach(items, spellOne);
    return tables_.array(type, fmt::format("table{}", ++tableCount_), entries);
  }

  std::string registerList(const Registers& list) {
    return table("Reg", list, [&](u32 index) { return registerName(model_, index); });
  }

  void processors() {
    field("triples", table("Triple", model_.triples, [](const Triple& triple) {
            return fmt::format("{{{}, {}, {:#x}}}", gen::quoted(triple.pattern), gen::quoted(triple.processor),
                               triple.features);
          }));
    field("features", table("Feature", model_.features, [](const Feature& feature) {
            return fmt::format("{{{}, {:#x}, {}}}", gen::quoted(feature.spelling), feature.implies, feature.refused);
          }));
    field("ignoredFeatures", table("std::string_view", model_.ignoredFeatures, gen::quoted));
    field("processors", table("Processor", model_.processors, [](const Processor& processor) {
            return fmt::format("{{{}, {:#x}}}", gen::quoted(processor.name), processor.features);
          }));
    field("jumpTables", model_.jumpTables ? "true" : "false");
    field("executeOnly", fmt::format("{:#x}", model_.executeOnly));
    field("emulatesThreadLocals", fmt::format("{:#x}", model_.emulatesThreadLocals));
    field("isVerified", model_.isVerified ? "true" : "false");
    field("hasLibrary", model_.hasLibrary ? "true" : "false");
    field("hasLanes", model_.lanes ? "true" : "false");
    field("choosesEncodings", std::ranges::any_of(model_.instructions, &Instruction::encodingCount) ? "true" : "false");
    field("writesDebugInfo", model_.writesDebugInfo ? "true" : "false");
    field("requiredFeatures", fmt::format("{:#x}", model_.requiredFeatures));
    field("bigEndian", fmt::format("{:#x}", model_.bigEndian));
    const auto spellNote = [&](const FeatureNote& note) {
      return fmt::format("{{{}, {}}}", gen::quoted(note.text), terms_.featureTest(note.guard));
    };
    field("refusals", table("FeatureNote", model_.refusals, spellNote));
    field("modes", table("CodeMode", model_.modes, [&](const CodeMode& mode) {
            return fmt::format("{{{:#x}, {}, {}, {}, {}, {}, {}, {}}}", mode.feature, mode.alignment,
                               gen::quoted(mode.mapping), gen::quoted(mode.directive),
                               gen::quoted(mode.functionDirective), mode.addressBits,
                               registerName(model_, mode.framePointer), classOrNone(mode.shortRegisters));
          }));
  }

  /// A bit for each class that passes the test.
  template <class Test>
  u64 classesWhere(Test&& test) const {
    u64 mask = 0;
    for (const RegisterClass& candidate : model_.classes) mask |= u64{test(candidate)} << candidate.index;
    return mask;
  }

  static bool contains(const RegisterClass& holder, u32 reg) { return std::ranges::count(holder.registers, reg) > 0; }

  static std::string classOrNone(std::optional<u32> index) { return index ? std::to_string(*index) : "kNoClass"; }

  void registers() {
    field("registers", table("RegisterInfo", model_.registers, [&](const Register& reg) {
            const u64 classes = classesWhere(
                [&](const RegisterClass& holder) { return contains(holder, &reg - model_.registers.data()); });
            return fmt::format("{{{}, {}, {}, {}, {}, {}, {}, {:#x}, {:#x}}}", gen::quoted(reg.spelling), reg.firstUnit,
                               reg.unitCount, reg.bank, reg.encoding, reg.dwarf,
                               classes ? std::to_string(std::countr_zero(classes)) : "kNoClass", classes, reg.needs);
          }));
    field("registerAliases", table("RegisterAlias", model_.registerAliases, [&](const auto& alias) {
            return fmt::format("{{{}, {}}}", gen::quoted(alias.first), registerName(model_, alias.second));
          }));
    field("unitCount", std::to_string(model_.unitCount));
    field("classes", table("RegisterClass", model_.classes, [&](const RegisterClass& outer) {
            const Register& first = model_.registers[outer.registers.front()];
            const u64 subclasses = classesWhere([&](const RegisterClass& inner) {
              return std::ranges::all_of(inner.registers, [&](u32 reg) { return contains(outer, reg); });
            });
            const std::string members = registerList(outer.registers);
            return fmt::format("{{{}, {}, {}, {}, {}, {:#x}, {}, {}, {}, {}}}", gen::quoted(outer.name), members,
                               table("Type", outer.types, [](Type type) { return spell(type); }), first.bank,
                               (first.bits + 7) / 8, subclasses, outer.allocatedAs, classOrNone(outer.part),
                               classOrNone(outer.scalar), classOrNone(outer.vector));
          }));
    field("reserved", table("ReservedRegisters", model_.reservations, [&](const Reservation& reservation) {
            return fmt::format("{{{}, {}, {}}}", terms_.featureTest(reservation.guard),
                               registerList(reservation.registers), reservation.onlyWithheld);
          }));
    field("legalTypes", table("LegalType", model_.legalTypes, [&](const LegalType& legal) {
            return fmt::format("{{{}, {}, {}, {}}}", spell(legal.type), legal.registerClass->index,
                               terms_.featureTest(legal.guard), legal.perLane);
          }));
  }

  /// When some encoding with a relative operand is there that a later one is longer than.
  Term whenShortReferences() const {
    const auto isRelative = [](const Parameter& parameter) { return parameter.type->bias.has_value(); };
    const auto join = [](const char* op, const Term& a, const Term& b) {
      return Term{Term::Kind::Binary, {Sort::Int}, {}, op, 0, {a, b}};
    };
    Term condition{Term::Kind::Number, {Sort::Int}};
    for (const auto& [shorter, longer] : model_.instructions | std::views::pairwise) {
      if (longer.encodingNumber > 1 && shorter.bytes() < longer.bytes() &&
          std::ranges::any_of(shorter.parameters, isRelative))
        condition = join("||", condition, join("&&", *shorter.guard, *longer.guard));
    }
    return condition;
  }

  void instructions() {
    field("instrs", "kInstrs");
    field("traitsByOp", "kTraits");
    field("predicate", model_.predicate ? "&operand_" + model_.predicate->name : "nullptr");
    field("predicatesBlocks", model_.predicate ? terms_.featureTest(model_.predicatesBlocks) : "nullptr");
    field("hasShortReferences", terms_.featureTest(whenShortReferences()));
    field("prefix", model_.prefix ? opcodeOf(*model_.prefix) : "Op::None");
    field("alwaysPredicate", std::to_string(model_.alwaysPredicate));
    std::vector<Operation> intrinsics;
    std::ranges::copy_if(model_.operations, std::back_inserter(intrinsics),
                         [](const Operation& op) { return !op.intrinsic.empty(); });
    field("intrinsics", table("Intrinsic", intrinsics, [](const Operation& op) {
            return fmt::format("{{{}, {}}}", gen::quoted(op.intrinsic), op.identifier);
          }));
    field("elementLoad", gen::quoted(model_.elementLoad));
    field("elementStore", gen::quoted(model_.elementStore));
    field("librarySymbols", table("std::string_view", model_.librarySymbols, gen::quoted));
    field("weakSymbols", table("std::string_view", model_.weakSymbols, gen::quoted));
  }

  std::string placements(const std::vector<Placement>& list) {
    return table("Placement", list, [&](const Placement& p) {
      return fmt::format("{{{}, {}, {}, {}, {}, {}, {}, {}}}", spell(p.type), spell(p.passedAs),
                         registerList(p.registers), p.aligned, p.backfill, p.split, p.longestRun, p.zeroExtended);
    });
  }

  void conventions() {
    std::vector<std::string> entries;
    for (const Convention& convention : model_.conventions) {
      const std::string arguments = placements(convention.arguments);
      const std::string results = placements(convention.results);
      for (const Convention::Use& use : convention.uses) {
        entries.push_back(fmt::format(
            "{{{}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {:#x}}}", gen::quoted(convention.name),
            table("u32", use.numbers, [](i64 number) { return std::to_string(number); }),
            terms_.featureTest(use.guard, ", bool variadic_"), arguments, results, convention.stackSlotBytes,
            registerName(model_, convention.nest), registerName(model_, convention.tailCallee),
            spellUnits(model_, convention.preserved), convention.packsStack, convention.refusesVectors));
      }
    }
    field("conventions", tables_.array("Convention", "kConventions", entries));
    const Frame& frame = model_.frame;
    const std::string saved = table("FrameInfo::SavedClass", frame.saved, [](const auto& entry) {
      return fmt::format("{{{}, {}}}", entry.first->index, entry.second);
    });
    field("frame", fmt::format("{{{}, {}, {}, {}, {}, {}}}", registerName(model_, frame.stackPointer),
                               registerName(model_, frame.framePointer), registerName(model_, frame.returnAddress),
                               frame.alignment, frame.limit, saved));
    field("constraints", table("AsmConstraint", model_.constraints, [&](const Constraint& constraint) {
            const std::string applies = terms_.featureTest(constraint.guard);
            const OperandType& type = *constraint.type;
            if (type.kind == OperandType::Kind::Register)
              return fmt::format("{{{}, {}, nullptr, {}}}", gen::quoted(constraint.code), type.registerClass->index,
                                 applies);
            return fmt::format("{{{}, kNoClass, &operand_{}, {}}}", gen::quoted(constraint.code), type.name, applies);
          }));
  }

  void object() {
    const ObjectFormat& format = model_.object;
    const std::string modifiers = table("Modifier", model_.modifiers, [](const Modifier& m) {
      return fmt::format("{{{}, {}, {}, {}, {}, {}, {}}}", gen::quoted(m.name), gen::quoted(m.prefix),
                         gen::quoted(m.suffix), m.threadLocal, m.relative, m.ofExtension, m.step);
    });
    const std::string relocations = table("DataRelocation", model_.dataRelocations, [](const DataRelocation& r) {
      return fmt::format("{{{}, {}, {}, {}}}", r.bytes, r.modifier, r.relative, r.type);
    });
    const std::string addends = table("AddendField", format.addendFields, [](const AddendField& a) {
      return fmt::format("{{{}, {}, {}, {}, {}}}", a.type, a.offset, a.bytes, a.multiple, a.relative);
    });
    field("object",
          fmt::format("{{{}, {:#x}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {:#x}, {}, {}, {}}}",
                      format.elfMachine, format.elfFlags, format.explicitAddends,
                      std::ranges::min(model_.modes, {}, &CodeMode::alignment).alignment,
                      gen::quoted(format.dataMapping), gen::quoted(format.comment), gen::quoted(format.preamble),
                      modifiers, relocations, addends, format.offsetRelocation, format.hasStackNote,
                      gen::quoted(format.addressSpaceSections), gen::quoted(format.labelTables), format.executeOnlyFlag,
                      int{format.executeOnlyLetter}, format.tableRelocation, format.tableRelocationFor));
  }

  void platforms() {
    field("platforms", table("Platform", model_.platforms, [&](const Platform& p) {
            const std::string subtypes = table("Platform::Subtype", p.subtypes, [](const auto& entry) {
              return fmt::format("{{{:#x}, {}}}", entry.first, entry.second);
            });
            const std::string relocations =
                table("PlatformRelocation", p.relocations, [](const Platform::Relocation& r) {
                  return fmt::format("{{{}, {}, {}, {}, {}, PlatformRelocation::Half::{}, {}, {}, {}, {}}}",
                                     r.field ? "&operand_" + r.field->name : "nullptr", r.bytes, r.modifier, r.relative,
                                     r.fromImage, r.half, r.implied, r.length, r.type, gen::quoted(r.directive));
                });
            return fmt::format("{{{:#x}, Platform::Format::{}, {:#x}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}}}",
                               p.feature, p.format, p.machine, subtypes, gen::quoted(p.dataLayout),
                               gen::quoted(p.temporaryPrefix), p.stackAlignment, registerName(model_, p.framePointer),
                               p.probeBytes, spellUnits(model_, p.probeClobbers), p.replaysFrames, relocations,
                               p.hasExtension ? fmt::format("make{}Extension", p.format) : "nullptr");
          }));
    field("platform", "nullptr");
  }

  void assembler() {
    const Assembler& info = model_.assembler;
    const std::string synonyms = table("PredicateSynonym", info.predicateSynonyms, [](const auto& entry) {
      return fmt::format("{{{}, {}}}", gen::quoted(entry.first), entry.second);
    });
    const std::string modifiers = table("OperandModifier", info.modifiers, [](const OperandModifier& m) {
      return fmt::format("{{'{}', {}, {}, {}}}", m.letter, m.part, m.view ? std::to_string(m.view->index) : "kNoClass",
                         gen::quoted(m.syntax));
    });
    const std::string respellings = table("Respelling", info.respellings, [](const auto& entry) {
      return fmt::format("{{{}, {}}}", gen::quoted(entry.first), gen::quoted(entry.second));
    });
    field("assembler",
          fmt::format("{{{:#x}, {}, {}, {}, {}, {}, {}, {}}}", info.assumed, gen::quoted(info.immediatePrefix),
                      gen::quoted(info.literalPrefix), gen::quoted(info.memory), gen::quoted(info.padding), synonyms,
                      modifiers, respellings));
  }

  void lanes(const Lanes& info) {
    const std::string inputs = table("Input", model_.inputs, [&](const Input& input) {
      return fmt::format("{{{}, {}, {}, {}, {}}}", gen::quoted(input.operation->name), input.operation->identifier,
                         spell(input.type), registerName(model_, input.passedIn),
                         table("std::string_view", input.unless, gen::quoted));
    });
    const std::string received = table("KernelInput", info.kernelInputs, [&](const KernelInput& entry) {
      return fmt::format("{{{}, {}, {}, {}, {}}}", entry.input, terms_.featureTest(entry.guard),
                         registerName(model_, entry.at), entry.unasked, gen::quoted(entry.unless));
    });
    field("lanes",
          fmt::format("{{[](FeatureSet features) -> u32 {{ return {}; }}, {}, {}, {}, {}, scalarBudget, "
                      "vectorBudget, vectorGoal, {}, {}, {}, {}, {}, {}}}",
                      terms_.expression(info.count), info.kernelConvention, info.sharedSpace, info.constantSpace,
                      info.parameterInput, registerList(info.favouredMasks), registerName(model_, info.active),
                      info.kernelAlignment, registerName(model_, info.discarding), inputs, received));
  }

  void hazards() {
    field("counters", table("Counter", model_.counters, [&](const Counter& c) {
            return fmt::format("{{{}, {}, {}, {:#x}, {:#x}, {}}}", gen::quoted(c.name), terms_.featureTest(c.guard),
                               c.index, c.counted, c.unordered, c.most);
          }));
    field("hazards", table("Hazard", model_.hazards, [&](const Hazard& h) {
            const std::string through = table("const OperandType*", h.through,
                                              [](const OperandType* type) { return "&operand_" + type->name; });
            const std::string limits = table("Hazard::Limit", h.limits, [](const auto& limit) {
              return fmt::format("{{{}, {:#x}}}", limit.first, limit.second);
            });
            return fmt::format("{{{}, {}, {:#x}, {:#x}, {}, {}, {}, {}}}", gen::quoted(h.name),
                               terms_.featureTest(h.guard), h.after, h.before, h.bank, h.overwrites, through, limits);
          }));
    field("clauses", table("ReplayedClause", model_.clauses, [&](const auto& clause) {
            return fmt::format("{{{}, {:#x}}}", terms_.featureTest(clause.second), clause.first);
          }));
  }

  const Model& model_;
  TermWriter terms_;
  Code tables_, fields_;
  u32 tableCount_ = 0;
};

}  // namespace

std::string writeRegisterInfo(const Model& model) { return DescriptorWriter(model).write(); }

}  // namespace cg::gen
