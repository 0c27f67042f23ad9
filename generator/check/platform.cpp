// Checks what a platform changes about the target, and how its objects are relocated.
#include <fmt/format.h>

#include "check/checker.h"
#include "check/clauses.h"

namespace cg::gen {
namespace {

/// Its place among the choices.
size_t choice(const Expr& word, std::initializer_list<std::string_view> choices) {
  const auto* found = std::ranges::find(choices, word.text);
  if (found == choices.end()) mistake(word.where, "expected one of {}", fmt::join(choices, ", "));
  return found - choices.begin();
}

void checkRelocation(Checker& checker, const Declaration& line, Platform& platform) {
  const Clauses clauses(line,
                        {"in", "bytes", "with", "relative", "from_image", "half", "implied", "length", "directive"});
  if (!clauses.find("in") == !clauses.find("bytes"))
    mistake(line.where, "a relocation is either 'in' immediates, or for so many 'bytes' of data");
  const Clause* with = clauses.find("with");
  const Clause* half = clauses.find("half");
  Platform::Relocation relocation = {
      .bytes = optionalNumber(checker, clauses, "bytes", 0),
      .modifier = with ? checker.get<NamedModifier>(with->only(), "a modifier").index : 0,
      .relative = clauses.flag("relative"),
      .fromImage = clauses.flag("from_image"),
      .half = !half                                        ? "Whole"
              : choice(half->only(), {"low", "high"}) == 0 ? "Low"
                                                           : "High",
      .implied = clauses.flag("implied"),
      .length = optionalNumber(checker, clauses, "length", 2),
      .type = checker.number(clauses.head().only()),
      .directive = optionalString(clauses, "directive")};
  if (!clauses.find("in")) platform.relocations.push_back(relocation);
  for (const Expr& name : clauses.list("in")) {
    relocation.field = checker.get<const OperandType*>(name, "an immediate");
    if (!relocation.field->symbolic) mistake(name.where, "'{}' cannot hold an address", name.text);
    platform.relocations.push_back(relocation);
  }
}

}  // namespace

void checkPlatform(Checker& checker, const Declaration& setting) {
  const Clauses clauses(setting,
                        {"objects", "machine", "layout", "temporary_prefix", "stack_alignment", "frame_pointer",
                         "replays_frames", "extension"},
                        {"subtype", "probes", "relocation"});
  Platform platform = {.feature = checker.features({clauses.head().only()}, false),
                       .format = choice(clauses.require("objects").only(), {"macho", "coff"}) == 0 ? "MachO" : "Coff",
                       .machine = checker.number(clauses.require("machine").only()),
                       .dataLayout = optionalString(clauses, "layout"),
                       .temporaryPrefix = Checker::string(clauses.require("temporary_prefix").only()),
                       .stackAlignment = optionalNumber(checker, clauses, "stack_alignment", 0),
                       .framePointer = optionalRegister(checker, clauses, "frame_pointer"),
                       .replaysFrames = clauses.flag("replays_frames"),
                       .hasExtension = clauses.flag("extension")};
  if (platform.stackAlignment != 0 && !std::has_single_bit(static_cast<u64>(platform.stackAlignment)))
    mistake(clauses.find("stack_alignment")->where, "{} is not a power of two", platform.stackAlignment);
  for (const Declaration* line : clauses.lines("subtype")) {
    const Clauses subtype(*line, {"with"});
    platform.subtypes.emplace_back(checker.features(subtype.list("with")), checker.number(subtype.head().only()));
  }
  for (const Declaration* line : clauses.lines("probes")) {
    const Clauses probes(*line, {"changing"});
    platform.probeBytes = checker.number(probes.head().only());
    platform.probeClobbers = checker.registers(probes.list("changing"));
  }
  for (const Declaration* line : clauses.lines("relocation")) checkRelocation(checker, *line, platform);
  checker.model.platforms.push_back(std::move(platform));
}

}  // namespace cg::gen
