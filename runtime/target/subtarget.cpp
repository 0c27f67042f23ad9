#include "target/subtarget.h"

#include <fnmatch.h>

#include <charconv>
#include <ranges>

#include "support/error.h"
#include "target/platform.h"
#include "target/prefix.h"
#include "target/thread_locals.h"

namespace cg {
namespace {

/// Attributes that ask for code that we do not generate. Dropping one would change behaviour, or weaken hardening.
constexpr std::string_view kRefusedAttributes[] = {"branch-target-enforcement",
                                                   "cmse_nonsecure_entry",
                                                   "fentry-call",
                                                   "function-instrument",
                                                   "instrument-function-entry-inlined",
                                                   "instrument-function-exit-inlined",
                                                   "patchable-function",
                                                   "patchable-function-entry",
                                                   "patchable-function-prefix",
                                                   "probe-stack",
                                                   "safestack",
                                                   "save-fp",
                                                   "shadowcallstack",
                                                   "sign-return-address",
                                                   "stackrealign",
                                                   "xray-instruction-threshold",
                                                   "zero-call-used-regs"};

/// What a description calls the convention of functions with the attribute "interrupt". LLVM's numbers end below it.
constexpr u32 kInterruptConvention = 1024;

bool matches(std::string_view pattern, std::string_view text) {
  return fnmatch(std::string(pattern).c_str(), std::string(text).c_str(), 0) == 0;
}

FeatureSet applyFeatures(Machine& machine, FeatureSet set, std::string_view list) {
  const Target& target = *machine.target;
  for (const auto piece : std::views::split(list, ',')) {
    std::string_view name(piece.begin(), piece.end());
    if (name.empty()) continue;
    const bool enable = name.front() != '-';
    if (name.front() == '+' || name.front() == '-') name.remove_prefix(1);
    const auto feature = std::ranges::find(target.features, name, &Feature::name);
    if (feature == target.features.end()) {
      if (!enable || std::ranges::any_of(target.ignoredFeatures, [&](auto known) { return matches(known, name); }))
        continue;
      const std::string warning = fmt::format("'{}' is not a feature of {}, and is ignored", name, target.name);
      if (std::ranges::count(machine.warnings, warning) == 0) machine.warnings.push_back(warning);
    } else if (enable) {
      set |= feature->implies;
    } else {
      const FeatureSet removed = FeatureSet{1} << (feature - target.features.begin());
      for (size_t i = 0; i < target.features.size(); ++i) {
        if (target.features[i].implies & removed) set &= ~(FeatureSet{1} << i);
      }
    }
  }
  return set;
}

/// As in llc, only a private array counts. Any other may be wanted as ordinary data.
void placeLabelTables(Module& module, std::string_view section) {
  const auto isLabel = [&](const DataReference& entry) {
    return !entry.minus && module.symbols[entry.symbol].kind == Symbol::Kind::Label;
  };
  for (Symbol& symbol : module.symbols) {
    const bool isFull = !symbol.references.empty() && symbol.size == symbol.references.size() * module.pointer.bytes();
    if (!isFull || symbol.linkage != Linkage::Private || !symbol.section.empty() ||
        !std::ranges::all_of(symbol.references, isLabel))
      continue;
    symbol.section = section;
    symbol.linkage = Linkage::Internal;  // The loader takes its size from its symbol.
  }
}

Subtarget::FramePointer framePointerPolicy(std::string_view value) {
  if (value == "all") return Subtarget::FramePointer::Always;
  if (value.starts_with("non-leaf")) return Subtarget::FramePointer::UnlessLeaf;
  return value == "reserved" ? Subtarget::FramePointer::Reserved : Subtarget::FramePointer::Optional;
}

Subtarget::Protector protectorFor(const Attributes& attributes) {
  using enum Subtarget::Protector;
  if (attributes.has("naked")) return None;
  return attributes.has("sspreq")      ? Always
         : attributes.has("sspstrong") ? WithAddresses
         : attributes.has("ssp")       ? WithBuffers
                                       : None;
}

void chooseExceptionModel(Machine& machine) {
  const std::span<const Feature> features = machine.target->features;
  const auto found = std::ranges::find(features, "sjlj-eh", &Feature::name);
  const FeatureSet jumps = found == features.end() ? 0 : FeatureSet{1} << (found - features.begin());
  if (machine.options->exceptionModel == ExceptionModel::Tables) machine.tripleFeatures &= ~jumps;
  if (machine.options->exceptionModel == ExceptionModel::Jumps) {
    if (!jumps) fail("'-exception-model=sjlj' is not supported for {}", machine.target->name);
    machine.tripleFeatures |= jumps;
  }
  machine.unwindsByJumps = (machine.tripleFeatures & jumps) != 0;
}

/// Each holds the address of its function for now, which gets it a section that can take the real addresses.
void declareExceptionTables(Module& module) {
  for (const SymbolId id : module.bodies) {
    const Symbol function = module.symbols[id];
    if (!function.personality) continue;
    auto* reference = module.arena.make<DataReference>();
    *reference = {.bytes = static_cast<u8>(module.pointer.bytes()), .symbol = id};
    const SymbolId table = module.symbols.add({.name = module.arena.copy(fmt::format("{}$exceptions", function.name)),
                                               .kind = Symbol::Kind::Variable,
                                               .linkage = Linkage::Private,
                                               .defined = true,
                                               .dsoLocal = true,
                                               .constant = true,
                                               .alignment = reference->bytes,
                                               .comdat = function.comdat,
                                               .size = reference->bytes,
                                               .references = {reference, 1}});
    module.symbols[id].exceptionTable = table;
  }
}

void placeByAddressSpace(Module& module, std::string_view prefix) {
  for (Symbol& symbol : module.symbols) {
    if (symbol.kind != Symbol::Kind::Variable || symbol.addressSpace == 0 || !symbol.section.empty()) continue;
    symbol.section = module.arena.copy(fmt::format("{}{}", prefix, symbol.addressSpace));
    symbol.constant = false;  // Otherwise constants would get a second section of that name.
  }
}

}  // namespace

Machine::Machine(std::span<const Target* const> targets, const Options& given, std::string_view moduleTriple)
    : options(&given), triple(given.triple.empty() ? moduleTriple : given.triple) {
  if (triple.empty()) fail("the module has no target triple; give one with -mtriple");
  for (const Target* candidate : targets) {
    tripleFeatures = 0;
    for (const Triple& entry : candidate->triples) {
      if (!matches(entry.pattern, triple)) continue;
      tripleFeatures |= entry.features;
      if (processor.empty()) processor = entry.processor;
    }
    if (processor.empty()) continue;
    settle(*candidate);
    if (!given.cpu.empty()) processor = given.cpu;
    chooseExceptionModel(*this);
    return;
  }
  fail("no target supports the triple '{}'", triple);
}

void Machine::settle(const Target& found) {
  const auto platform =
      std::ranges::find_if(found.platforms, [&](const Platform& each) { return (tripleFeatures & each.feature) != 0; });
  if (platform != found.platforms.end()) specialised_ = specialise(found, *platform);
  target = specialised_ ? specialised_.get() : &found;

  // The loader of a COFF image relocates its code, so there the model makes no difference.
  positionIndependent = options->relocationModel == RelocationModel::Default
                            ? usesFormat(*target, Platform::Format::MachO)
                            : options->relocationModel == RelocationModel::PositionIndependent &&
                                  !usesFormat(*target, Platform::Format::Coff);
  if (const std::optional<bool> emulates = options->emulatedThreadLocals) {
    tripleFeatures &= ~target->emulatesThreadLocals;
    if (*emulates) tripleFeatures |= target->emulatesThreadLocals;
  }
}

void Machine::adopt(Module& module) {
  if (module.pointer.bits() != target->pointerBits) {
    fail("the data layout has {}-bit pointers, but {} has {}-bit ones", module.pointer.bits(), target->name,
         target->pointerBits);
  }
  if (module.bigEndian != ((tripleFeatures & target->bigEndian) != 0)) {
    fail("the data layout's byte order is not that of '{}'", triple);
  }
  if (!target->object.addressSpaceSections.empty()) placeByAddressSpace(module, target->object.addressSpaceSections);
  if (!target->object.labelTables.empty()) placeLabelTables(module, target->object.labelTables);
  for (Symbol& symbol : module.symbols) {
    if (!target->hasLanes || symbol.convention != target->lanes.kernelConvention) continue;
    // What describes a kernel gives its distance, so no other module may take its place.
    symbol.alignment = std::max(symbol.alignment, target->lanes.kernelAlignment);
    if (symbol.visibility == Visibility::Default && !symbol.isLocal()) symbol.visibility = Visibility::Protected;
  }
  if (unwindsByJumps) declareExceptionTables(module);
  const std::span<const std::string_view> names = target->librarySymbols;  // Sorted.
  library.assign(names.size(), {});
  for (u32 i = 0; i < module.symbols.size(); ++i) {
    const std::string_view name = module.symbols[SymbolId(i)].name;
    const auto found = std::ranges::lower_bound(names, name);
    if (found != names.end() && *found == name) library[found - names.begin()] = SymbolId(i);
  }
  for (size_t i = 0; i < names.size(); ++i) {
    const bool isWeak = std::ranges::count(target->weakSymbols, names[i]) > 0;
    if (!library[i])
      library[i] = module.symbols.add({.name = names[i], .linkage = isWeak ? Linkage::ExternWeak : Linkage::External});
  }
  if (tripleFeatures & target->emulatesThreadLocals) {
    emulateThreadLocals(module, *this);
  } else if (!target->platform) {
    shareThreadBlock(module, *this);
  }
  if (target->platform) adaptToPlatform(module, *this);
}

FeatureSet Machine::features(std::string_view cpu, std::string_view list) {
  if (cpu.empty()) cpu = processor;
  const auto found = std::ranges::find(target->processors, cpu, &Processor::name);
  if (found == target->processors.end()) fail("the processor '{}' is not supported for {}", cpu, target->name);
  FeatureSet set = applyFeatures(*this, found->features | tripleFeatures, list);
  set = applyFeatures(*this, set, options->features);
  return set;
}

Subtarget::Subtarget(Machine& owner, const Attributes& given)
    : machine(owner),
      target(*owner.target),
      attributes(given),
      features(owner.features(attributes.value("target-cpu"), attributes.value("target-features"))),
      optimize(target.isVerified || (owner.options->optimizationLevel > 0 && !attributes.has("optnone"))),
      optimizeSize(attributes.has("optsize") || attributes.has("minsize")),
      tailCalls(attributes.value("disable-tail-calls") != "true" && !attributes.has("interrupt")),
      jumpTables(attributes.value("no-jump-tables") != "true" && !(features & target.executeOnly)),
      naked(attributes.has("naked")),
      isInterrupt(attributes.has("interrupt")),
      splitsStack(attributes.has("split-stack") && !naked),
      protector(protectorFor(attributes)),
      framePointer(naked ? FramePointer::Optional : framePointerPolicy(attributes.value("frame-pointer"))) {
  for (const std::string_view name : kRefusedAttributes) {
    const Attributes::Entry* entry = attributes.find(name);
    if (!entry || entry->value == "false" || entry->value == "none" || entry->value == "skip") continue;
    fail("the attribute '{}' is not supported", name);
  }
  if (splitsStack && (target.hasLanes || !target.frame.stackPointer))
    fail("the attribute 'split-stack' is not supported");
  const std::string_view stackAlignment = attributes.value("alignstack");
  u32 wanted = 0;
  std::from_chars(stackAlignment.begin(), stackAlignment.end(), wanted);
  if (wanted > target.frame.alignment) fail("the attribute 'alignstack({})' is not supported", wanted);
  if (attributes.value("use-soft-float") == "true") features = applyFeatures(owner, features, "+soft-float");
  for (size_t i = 0; i < target.features.size(); ++i) {
    const bool present = (features >> i) & 1;
    if (present && target.features[i].refused) fail("the feature '{}' is not supported", target.features[i].name);
    if (!present && ((target.requiredFeatures >> i) & 1))
      fail("code without the feature '{}' is not supported", target.features[i].name);
  }
  for (const FeatureNote& refusal : target.refusals) {
    if (refusal.applies(features)) fail("{} is not supported", refusal.text);
  }

  const FeatureSet fixed = std::ranges::fold_left(target.platforms | std::views::transform(&Platform::feature),
                                                  target.emulatesThreadLocals, std::bit_or());
  if (const FeatureSet changed = (features ^ owner.tripleFeatures) & fixed)
    fail("the feature '{}' cannot be changed for one function", target.features[std::countr_zero(changed)].name);
  if (target.platform && target.platform->probeBytes != 0 && !attributes.has("no-stack-arg-probe")) {
    probeBytes = target.platform->probeBytes;
    const std::string_view stated = attributes.value("stack-probe-size");
    std::from_chars(stated.begin(), stated.end(), probeBytes);
    probeBytes = std::max(probeBytes, 1U);
  }

  mode = &target.modeOf(features);
  hasPrefix = cg::hasPrefix(target, features);
  if (target.hasLanes) laneCount = target.lanes.count(features);
  for (const ReservedRegisters& group : target.reserved) {
    if (!group.applies(features)) continue;
    for (const Reg reg : group.registers) target.addUnits(group.onlyWithheld ? withheld : reserved, reg);
  }
  for (const LegalType& legal : target.legalTypes) {
    if (!legal.applies(features)) continue;
    legalTypes_.push_back(legal);
    hasVectorRegisters |= legal.type.isVector() && !target.hasLanes;
    if (legal.type.isInteger() && legal.type.bits() > word.bits()) word = legal.type;
    if (legal.type.isInteger() && legal.type != kBool) narrowest_ = std::min(narrowest_, legal.type.bits());
  }
}

const Convention& Subtarget::convention(const Signature& signature) const {
  for (const Convention& candidate : target.conventions) {
    const bool listed = std::ranges::count(candidate.numbers, signature.convention) > 0;
    if (listed && candidate.applies(features, signature.variadic)) return candidate;
  }
  fail("the calling convention 'cc {}' is not supported", signature.convention);
}

const Convention& Subtarget::ownConvention(Signature signature) const {
  if (!isInterrupt) return convention(signature);
  signature.convention = kInterruptConvention;
  if (std::ranges::none_of(target.conventions, [](const Convention& each) {
        return std::ranges::contains(each.numbers, kInterruptConvention);
      }))
    fail("the attribute 'interrupt' is not supported");
  return convention(signature);
}

}  // namespace cg
