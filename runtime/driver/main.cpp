// cgrun: the command that stands in for llc.
#include <malloc.h>
#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>
#include <sys/mman.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>

#include "driver/builtin_targets.h"
#include "driver/command_line.h"
#include "driver/compiler.h"
#include "driver/files.h"

namespace cg {
namespace {

/// Page faults are much of a short run. So memory that is freed is kept, what every run needs is faulted in with one
/// call, and what only a larger one needs comes in huge pages. All threads share that heap.
void prepareHeap() {
#if defined(__GLIBC__) && defined(MADV_POPULATE_WRITE)
  constexpr int kMebibyte = 1 << 20;
  constexpr size_t kAlwaysUsed = size_t{256} << 10;
  mallopt(M_ARENA_MAX, 1);
  mallopt(M_MMAP_THRESHOLD, 32 * kMebibyte);
  mallopt(M_TRIM_THRESHOLD, 1024 * kMebibyte);
  mallopt(M_TOP_PAD, 256 * kMebibyte);
  auto* first = static_cast<char*>(std::aligned_alloc(getpagesize(), kAlwaysUsed));
  madvise(first, kAlwaysUsed, MADV_POPULATE_WRITE);
  if (char* rest = first + size_t{4} * kMebibyte; first && rest < sbrk(0))
    madvise(rest, static_cast<char*>(sbrk(0)) - rest, MADV_HUGEPAGE);
  std::free(first);
#endif
}

Listeners makeListeners(const CommandLine& line) {
  Listeners listeners = {.listing = [](std::string_view text) { fmt::print(stderr, "{}", text); }};
  if (line.debug) {
    auto logger = std::make_shared<spdlog::logger>("cgrun", std::make_shared<spdlog::sinks::stderr_sink_mt>());
    logger->set_level(spdlog::level::debug);
    logger->set_pattern("%n: %l: [%T.%f, thread %t] %v");
    listeners.debug = [logger](std::string_view message) { logger->debug(message); };
  }
  return listeners;
}

void printTimes(std::span<const PassTime> times) {
  using Milliseconds = std::chrono::duration<double, std::milli>;
  Milliseconds total{};
  for (const PassTime& entry : times) total += entry.time;
  const auto printRow = [&](std::string_view pass, Milliseconds time) {
    fmt::print(stderr, "{:<20} {:10.3f} ms {:6.1f}%\n", pass, time.count(), 100 * (time / total));
  };
  for (const PassTime& entry : times) printRow(entry.pass, entry.time);
  printRow("total", total);
}

Compilation act(const CommandLine& line, std::string_view input) {
  if (line.action == CommandLine::Action::Disassemble) return disassemble(input, line.options, builtinTargets());
  if (line.action == CommandLine::Action::Launch)
    return launch(input, InputFile(line.launch).bytes(), builtinTargets());
  if (line.isAssembly) return assemble(input, line.options, builtinTargets());
  return compile(input, line.options, builtinTargets(), makeListeners(line));
}

int run(const CommandLine& line) {
  if (!line.reply.empty()) {
    writeOutput("-", line.reply);
    return EXIT_SUCCESS;
  }
  const InputFile input(line.input);
  const Compilation result = act(line, input.bytes());
  const std::string name = line.input == "-" ? "<stdin>" : line.input;
  for (const std::string& warning : result.warnings) fmt::print(stderr, "cgrun: warning: {}: {}\n", name, warning);
  if (result.error) {
    fmt::print(stderr, "cgrun: error: {}{}: {}\n", name, result.errorPlace, *result.error);
    return EXIT_FAILURE;
  }
  if (line.options.timePasses) printTimes(result.times);
  if (line.options.fileType != FileType::Null) writeOutput(line.output, result.output);
  return EXIT_SUCCESS;
}

}  // namespace
}  // namespace cg

int main(int count, char** arguments) {
  cg::prepareHeap();
  std::signal(SIGXFSZ, SIG_IGN);  // A limit on file size is then an error like a full disk.
  try {
    return cg::run(cg::parseCommandLine({arguments + 1, arguments + count}, cg::builtinTargets()));
  } catch (const std::exception& error) {
    std::fprintf(stderr, "cgrun: error: %s\n", error.what());
    return EXIT_FAILURE;
  }
}
