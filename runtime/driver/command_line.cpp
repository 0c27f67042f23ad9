#include "driver/command_line.h"

#include <getopt.h>

#include <charconv>

#include "support/error.h"

namespace cg {
namespace {

constexpr u32 kMostThreads = 1024;

/// A flag as it was given.
struct Given {
  CommandLine& line;
  std::string_view name;
  std::string_view value;
  Options& options = line.options;

  u32 number(u32 least, u32 most) const {
    u32 parsed = 0;
    const auto [end, error] = std::from_chars(value.begin(), value.end(), parsed);
    if (error != std::errc() || end != value.end() || parsed < least || parsed > most) {
      fail("'-{}' takes a number from {} to {}, not '{}'", name, least, most, value);
    }
    return parsed;
  }

  /// Its place among the choices.
  size_t choice(std::initializer_list<std::string_view> choices) const {
    const auto* found = std::ranges::find(choices, value);
    if (found != choices.end()) return found - choices.begin();
    std::string list;
    for (const std::string_view known : choices) list.append(list.empty() ? "" : ", ").append(known);
    fail("'-{}' takes one of {}, not '{}'", name, list, value);
  }

  bool isOn() const { return value.empty() || choice({"false", "true", "0", "1"}) % 2 == 1; }
};

struct Flag {
  std::string name;
  std::string_view value;  ///< What the help calls it. Empty for a switch.
  std::string_view help;   ///< Empty to leave it out.
  void (*take)(const Given&);
};

std::vector<Flag> knownFlags(std::span<const Target* const> targets) {
  std::vector<Flag> flags = {
      {"o", "FILE", "The output; - for standard output (default: the input's name with .s or .o)",
       [](const Given& flag) { flag.line.output = flag.value; }},
      {"O", "LEVEL", "Optimisation, as in -O0 (default: 2)",
       [](const Given& flag) { flag.options.optimizationLevel = flag.number(0, 3); }},
      {"mtriple", "TRIPLE", "The target, in place of the module's",
       [](const Given& flag) { flag.options.triple = flag.value; }},
      {"mcpu", "NAME", "The processor for functions that name none",
       [](const Given& flag) { flag.options.cpu = flag.value; }},
      {"mattr", "+a,-b", "Features to add or remove",
       [](const Given& flag) {
         flag.options.features.append(flag.options.features.empty() ? "" : ",").append(flag.value);
       }},
      {"filetype", "KIND", "asm, obj or null (default: asm)",
       [](const Given& flag) { flag.options.fileType = static_cast<FileType>(flag.choice({"asm", "obj", "null"})); }},
      {"relocation-model", "MODEL", "static or pic (default: static, but pic for Mach-O)",
       [](const Given& flag) {
         flag.options.relocationModel = static_cast<RelocationModel>(flag.choice({"static", "pic"}));
       }},
      {"emulated-tls", "", "Leave thread-local variables to the library (default: as the triple says)",
       [](const Given& flag) { flag.options.emulatedThreadLocals = flag.isOn(); }},
      {"exception-model", "MODEL", "default, arm (unwind tables) or sjlj (setjmp and longjmp)",
       [](const Given& flag) {
         flag.options.exceptionModel = static_cast<ExceptionModel>(flag.choice({"default", "arm", "sjlj"}));
       }},
      {"function-sections", "", "Put each function in a section of its own",
       [](const Given& flag) { flag.options.functionSections = flag.isOn(); }},
      {"data-sections", "", "Put each variable in a section of its own",
       [](const Given& flag) { flag.options.dataSections = flag.isOn(); }},
      {"scalar-registers", "N", "Use at most so many scalar registers, on a target with lanes",
       [](const Given& flag) { flag.options.scalarRegisters = flag.number(24, UnitSet::kCapacity); }},
      {"vector-registers", "N", "Likewise for vector registers",
       [](const Given& flag) { flag.options.vectorRegisters = flag.number(12, UnitSet::kCapacity); }},
      {"disassemble", "", "Print the code of an object or an executable",
       [](const Given& flag) { flag.line.action = CommandLine::Action::Disassemble; }},
      {"launch", "", "Simulate a kernel: --launch CODE.hsaco LAUNCH.json",
       [](const Given& flag) { flag.line.action = CommandLine::Action::Launch; }},
      {"j", "N", "Threads (default: the available cores, for a large module)",
       [](const Given& flag) { flag.options.threads = flag.number(0, kMostThreads); }},
      {"print-after", "PASS", "Print each function after this pass, or after all",
       [](const Given& flag) { flag.options.printAfter = flag.value; }},
      {"disable-pass", "a,b", "Skip these optional passes",
       [](const Given& flag) {
         for (const auto pass : std::views::split(flag.value, ','))
           flag.options.disabledPasses.emplace_back(pass.begin(), pass.end());
       }},
      {"verify", "", "Check each function after every pass, and check the allocation",
       [](const Given& flag) { flag.options.verify = flag.isOn(); }},
      {"time-passes", "", "Report the time that each pass takes",
       [](const Given& flag) { flag.options.timePasses = flag.isOn(); }},
      {"debug", "", "Log each step", [](const Given& flag) { flag.line.debug = flag.isOn(); }},
      {"version", "", "Print the version", [](const Given& flag) { flag.line.reply = "cgrun " CODEGEN_VERSION "\n"; }},
      {"help", "", "Print this", nullptr},
  };
  for (const char* level : {"O0", "O1", "O2", "O3"}) {
    flags.push_back({level, "", "", [](const Given& flag) { flag.options.optimizationLevel = flag.name[1] - '0'; }});
  }
  for (const Target* target : targets) {
    if (target->frame.limit == 0) continue;
    flags.push_back({std::string(target->name).append("-stack-size"), "BYTES", "The largest stack frame",
                     [](const Given& flag) { flag.options.stackLimit = flag.number(1, INT32_MAX); }});
  }
  return flags;
}

std::string help(std::span<const Flag> flags) {
  std::string text =
      "usage: cgrun [FLAGS] [INPUT] [-o OUTPUT]\n"
      "Compiles LLVM IR, as bitcode or text, or assembles a .s file. Every flag may have one dash or two.\n\n";
  for (const Flag& flag : flags) {
    const std::string spelling = fmt::format("--{}{}{}", flag.name, flag.value.empty() ? "" : "=", flag.value);
    if (!flag.help.empty()) text += fmt::format("  {:<26}{}\n", spelling, flag.help);
  }
  return text;
}

std::string defaultOutput(std::string input, FileType fileType) {
  if (input == "-") return input;
  if (input.ends_with(".ll") || input.ends_with(".bc") || input.ends_with(".s")) input.resize(input.rfind('.'));
  return input + (fileType == FileType::Object ? ".o" : ".s");
}

}  // namespace

CommandLine parseCommandLine(std::span<const char* const> arguments, std::span<const Target* const> targets) {
  constexpr int kLongFlag = 0;
  constexpr int kOperand = 1;
  const std::vector<Flag> flags = knownFlags(targets);
  std::vector<option> table;
  table.reserve(flags.size() + 1);
  for (const Flag& flag : flags)
    table.push_back({flag.name.c_str(), flag.value.empty() ? optional_argument : required_argument});
  table.push_back({});
  std::vector<char*> words = {const_cast<char*>("cgrun")};
  for (const char* argument : arguments) words.push_back(const_cast<char*>(argument));

  CommandLine line;
  std::vector<std::string_view> inputs;
  bool hasFileType = false;
  opterr = optind = 0;
  for (int index = 0, at = 1, found = 0;
       (found = getopt_long_only(static_cast<int>(words.size()), words.data(), "-:j:", table.data(), &index)) != -1;
       at = optind) {
    const std::string_view word = words[at];
    if (found == kOperand) {
      inputs.push_back(word);
      continue;
    }
    if (found == ':') fail("the flag '{}' needs a value", word);
    const Flag& flag = found == 'j' ? *std::ranges::find(flags, "j", &Flag::name) : flags[index];
    // The library would also take any unambiguous start of a name.
    if (found == '?' || (found == kLongFlag && !word.substr(word[1] == '-' ? 2 : 1).starts_with(flag.name)))
      fail("unknown flag '{}'; try --help", word);
    hasFileType |= flag.name == "filetype";
    if (flag.take) {
      flag.take({line, flag.name, optarg ? optarg : ""});
    } else {
      line.reply = help(flags);
    }
  }
  inputs.insert(inputs.end(), words.begin() + optind, words.end());
  if (line.action == CommandLine::Action::Launch) {
    if (inputs.size() != 2) fail("'--launch' takes a code object and a launch file");
    line.launch = inputs.back();
    inputs.pop_back();
  }
  if (line.action != CommandLine::Action::Compile && line.output.empty()) line.output = "-";
  if (inputs.size() > 1) fail("there can be only one input, but '{}' is a second", inputs[1]);

  if (!inputs.empty()) line.input = inputs.front();
  line.isAssembly = line.input.ends_with(".s");
  FileType& fileType = line.options.fileType;
  if (line.isAssembly && !hasFileType) fileType = FileType::Object;
  if (line.isAssembly && fileType == FileType::Assembly) fail("the input is assembly already; use -filetype=obj");
  if (line.output.empty()) line.output = defaultOutput(line.input, fileType);
  return line;
}

}  // namespace cg
