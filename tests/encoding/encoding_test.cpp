// Checks that each instruction's syntax and bits agree: what we print, llvm-mc must assemble to what we encode.
// The instructions, their forms and their operands all come from the target's tables.
#include <fmt/format.h>
#include <gtest/gtest.h>

#include <map>
#include <random>
#include <set>

#include "driver/builtin_targets.h"
#include "driver/compiler.h"
#include "emit/code_printer.h"
#include "emit/encoder.h"
#include "scratch.h"
#include "target/subtarget.h"

namespace cg {
namespace {

/// A triple, and llvm-mc's flags and our processor for having every feature on.
struct Oracle {
  std::string name, triple, flags, processor;
};

const Oracle kOracles[] = {
    {"arm", "armv8a-linux-gnueabihf", "-mattr=+neon,+fp-armv8,+crc,+mp", "cortex-a53"},
    {"bpfel", "bpfel", "-mcpu=v4", "v4"},
    {"bpfeb", "bpfeb", "-mcpu=v4", "v4"},
};

constexpr u32 kSamplesPerShape = 40;
constexpr u32 kSlotBytes = 16;  ///< Each sample starts at a multiple of this.

class OperandSource {
 public:
  explicit OperandSource(const Target& target) : target_(target) {}

  u64 below(u64 limit) { return random_() % limit; }

  Operand draw(Function& function, const OperandType& type, LabelId here) {
    if (type.kind == OperandType::Kind::Register) {
      const std::span<const Reg> registers = target_.classes[type.registerClass].registers;
      return Operand::physical(registers[below(registers.size())]);
    }
    if (type.kind == OperandType::Kind::Enumeration) return Operand::small(below(type.spellings.size()));
    const i64 value = immediate(type);
    // llvm-mc takes a count of steps only up to 16 bits, and no label with an offset in its place.
    if (type.notation == OperandType::Notation::Steps)
      return Operand::small(signExtend(value, 16 + floorLog2(type.multiple)));
    if (!type.relative) return function.immediateOperand(value);
    Reference reference = Reference::to(here);
    reference.addend = value + type.bias;
    return function.referenceOperand(reference);
  }

 private:
  i64 immediate(const OperandType& type) {
    constexpr u32 kMostAttempts = 1'000'000;
    for (u32 attempt = 0; attempt < kMostAttempts; ++attempt) {
      const i64 value = candidate(type);
      if (type.fits(value) && namesRegisters(type, value)) return value;
    }
    ADD_FAILURE() << "found no value for the operand type " << type.name;
    return type.minimum;
  }

  /// Sparse types, such as rotated bytes and small floats, are short runs of bits somewhere in a word.
  i64 candidate(const OperandType& type) {
    const u64 run = random_() & lowMask(1 + below(16));
    const u64 range = static_cast<u64>(type.maximum) - static_cast<u64>(type.minimum);
    switch (below(8)) {
      case 0: return below(2) ? type.minimum : type.maximum;
      case 1: return static_cast<i32>(std::rotl(static_cast<u32>(run), static_cast<int>(below(32))));
      case 2: return std::rotl(static_cast<u32>(run), static_cast<int>(below(32)));
      case 3: return static_cast<i64>(run << below(64));
      case 4: return static_cast<i64>(lowMask(1 + below(32)) << below(32));
      case 5: return ~static_cast<i32>(lowMask(1 + below(32)) << below(32));
      default:
        return static_cast<i64>((type.minimum + (range == ~u64{0} ? random_() : below(range + 1))) &
                                -u64{type.multiple});
    }
  }

  bool namesRegisters(const OperandType& type, u64 mask) const {
    if (type.notation != OperandType::Notation::RegisterList) return true;
    u64 known = 0;
    for (const Reg reg : target_.classes[type.registerClass].registers)
      known |= u64{1} << target_.registers[reg].encoding;
    return mask != 0 && (mask & ~known) == 0;
  }

  const Target& target_;
  std::mt19937_64 random_{1};  // NOLINT(bugprone-random-generator-seed): a failure must be repeatable
};

/// An instruction with one choice of form for each compound operand.
struct Shape {
  Op op;
  u32 forms;  ///< A digit for each compound operand, whose base is its number of forms.
};

struct Sample {
  std::string shape;
  std::string text;  ///< A label and the instruction, on one line.
  std::string bytes;
  std::string rejection;
};

class SampleMaker {
 public:
  explicit SampleMaker(const Subtarget& subtarget) : target_(subtarget.target), source_(target_), encoder_(target_) {
    function_.subtarget = &subtarget;
  }

  std::vector<Sample> makeAll() {
    std::vector<Sample> samples;
    for (size_t i = 0; i < target_.instrs.size(); ++i) {
      const InstrInfo& info = target_.instrs[i];
      if (!(info.traits & kMachine) || (info.traits & kPseudo)) continue;
      u32 shapes = 1;
      for (const Parameter& parameter : info.parameters) shapes *= std::max<u32>(1, parameter.type->forms.size());
      const Op op = static_cast<Op>(static_cast<u16>(Op::FirstOfTarget) + i);
      for (u32 n = 0; n < shapes * kSamplesPerShape; ++n) {
        samples.push_back(make({op, n / kSamplesPerShape}, n % kSamplesPerShape, samples.size()));
      }
    }
    return samples;
  }

 private:
  Sample make(Shape shape, u32 round, u32 number) {
    function_.reset(module_, symbol_);
    const LabelId here = function_.newLabel();
    Block* block = function_.newBlock();
    block->append(function_.create(Op::Label, {}, {function_.referenceOperand(Reference::to(here))}));
    block->append(makeInstr(shape, round, here));

    Text text;
    CodePrinter(target_, names_, noSymbols_, text).print(function_, number);
    std::string line(text.view());
    std::ranges::replace(line, '\n', ' ');
    const std::span<const u8> bytes = encoder_.encode(function_).bytes;
    return {fmt::format("{} (forms {})", target_.nameOf(shape.op), shape.forms), line, {bytes.begin(), bytes.end()}};
  }

  Instr* makeInstr(Shape shape, u32 round, LabelId here) {
    const InstrInfo& info = target_.info(shape.op);
    Instr* instr = function_.create(shape.op, info.defCount, info.useCount);
    std::ranges::fill(instr->operands(), Operand());
    if ((info.traits & kPredicable) && round < target_.predicate->spellings.size()) instr->predicate = round;
    for (const Parameter& parameter : info.parameters) {
      const OperandType& type = *parameter.type;
      if (type.kind != OperandType::Kind::Compound) {
        (parameter.isResult ? instr->def(parameter.index) : instr->use(parameter.index)) =
            parameter.fixed ? Operand::physical(parameter.fixed) : source_.draw(function_, type, here);
        continue;
      }
      const u32 form = shape.forms % type.forms.size();
      shape.forms /= type.forms.size();
      for (const Parameter& field : type.forms[form].fields) {
        instr->use(parameter.index + field.index) = source_.draw(function_, *field.type, here);
      }
      instr->use(parameter.index).form = form;
    }
    for (const Parameter& parameter : info.parameters) {
      if (parameter.tiedUse >= 0) instr->def(parameter.index).reg = instr->use(parameter.tiedUse).reg;
    }
    return instr;
  }

  const Target& target_;
  OperandSource source_;
  Encoder encoder_;
  Module module_;
  SymbolId symbol_ = module_.symbols.add({.name = "sample"});
  SymbolNames names_{Object()};
  Table<SymbolId, SymbolId> noSymbols_;
  Function function_;
};

/// Returns the code. Random operands can break a rule that relates two of them, such as that they differ; the samples
/// that llvm-mc rejects are marked, and their slots left empty.
std::string assemble(std::vector<Sample>& samples, const Oracle& oracle) {
  const std::string flags = "-triple=" + oracle.triple + " " + oracle.flags;
  // The assembler leaves some ARM branches to the linker even when their labels are in the same section.
  const std::string link =
      oracle.name == "arm" ? "ld.lld-22 -e 0 --image-base=0x10000000 all.o -o all" : "cp all.o all";
  const testing::Scratch scratch;
  for (bool progress = true; std::exchange(progress, false);) {
    std::string source;
    for (size_t i = 0; i < samples.size(); ++i) {
      source += fmt::format(".org {}\n{}\n", i * kSlotBytes, samples[i].rejection.empty() ? samples[i].text : "");
    }
    scratch.write("all.s", source);
    const auto result = scratch.run("llvm-mc-22 -no-warn -filetype=obj " + flags + " all.s -o all.o && " + link +
                                    " && llvm-objcopy-22 -O binary -j .text all code");
    if (result.succeeded) return scratch.read("code");
    std::istringstream lines(result.output);
    for (std::string line; std::getline(lines, line);) {
      if (!line.starts_with("all.s:") || line.find("error:") == std::string::npos) continue;
      Sample& sample = samples.at((std::stoul(line.substr(line.find(':') + 1)) - 1) / 2);
      progress |= sample.rejection.empty();
      sample.rejection = line;
    }
    EXPECT_TRUE(progress) << result.output;
  }
  return "";
}

std::string hex(std::string_view bytes) {
  std::string text;
  for (const char byte : bytes) text += fmt::format("{:02x} ", static_cast<u8>(byte));
  return text;
}

class Encoding : public ::testing::TestWithParam<Oracle> {};

TEST_P(Encoding, AgreesWithLlvmMc) {
  const Options options;
  Machine machine(builtinTargets(), options, GetParam().triple);
  const Subtarget subtarget(machine, {});
  std::vector<Sample> samples = SampleMaker(subtarget).makeAll();
  const std::string code = assemble(samples, GetParam());
  ASSERT_FALSE(code.empty());

  std::map<std::string, u32> rejections;
  std::set<std::string> reported;
  for (size_t i = 0; i < samples.size(); ++i) {
    const Sample& sample = samples[i];
    if (!sample.rejection.empty()) {
      // Rules between operands reject some samples. Most being rejected means that the syntax or a range is wrong.
      EXPECT_NE(++rejections[sample.shape], kSamplesPerShape * 3 / 4) << sample.text << "\n" << sample.rejection;
      continue;
    }
    const std::string theirs = code.substr(i * kSlotBytes, sample.bytes.size());
    if (theirs == sample.bytes || !reported.insert(sample.shape).second) continue;
    ADD_FAILURE() << sample.shape << ": " << sample.text << "\n  ours:    " << hex(sample.bytes)
                  << "\n  llvm-mc: " << hex(theirs);
  }
}

TEST_P(Encoding, AgreesWithOurAssembler) {
  const Options options = {.triple = GetParam().triple, .cpu = GetParam().processor};
  Machine machine(builtinTargets(), options, {});
  const Subtarget subtarget(machine, {});
  std::string source;
  const std::vector<Sample> samples = SampleMaker(subtarget).makeAll();
  for (const Sample& sample : samples) source += fmt::format("{}\n.balign {}, 0\n", sample.text, kSlotBytes);
  const Compilation result = cg::assemble(source, options, builtinTargets());
  ASSERT_EQ(result.error, std::nullopt);

  const testing::Scratch scratch;
  scratch.write("all.o", result.output);
  ASSERT_TRUE(scratch.run("llvm-objcopy-22 -O binary -j .text all.o code").succeeded);
  const std::string code = scratch.read("code");
  std::set<std::string> reported;
  for (size_t i = 0; i < samples.size(); ++i) {
    const std::string assembled = code.substr(i * kSlotBytes, samples[i].bytes.size());
    if (assembled == samples[i].bytes || !reported.insert(samples[i].shape).second) continue;
    ADD_FAILURE() << samples[i].shape << ": " << samples[i].text << "\n  encoded:   " << hex(samples[i].bytes)
                  << "\n  assembled: " << hex(assembled);
  }
}

INSTANTIATE_TEST_SUITE_P(Targets, Encoding, ::testing::ValuesIn(kOracles),
                         [](const auto& instance) { return instance.param.name; });

TEST(Oracles, CoverEveryTarget) {
  const Options options;
  std::set<const Target*> covered;
  for (const Oracle& oracle : kOracles) covered.insert(Machine(builtinTargets(), options, oracle.triple).target);
  EXPECT_EQ(covered.size(), builtinTargets().size());
}

}  // namespace
}  // namespace cg
