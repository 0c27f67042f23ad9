// Build attributes, as "Addenda to, and Errata in, the ABI for the Arm Architecture" defines them.
#include "extension.h"
#include "support/error.h"

namespace cg::arm {
namespace {

enum Tag : u8 {
  kFile = 1,
  kProcessorName = 5,
  kArchitecture = 6,
  kProfile = 7,
  kArmUse = 8,
  kThumbUse = 9,
  kFloatArchitecture = 10,
  kSimdArchitecture = 12,
  kR9Use = 14,
  kWritableDataAddressing = 15,
  kReadOnlyDataAddressing = 16,
  kGotUse = 17,
  kWideCharacterSize = 18,
  kDenormals = 20,
  kNumberModel = 23,
  kAlignmentNeeded = 24,
  kAlignmentPreserved = 25,
  kEnumSize = 26,
  kPrecisionUse = 27,
  kFloatArguments = 28,
  kCompatibility = 32,
  kUnalignedAccess = 34,
  kHalfExtension = 36,
  kHalfFormat = 38,
  kDivideUse = 44,
  kDspExtension = 46,
};

using FeatureNames = std::array<std::string_view, 4>;

/// A floating-point unit, for a module that has every feature in `needs`.
struct FloatUnit {
  std::string_view name;
  FeatureNames needs;
  u8 floatArchitecture, simdArchitecture;
};

/// The most capable comes first.
constexpr FloatUnit kFloatUnits[] = {
    {"crypto-neon-fp-armv8", {"aes", "sha2", "fp-armv8"}, 7, 3},
    {"neon-fp-armv8", {"neon", "fp-armv8"}, 7, 3},
    {"fp-armv8", {"fp-armv8"}, 7, 0},
    {"fpv5-d16", {"fp-armv8d16"}, 8, 0},
    {"neon-vfpv4", {"neon", "vfp4d16"}, 5, 2},
    {"neon-fp16", {"neon", "fp16"}, 3, 1},
    {"neon", {"neon"}, 3, 1},
    {"vfpv4", {"vfp4d16", "d32"}, 5, 0},
    {"vfpv4-d16", {"vfp4d16"}, 6, 0},
    {"vfpv3-fp16", {"fp16", "d32"}, 3, 0},
    {"vfpv3-d16-fp16", {"fp16", "vfp3d16"}, 4, 0},
    {"vfpv3", {"vfp3d16", "d32"}, 3, 0},
    {"vfpv3-d16", {"vfp3d16"}, 4, 0},
    {"vfpv2", {"vfp2"}, 2, 0},
    {"fpv5-sp-d16", {"fp-armv8d16sp"}, 8, 0},
    {"fpv4-sp-d16", {"vfp4d16sp"}, 6, 0},
    {"vfpv3xd", {"vfp3d16sp"}, 4, 0},
    {"softvfp", {}, 0, 0},
};

struct Architecture {
  std::string_view name;
  u8 number, profile, thumbUse;
  FeatureNames needs;
  FeatureNames brings = {};  ///< Besides those, in assembly.
};

/// The most capable comes first. Those that only assembly names come after one that needs no more.
constexpr Architecture kArchitectures[] = {
    {"armv8-m.main", 17, 'M', 3, {"mclass", "v8m", "v7"}, {"hwdiv"}},
    {"armv8-m.base", 16, 'M', 3, {"mclass", "v8m"}, {"hwdiv"}},
    {"armv7e-m", 13, 'M', 2, {"mclass", "v7", "dsp"}, {"hwdiv"}},
    {"armv7-m", 10, 'M', 2, {"mclass", "v7"}, {"hwdiv"}},
    {"armv6-m", 12, 'M', 1, {"mclass"}},
    {"armv8-a", 14, 'A', 2, {"v8"}, {"dsp", "hwdiv", "hwdiv-arm"}},
    {"armv7-a", 10, 'A', 2, {"v7"}, {"dsp"}},
    {"armv7-r", 10, 'R', 2, {"v7"}, {"dsp", "hwdiv"}},
    {"armv7ve", 10, 'A', 2, {"v7"}, {"dsp", "hwdiv", "hwdiv-arm"}},
    {"armv6k", 9, 0, 1, {"v6k"}},
    {"armv6", 6, 0, 1, {}},
};

const Feature& featureNamed(const Target& target, std::string_view name) {
  const auto found = std::ranges::find(target.features, name, &Feature::name);
  if (found == target.features.end()) fail("internal error: the description has no feature '{}'", name);
  return *found;
}

/// Zero is every attribute's default.
void set(BuildAttributes& attributes, u32 tag, u64 value) {
  attributes.erase(tag);
  if (value != 0) appendVariableLength(attributes[tag], value);
}

void setText(BuildAttributes& attributes, u32 tag, std::string_view text) {
  attributes[tag].assign(text.begin(), text.end());
  attributes[tag].push_back(0);
}

/// The entry that the directive's operand names.
template <class Entries>
const auto& readChoice(DirectiveReader& operands, const Entries& entries) {
  const std::string_view name = operands.text();
  const auto found = std::ranges::find(entries, name, [](const auto& entry) { return entry.name; });
  if (found == std::end(entries)) fail("'{}' is not supported", name);
  return *found;
}

void enable(DirectiveReader& operands, FeatureNames features) {
  for (const std::string_view name : features) {
    if (!name.empty()) operands.enable(featureNamed(operands.target(), name).implies);
  }
}

/// One set of attributes covers the file, so it states the most that any function needs.
class Requirements {
 public:
  explicit Requirements(const EmitContext& context) : context_(context) {}

  bool any(std::string_view feature) const { return functionsWith(feature) > 0; }
  bool all(std::string_view feature) const { return functionsWith(feature) == context_.featureSets.size(); }
  bool dividesByExtension() const { return (any("hwdiv-arm") || any("hwdiv")) && !any("v8") && !any("mclass"); }
  bool hasDspExtension() const { return any("dsp") && any("v8m"); }

  const FloatUnit& floatUnit() const { return all("soft-float") ? *std::rbegin(kFloatUnits) : firstOf(kFloatUnits); }
  const Architecture& architecture() const { return firstOf(kArchitectures); }

  /// By rising tag, less those that have their defaults.
  std::vector<std::pair<Tag, i64>> attributes() const {
    const bool pic = context_.machine.positionIndependent;
    const ModuleFlag* wideCharacter = context_.module.flag("wchar_size");
    const ModuleFlag* enumSize = context_.module.flag("min_enum_size");
    const bool hasUnit = floatUnit().floatArchitecture != 0;
    std::vector<std::pair<Tag, i64>> list = {
        {kArchitecture, architecture().number},
        // Application or real-time: the code suits either, and links with both.
        {kProfile, architecture().profile == 'A' ? 'S' : architecture().profile},
        {kArmUse, !any("mclass")},
        {kThumbUse, architecture().thumbUse},
        {kFloatArchitecture, floatUnit().floatArchitecture},
        {kSimdArchitecture, floatUnit().simdArchitecture},
        {kR9Use, all("reserve-r9") ? 3 : 0},
        {kWritableDataAddressing, pic},
        {kReadOnlyDataAddressing, pic},
        {kGotUse, pic ? 2 : 1},
        {kWideCharacterSize, wideCharacter ? wideCharacter->number : 0},
        {kDenormals, 1},
        {kNumberModel, 3},
        {kAlignmentNeeded, 1},
        {kAlignmentPreserved, 1},
        {kEnumSize, enumSize ? 1 + (enumSize->number == 4) : 0},
        {kPrecisionUse, hasUnit && !any("fp64")},
        {kFloatArguments, hasUnit && any("hard-float")},
        {kUnalignedAccess, !all("strict-align")},
        {kHalfExtension, hasUnit && any("fp16")},
        {kHalfFormat, 1},
        {kDivideUse, dividesByExtension() ? 2 : 0},
        {kDspExtension, hasDspExtension()},
    };
    std::erase_if(list, [](const auto& attribute) { return attribute.second == 0; });
    return list;
  }

 private:
  template <class Entry, size_t size>
  const Entry& firstOf(const Entry (&entries)[size]) const {
    return *std::ranges::find_if(entries, [&](const Entry& entry) {
      return std::ranges::all_of(entry.needs,
                                 [&](std::string_view feature) { return feature.empty() || any(feature); });
    });
  }

  size_t functionsWith(std::string_view name) const {
    const Target& target = *context_.machine.target;
    const size_t index = &featureNamed(target, name) - target.features.data();
    return std::ranges::count_if(context_.featureSets, [&](FeatureSet set) { return (set >> index) & 1; });
  }

  const EmitContext& context_;
};

}  // namespace

BuildAttributes attributesOf(const EmitContext& context) {
  BuildAttributes attributes;
  for (const auto& [tag, value] : Requirements(context).attributes()) set(attributes, tag, value);
  return attributes;
}

bool readAttribute(BuildAttributes& attributes, std::string_view directive, DirectiveReader& operands) {
  if (directive == ".eabi_attribute") {
    const i64 tag = operands.number();
    if (tag < kProcessorName - 1 || tag == kCompatibility || tag > INT8_MAX) fail("the tag {} is not supported", tag);
    operands.expect(',');
    const bool isText = tag <= kProcessorName || (tag > kCompatibility && tag % 2 == 1);
    isText ? setText(attributes, tag, operands.text()) : set(attributes, tag, operands.number());
  } else if (directive == ".arch") {
    const Architecture& architecture = readChoice(operands, kArchitectures);
    enable(operands, architecture.needs);
    enable(operands, architecture.brings);
    set(attributes, kArchitecture, architecture.number);
    set(attributes, kProfile, architecture.profile);
    set(attributes, kArmUse, architecture.profile != 'M');
    set(attributes, kThumbUse, architecture.thumbUse);
  } else if (directive == ".cpu") {
    operands.enable(readChoice(operands, operands.target().processors).features);
  } else if (directive == ".fpu") {
    const FloatUnit& unit = readChoice(operands, kFloatUnits);
    enable(operands, unit.needs);
    set(attributes, kFloatArchitecture, unit.floatArchitecture);
    set(attributes, kSimdArchitecture, unit.simdArchitecture);
  } else if (directive == ".arch_extension") {
    const std::string_view name = operands.text();
    if (name == "crc") {
      enable(operands, {"crc"});
      return true;
    }
    if (name != "idiv" && name != "dsp") fail("'{}' is not supported", name);
    enable(operands, name == "dsp" ? FeatureNames{"dsp"} : FeatureNames{"hwdiv-arm", "hwdiv"});
    name == "dsp" ? set(attributes, kDspExtension, 1) : set(attributes, kDivideUse, 2);
  } else {
    return false;
  }
  return true;
}

void addAttributes(Object& object, const BuildAttributes& attributes) {
  static constexpr u8 kFormatVersion = 'A';
  static constexpr u8 kVendor[] = "aeabi";
  std::vector<u8> values;
  for (const auto& [tag, value] : attributes) {
    values.push_back(tag);
    values.insert(values.end(), value.begin(), value.end());
  }
  // Each length counts its own four bytes, and the inner one its tag as well.
  const u64 innerLength = 1 + 4 + values.size();
  const u64 outerLength = 4 + sizeof kVendor + innerLength;
  Section section = {.name = ".ARM.attributes", .type = SHT_ARM_ATTRIBUTES};
  for (const std::span<const u8> part : std::initializer_list<std::span<const u8>>{
           object.integer(kFormatVersion, 1), object.integer(outerLength, 4), kVendor, object.integer(kFile, 1),
           object.integer(innerLength, 4), object.arena.copy<u8>(values)}) {
    section.append(part, part.size(), 1);
  }
  object.sections.add(std::move(section));
}

void printAttributes(Text& text, const EmitContext& context) {
  const Requirements needs(context);
  text << "\t.arch\t" << needs.architecture().name << '\n';
  if (needs.hasDspExtension()) text << "\t.cpu\tcortex-m33\n";  // llvm-mc knows no name for the extension.
  if (needs.dividesByExtension()) text << "\t.arch_extension\tidiv\n";
  if (needs.any("crc")) text << "\t.arch_extension\tcrc\n";
  text << "\t.fpu\t" << needs.floatUnit().name << '\n';
  for (const auto& [tag, value] : needs.attributes()) text << "\t.eabi_attribute\t" << +tag << ", " << value << '\n';
}

}  // namespace cg::arm
