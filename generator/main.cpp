// codegen-gen: checks a target description and writes its C++ tables.
#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <filesystem>
#include <fstream>
#include <sstream>

#include "write/writers.h"

namespace cg::gen {
namespace {

namespace fs = std::filesystem;

constexpr std::pair<const char*, std::string (*)(const Model&)> kOutputs[] = {
    {"tables.h", writeHeader},
    {"register_info.cpp", writeRegisterInfo},
    {"instruction_info.cpp", writeInstructionInfo},
    {"encoder.cpp", writeEncoder},
    {"meanings.cpp", writeMeanings},
    {"legalizer.cpp", writeLegalizer},
    {"matcher.cpp", writeMatcher},
    {"vector_rules.cpp", writeVectorRules},
    {"expansion.cpp", writeExpansion},
};

/// A file that would not change keeps its time stamp, so that nothing is rebuilt for it.
void writeIfChanged(const fs::path& path, const std::string& text) {
  std::ostringstream existing;
  existing << std::ifstream(path, std::ios::binary).rdbuf();
  if (existing.str() == text) return;
  const fs::path partial = fs::path(path) += ".partial";
  if (!(std::ofstream(partial, std::ios::binary) << text << std::flush)) {
    fs::remove(partial);
    throw std::runtime_error(fmt::format("cannot write '{}'", path.string()));
  }
  fs::rename(partial, path);
}

/// The files that were read, as a rule for make or ninja.
std::string dependencies(const fs::path& folder, const Diagnostics& diagnostics) {
  const auto escape = [](const fs::path& path) {
    return CLI::detail::find_and_replace(fs::absolute(path).string(), " ", "\\ ");
  };
  std::string text = escape(folder / kOutputs[0].first) + ":";
  for (const SourceFile& file : diagnostics.files) text += " " + escape(file.path);
  return text + "\n";
}

int run(int argc, char** argv) {
  std::string description;
  std::string prelude = CODEGEN_PRELUDE;
  std::string folder;
  bool json = false;
  CLI::App app("Checks a target description and writes its C++ tables.", "codegen-gen");
  app.add_option("description", description, "The .cgd file")->required();
  app.add_option("-o,--output", folder, "The folder for the tables; without it the description is only checked");
  app.add_option("--prelude", prelude, "The target-independent rules");
  app.add_flag("--dump-json", json, "Print the checked model");
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : 1;
  }

  Diagnostics diagnostics;
  const std::unique_ptr<Model> model = loadDescription(description, prelude, diagnostics);
  if (diagnostics.failed()) {
    fmt::print(stderr, "{}", diagnostics.render());
    return 1;
  }
  if (json) fmt::print("{}", dumpJson(*model));
  if (folder.empty()) return 0;
  fs::create_directories(folder);
  for (const auto& [name, write] : kOutputs) writeIfChanged(fs::path(folder) / name, write(*model));
  writeIfChanged(fs::path(folder) / "tables.d", dependencies(folder, diagnostics));
  return 0;
}

}  // namespace
}  // namespace cg::gen

int main(int argc, char** argv) {
  try {
    return cg::gen::run(argc, argv);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "codegen-gen: error: %s\n", error.what());
    return 1;
  }
}
