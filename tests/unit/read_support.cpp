#include "read_support.h"

#include "ir/printer.h"
#include "ir/verifier.h"
#include "read/reader.h"
#include "scratch.h"
#include "support/error.h"

namespace cg::testing {
namespace {

constexpr std::string_view kLayout = "e-p:32:32-i64:64";

const Target& chooseTarget(std::string_view) {
  static const RegisterInfo kRegisters[] = {{"none"}, {"sp"}};
  static const Intrinsic kIntrinsics[] = {{"llvm.test.own", Op{1000}}};
  static const std::vector<InstrInfo> kInstructions(1000);
  static const Target kTarget = {
      .dataLayout = kLayout, .registers = kRegisters, .instrs = kInstructions, .intrinsics = kIntrinsics};
  return kTarget;
}

std::string describeSymbol(const Module& module, const Symbol& symbol) {
  constexpr std::string_view kKinds[] = {"function", "variable", "alias", "ifunc", "label"};
  constexpr std::string_view kLinkages[] = {"",          " internal", " private",    " weak",
                                            " linkonce", " common",   " extern_weak"};
  std::string text = fmt::format("@{}: {}{}", symbol.name, kKinds[u8(symbol.kind)], kLinkages[u8(symbol.linkage)]);
  const auto note = [&](bool holds, std::string_view label, const auto&... values) {
    if (holds) text += fmt::format(" {}", label) + (fmt::format(" {}", values) + ... + "");
  };
  const auto nameOf = [&](SymbolId id) { return id ? module.symbols[id].name : "-"; };
  note(!symbol.defined, "declared");
  note(symbol.reserved, "reserved");
  note(symbol.retained, "retained");
  note(symbol.dsoLocal, "local");
  note(symbol.unnamedAddress, "unnamed");
  note(symbol.constant, "constant");
  note(symbol.visibility != Visibility::Default, "visibility", u8(symbol.visibility));
  note(symbol.tls != TlsModel::None, "tls", u8(symbol.tls));
  note(symbol.addressSpace, "space", symbol.addressSpace);
  note(!symbol.section.empty(), "section", symbol.section);
  if (symbol.comdat)
    note(true, "comdat", module.comdats[symbol.comdat].name, module.comdats[symbol.comdat].deduplicate);
  note(symbol.size, "size", symbol.size);
  note(symbol.alignment, "align", symbol.alignment);
  note(symbol.characterBytes, "string", symbol.characterBytes);
  note(bool(symbol.base), "of", nameOf(symbol.base), symbol.offset);
  note(!symbol.bytes.empty(), "= ");
  for (const u8 byte : symbol.bytes) text += fmt::format("{:02x}", byte);
  for (const DataReference& to : symbol.references) {
    note(true, "at", to.offset, to.bytes, nameOf(to.symbol), nameOf(to.minus), to.addend);
  }
  if (symbol.attributes) {
    for (const auto& [key, value] : module.attributes[symbol.attributes].entries)
      note(true, fmt::format("{}={}", key, value));
  }
  return text + "\n";
}

std::string describeModule(const Module& module) {
  std::string text = fmt::format("assembly [{}] debug {}\n", module.assembly, module.hasDebugInfo);
  for (const Symbol& symbol : module.symbols) text += describeSymbol(module, symbol);
  for (const Structor& entry : module.constructors) {
    text += fmt::format("constructor {} @{}\n", entry.priority, module.symbols[entry.function].name);
  }
  for (const ModuleFlag& flag : module.flags)
    text += fmt::format("flag {} {} [{}]\n", flag.name, flag.number, flag.text);
  for (const std::string_view scope : module.syncScopes) text += fmt::format("scope [{}]\n", scope);
  return text;
}

}  // namespace

std::string describeIr(std::string_view input) {
  std::string text;
  try {
    Module module;
    const std::unique_ptr<ModuleReader> reader = readModule(input, module, chooseTarget);
    text = describeModule(module);
    const std::unique_ptr<BodyReader> bodies = reader->newBodyReader();
    Function function;
    for (u32 i = 0; i < module.bodies.size(); ++i) {
      function.reset(module, module.bodies[i]);
      bodies->read(i, function);
      EXPECT_NO_THROW(verify(function, IrForm::Ssa)) << print(function);
      text += print(function);
    }
  } catch (const Error& error) {
    text += fmt::format("error: {}\n", error.what());
  }
  return text;
}

std::string assembleIr(std::string_view text) {
  const Scratch scratch;
  // A layout in the text overrides this one.
  scratch.write("test.ll", fmt::format("target datalayout = \"{}\"\n{}", kLayout, text));
  const Scratch::Result result = scratch.run("llvm-as-22 test.ll -o test.bc");
  EXPECT_TRUE(result.succeeded) << result.output;
  return scratch.read("test.bc");
}

std::string describeBothForms(std::string_view text) {
  std::string description = describeIr(text);
  EXPECT_EQ(description.find("error: "), std::string::npos) << description;
  EXPECT_EQ(description, describeIr(assembleIr(text)));
  return description;
}

void expectLines(const std::string& text, std::string_view expected) {
  std::istringstream lines{std::string(expected)};
  size_t position = 0;
  for (std::string line; std::getline(lines >> std::ws, line);) {
    position = text.find(line + "\n", position);
    ASSERT_NE(position, std::string::npos) << "no line '" << line << "' in its place in\n" << text;
    position += line.size();
  }
}

}  // namespace cg::testing
