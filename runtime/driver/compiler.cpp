#include "driver/compiler.h"

#include <fmt/format.h>
#include <sched.h>

#include <atomic>
#include <deque>
#include <numeric>
#include <thread>

#include "assemble/assemble.h"
#include "driver/pipeline.h"
#include "emit/debug_writer.h"
#include "emit/emitter.h"
#include "emit/extension.h"
#include "frame/frame.h"
#include "ir/printer.h"
#include "lanes/lanes.h"
#include "read/reader.h"
#include "simulate/disassembler.h"
#include "support/error.h"
#include "target/subtarget.h"

namespace cg {
namespace {

constexpr std::string_view kReadModule = "read-module";
constexpr std::string_view kRead = "read";
constexpr std::string_view kEmit = "emit";
constexpr std::string_view kEmitModule = "emit-module";

/// Charges the time since the last lap to a pass. When it is off, it never reads the clock.
class Stopwatch {
 public:
  explicit Stopwatch(bool enabled) {
    if (!enabled) return;
    times_ = {{kReadModule}, {kRead}};
    for (const std::string_view pass : passNames()) times_.push_back({pass});
    times_.insert(times_.end(), {{kEmit}, {kEmitModule}});
    restart();
  }

  void restart() {
    if (!times_.empty()) start_ = Clock::now();
  }
  void lap(std::string_view pass) {
    const auto entry = std::ranges::find(times_, pass, &PassTime::pass);
    if (entry != times_.end()) entry->time += Clock::now() - start_;
    restart();
  }
  void add(const Stopwatch& other) {
    for (size_t i = 0; i < times_.size(); ++i) times_[i].time += other.times_[i].time;
  }
  const std::vector<PassTime>& times() const { return times_; }

 private:
  using Clock = std::chrono::steady_clock;

  std::vector<PassTime> times_;
  Clock::time_point start_;
};

std::string describe(const std::exception& error) {
  if (dynamic_cast<const Error*>(&error)) return error.what();
  if (dynamic_cast<const std::bad_alloc*>(&error)) return "out of memory";
  return fmt::format("internal error: {}", error.what());
}

u32 availableCores() {
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : std::thread::hardware_concurrency();
}

class ModuleCompiler {
 public:
  ModuleCompiler(const Options& options, const Listeners& listeners)
      : options_(options), listeners_(listeners), stopwatch_(options.timePasses) {}

  std::string run(std::string_view input, std::span<const Target* const> targets) {
    checkPassNames();
    reader_ = readModule(input, module_, [&](std::string_view triple) -> const Target& {
      return *machine_.emplace(targets, options_, triple).target;
    });
    machine_->adopt(module_);
    if (module_.hasDebugInfo) debugDetail_ = debugDetailFor(*machine_->target);
    if (module_.describesSource && debugDetail_ == DebugDetail::None)
      machine_->warnings.emplace_back("debug information is not supported, and is skipped");
    makeSubtargets();
    placeCommonShared();
    const AssemblyScope scope(module_, *machine_, allFeatures());
    machine_->assemblyScope = &scope;
    stopwatch_.lap(kReadModule);
    const bool makesObject = options_.fileType == FileType::Object;
    if (makesObject && !module_.assembly.empty()) return compileThroughText(input, targets);

    const EmitContext context = {module_, *machine_, featureSets_};
    if (makesObject) emitter_ = makeObjectEmitter(context);
    if (options_.fileType == FileType::Assembly) emitter_ = makeAssemblyEmitter(context);
    stopwatch_.lap(kEmitModule);

    compileBodies(threadCount(reader_->bodyBytes()));
    if (needsText_) return compileThroughText(input, targets);

    stopwatch_.restart();
    std::string output = emitter_ ? emitter_->finish() : "";
    stopwatch_.lap(kEmitModule);
    debug("wrote {} bytes", output.size());
    return output;
  }

  std::vector<std::string> warnings() const { return machine_ ? machine_->warnings : std::vector<std::string>(); }
  const std::vector<PassTime>& times() const { return stopwatch_.times(); }

 private:
  struct Worker {
    std::unique_ptr<BodyReader> reader;
    FunctionEmitter* emitter;
    Stopwatch stopwatch;
    u32 failedBody = ~u32{0};
    std::string error;
  };

  template <class... Arguments>
  void debug(fmt::format_string<const Arguments&...> format, const Arguments&... arguments) const {
    if (listeners_.debug) listeners_.debug(fmt::format(format, arguments...));
  }

  std::string inFunction(SymbolId function, std::string_view problem) const {
    return fmt::format("in function '{}': {}", module_.symbols[function].name, problem);
  }

  void readBody(BodyReader& reader, u32 index, DebugDetail detail, Function& function) const {
    const SymbolId symbol = module_.bodies[index];
    function.reset(module_, symbol);
    function.subtarget = subtargets_[module_.symbols[symbol].attributes].get();
    function.debugDetail = detail;
    reader.read(index, function);
  }

  /// Compiles a body that has failed once more, with all its debug information, so that compiling pays nothing for the
  /// quality of errors. Gives nothing unless a pass fails again and the source is known.
  std::optional<std::string> explainFailure(u32 index) const try {
    const std::unique_ptr<BodyReader> reader = reader_->newBodyReader();
    Function function;
    readBody(*reader, index, DebugDetail::Variables, function);
    try {
      if (function.subprogram) runPipeline(function, {});
    } catch (const Error& error) {
      MetadataDecoder& metadata = *function.metadata;
      SourceLocation location = {static_cast<u32>(metadata.decode(function.subprogram).line), 0, function.subprogram};
      if (function.activeLocation) location = function.locations[function.activeLocation - 1];
      return fmt::format("{}: {}", metadata.describeLine(location.scope, location.line), error.what());
    }
    return std::nullopt;
  } catch (const std::exception&) {
    return std::nullopt;
  }

  FeatureSet allFeatures() const {
    return std::reduce(featureSets_.begin(), featureSets_.end(), FeatureSet{}, std::bit_or());
  }

  /// Assembly can define and use any symbol and section, so it is assembled together with the text of all the rest.
  std::string compileThroughText(std::string_view input, std::span<const Target* const> targets) {
    debug("starting again, to assemble the module as text");
    Options options = options_;
    options.fileType = FileType::Assembly;
    ModuleCompiler printer(options, listeners_);
    const std::string text = printer.run(input, targets);
    stopwatch_.add(printer.stopwatch_);
    stopwatch_.restart();
    try {
      std::string object = assembleFile(text, *machine_, allFeatures());
      stopwatch_.lap(kEmitModule);
      return object;
    } catch (const AssemblyError& error) {
      fail("in assembly: {}", error.what());
    }
  }

  void checkPassNames() const {
    for (const std::string& name : options_.disabledPasses) {
      const std::vector<std::string_view> optional = passNames(true);
      if (std::ranges::count(optional, name) == 0)
        fail("'{}' is not an optional pass; those are {}", name, fmt::join(optional, ", "));
    }
    const std::string& wanted = options_.printAfter;
    if (wanted.empty() || wanted == "all" || wanted == kRead) return;
    std::string known(kRead);
    for (const std::string_view pass : passNames()) {
      if (pass == wanted) return;
      known.append(", ").append(pass);
    }
    fail("there is no pass named '{}'; the passes are {}", wanted, known);
  }

  void makeSubtargets() {
    subtargets_.resize(module_.attributes.size());
    for (const SymbolId function : module_.bodies) {
      const AttributesId id = module_.symbols[function].attributes;
      if (subtargets_[id]) continue;
      try {
        subtargets_[id] = std::make_unique<Subtarget>(*machine_, module_.attributes[id]);
      } catch (const Error& error) {
        throw Error(inFunction(function, describe(error)));
      }
      featureSets_.push_back(subtargets_[id]->features);
    }
    if (featureSets_.empty()) featureSets_.push_back(machine_->features({}, {}));
  }

  u32 threadCount(size_t inputBytes) const {
    constexpr size_t kInputBytesPerThread = size_t{96} << 10;  // With less to do, a thread costs more than it saves.
    if (!options_.printAfter.empty()) return 1;
    size_t count = options_.threads;
    if (count == 0 && inputBytes >= 2 * kInputBytesPerThread) {
      count = std::min<size_t>(availableCores(), inputBytes / kInputBytesPerThread);
    }
    return std::max<size_t>(1, std::min(count, module_.bodies.size()));
  }

  void compileBodies(u32 threads) {
    debug("{} functions for {} on {} threads", module_.bodies.size(), machine_->triple, threads);
    if (module_.bodies.empty()) return;
    std::deque<Worker> workers;
    for (u32 i = 0; i < threads; ++i) {
      FunctionEmitter* emitter = emitter_ ? &emitter_->addFunctionEmitter() : nullptr;
      workers.push_back({reader_->newBodyReader(), emitter, Stopwatch(options_.timePasses)});
    }
    {
      std::vector<std::jthread> helpers;
      try {
        for (u32 i = 1; i < threads; ++i) helpers.emplace_back([this, &workers, i] { work(workers[i]); });
      } catch (const std::system_error& error) {
        debug("going on with {} threads: {}", helpers.size() + 1, error.what());
      }
      work(workers.front());
    }
    for (const Worker& worker : workers) stopwatch_.add(worker.stopwatch);
    const Worker& first = *std::ranges::min_element(workers, {}, &Worker::failedBody);
    if (!failed_ || needsText_) return;
    const std::optional<std::string> explained = module_.hasDebugInfo ? explainFailure(first.failedBody) : std::nullopt;
    throw Error(inFunction(module_.bodies[first.failedBody], explained.value_or(first.error)));
  }

  void compileBody(BodyReader& reader, u32 index, Function& function, const PassObserver& afterPass) const {
    for (u32 spare = LaneFacts().spareRegisters;;) {
      readBody(reader, index, debugDetail_, function);
      function.lanes.spareRegisters = spare;
      afterPass(kRead, function);
      try {
        return runPipeline(function, afterPass);
      } catch (const SpareRegistersNeeded& needed) {
        spare = std::max(needed.count, 2 * spare);
      }
    }
  }

  /// Kernels run many functions, so a variable in shared memory that one of those uses has the same address in all.
  void placeCommonShared() {
    const LaneInfo& lanes = machine_->target->lanes;
    const auto isShared = [&](const Symbol& symbol) { return symbol.addressSpace == lanes.sharedSpace; };
    if (!machine_->target->hasLanes || std::ranges::none_of(module_.symbols, isShared)) return;
    const std::unique_ptr<BodyReader> reader = reader_->newBodyReader();
    Function function;
    for (u32 index = 0; index < module_.bodies.size(); ++index) {
      if (module_.symbols[module_.bodies[index]].convention == lanes.kernelConvention) continue;
      readBody(*reader, index, DebugDetail::None, function);
      addCommonShared(function, *machine_);
    }
  }

  /// Bodies are taken in order, and each one taken is finished, so every body before a failed one is tried.
  void work(Worker& worker) {
    Function function;
    const PassObserver afterPass = [&](std::string_view pass, const Function& result) {
      worker.stopwatch.lap(pass);
      if (!listeners_.listing || (options_.printAfter != pass && options_.printAfter != "all")) return;
      listeners_.listing(fmt::format("; after {}\n{}\n", pass, print(result)));
      worker.stopwatch.restart();
    };
    while (!failed_.load(std::memory_order_relaxed)) {
      const u32 index = nextBody_.fetch_add(1, std::memory_order_relaxed);
      if (index >= module_.bodies.size()) break;
      try {
        debug("compiling '{}'", module_.symbols[module_.bodies[index]].name);
        worker.stopwatch.restart();
        compileBody(*worker.reader, index, function, afterPass);
        if (function.hasText && options_.fileType == FileType::Object) failed_ = needsText_ = true;
        if (worker.emitter && !needsText_) worker.emitter->emit(index, function);
        worker.stopwatch.lap(kEmit);
      } catch (const std::exception& error) {
        worker.failedBody = index;
        worker.error = describe(error);
        failed_ = true;
      }
    }
  }

  const Options& options_;
  const Listeners& listeners_;
  Stopwatch stopwatch_;
  Module module_;
  std::optional<Machine> machine_;
  std::unique_ptr<ModuleReader> reader_;
  Table<AttributesId, std::unique_ptr<Subtarget>> subtargets_;
  std::vector<FeatureSet> featureSets_;
  DebugDetail debugDetail_ = DebugDetail::None;
  std::unique_ptr<ModuleEmitter> emitter_;  ///< Null for FileType::Null.
  std::atomic<u32> nextBody_ = 0;
  std::atomic<bool> failed_ = false;
  std::atomic<bool> needsText_ = false;
};

}  // namespace

Compilation compile(std::string_view input, const Options& options, std::span<const Target* const> targets,
                    const Listeners& listeners) {
  Compilation result;
  ModuleCompiler compiler(options, listeners);
  try {
    result.output = compiler.run(input, targets);
  } catch (const std::exception& error) {
    result.error = describe(error);
  }
  result.warnings = compiler.warnings();
  result.times = compiler.times();
  return result;
}

Compilation disassemble(std::string_view file, const Options& options, std::span<const Target* const> targets) try {
  return {.output = disassembleFile(ElfFile(file), options, targets)};
} catch (const std::exception& error) {
  return {.error = describe(error)};
}

Compilation launch(std::string_view file, std::string_view request, std::span<const Target* const> targets) try {
  const ElfFile code(file);
  const Processing processing(code, {}, targets);
  return {.output = extensionFor(processing.target())->launch(code, processing.subtarget(), request)};
} catch (const std::exception& error) {
  return {.error = describe(error)};
}

Compilation assemble(std::string_view text, const Options& options, std::span<const Target* const> targets) {
  Compilation result;
  try {
    if (options.triple.empty()) fail("assembly names no target; give one with -mtriple");
    Machine machine(targets, options, {});
    result.output = assembleFile(text, machine, machine.features({}, {}));
    result.warnings = machine.warnings;
  } catch (const AssemblyError& error) {
    result.error = error.what();
    result.errorPlace = fmt::format(":{}:{}", error.position.line, error.position.column);
  } catch (const std::exception& error) {
    result.error = describe(error);
  }
  return result;
}

}  // namespace cg
