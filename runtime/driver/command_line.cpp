#include "driver/command_line.h"

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>

#include "support/error.h"

namespace cg {
namespace {

/// llc takes any flag with one dash or two, and a value after "=" or as the next argument. CLI11 wants one dash
/// before a letter and two before a word, and takes the arguments last first.
std::vector<std::string> respell(const CLI::App& app, std::span<const char* const> arguments) {
  std::vector<std::string> words;
  for (size_t i = 0; i < arguments.size(); ++i) {
    const std::string word = arguments[i];
    if (word == "--") {
      words.insert(words.end(), arguments.begin() + static_cast<std::ptrdiff_t>(i), arguments.end());
      break;
    }
    if (word.size() < 2 || word[0] != '-') {
      words.push_back(word);
      continue;
    }
    const std::string body = word.substr(word[1] == '-' ? 2 : 1);
    const bool hasNumber = body.size() > 1 && std::isdigit(static_cast<u8>(body[1]));  // As in -O2 and -j4.
    const std::string name = body.substr(0, hasNumber ? 1 : body.find('='));
    // llc puts the target's name in front of this one.
    const std::string flag = name.ends_with("-stack-size") ? "--stack-size" : (name.size() == 1 ? "-" : "--") + name;
    const CLI::Option* option = app.get_option_no_throw(flag);
    if (!option) fail("unknown flag '{}'; try --help", word);
    const std::string rest = body.substr(name.size());
    if (option->get_items_expected_max() == 0) {
      words.push_back(flag + rest);
    } else if (!rest.empty()) {
      words.insert(words.end(), {flag, rest.substr(hasNumber ? 0 : 1)});
    } else if (++i < arguments.size()) {
      words.insert(words.end(), {flag, arguments[i]});
    } else {
      fail("the flag '{}' needs a value", word);
    }
  }
  std::ranges::reverse(words);
  return words;
}

std::string defaultOutput(std::string input, FileType fileType) {
  if (input == "-") return input;
  if (input.ends_with(".ll") || input.ends_with(".bc") || input.ends_with(".s")) input.resize(input.rfind('.'));
  return input + (fileType == FileType::Object ? ".o" : ".s");
}

}  // namespace

CommandLine parseCommandLine(std::span<const char* const> arguments) {
  constexpr u32 kMostThreads = 1024;
  CommandLine line;
  Options& options = line.options;
  std::string fileType;
  std::string relocationModel = "static";
  const auto addFeatures = [&](const std::vector<std::string>& lists) {
    for (const std::string& list : lists) options.features.append(options.features.empty() ? "" : ",").append(list);
  };

  CLI::App app("Compiles LLVM IR, as bitcode or text. Every flag may have one dash or two.", "cgrun");
  app.set_version_flag("--version", "cgrun " CODEGEN_VERSION);
  app.add_option("input", line.input, "The module, or a .s file to assemble; - or nothing for standard input");
  app.option_defaults()->take_last();
  app.add_option("-o", line.output, "The output; - for standard output (default: the input's name with .s or .o)");
  app.add_option("-O", options.optimizationLevel, "Optimisation level (default: 2)")->check(CLI::Range(0, 3));
  app.add_option("--mtriple", options.triple, "The target, in place of the module's");
  app.add_option("--mcpu", options.cpu, "The processor for functions that name none");
  app.add_option_function<std::vector<std::string>>("--mattr", addFeatures, "Features to add or remove: +a,-b")
      ->allow_extra_args(false)
      ->take_all();
  app.add_option("--filetype", fileType, "What to write (default: asm)")->check(CLI::IsMember({"asm", "obj", "null"}));
  app.add_option("--relocation-model", relocationModel, "How addresses are formed (default: static)")
      ->check(CLI::IsMember({"static", "pic"}));
  app.add_flag("--function-sections", options.functionSections, "Put each function in a section of its own");
  app.add_flag("--data-sections", options.dataSections, "Put each variable in a section of its own");
  app.add_option("--stack-size", options.stackLimit,
                 "The largest frame, on a target with a limit; also -TARGET-stack-size")
      ->check(CLI::PositiveNumber);
  app.add_option("-j", options.threads, "Threads (default: the available cores, for a large module)")
      ->check(CLI::Range(0U, kMostThreads));
  app.add_option("--print-after", options.printAfter, "Print each function after this pass, or after all");
  app.add_option("--disable-pass", options.disabledPasses, "Skip these optional passes: a,b")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->take_all();
  app.add_flag("--verify", options.verify, "Check each function after every pass, and check the allocation");
  app.add_flag("--time-passes", options.timePasses, "Report the time that each pass takes");
  app.add_flag("--debug", line.debug, "Log each step");

  try {
    app.parse(respell(app, arguments));
  } catch (const CLI::CallForHelp&) {
    line.reply = app.help();
  } catch (const CLI::CallForVersion&) {
    line.reply = app.version() + "\n";
  } catch (const CLI::ParseError& error) {
    fail("{}", error.what());
  }
  line.isAssembly = line.input.ends_with(".s");
  if (fileType.empty()) fileType = line.isAssembly ? "obj" : "asm";
  if (line.isAssembly && fileType == "asm") fail("the input is assembly already; use -filetype=obj");
  options.fileType = fileType == "asm" ? FileType::Assembly : fileType == "obj" ? FileType::Object : FileType::Null;
  options.positionIndependent = relocationModel == "pic";
  if (line.output.empty()) line.output = defaultOutput(line.input, options.fileType);
  return line;
}

}  // namespace cg
