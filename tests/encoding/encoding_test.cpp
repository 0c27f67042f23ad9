// Checks that each instruction's syntax and bits agree: what we print, llvm-mc must assemble to what we encode.
// The instructions, their forms and their operands all come from the target's tables.
#include <fmt/format.h>
#include <gtest/gtest.h>

#include <map>
#include <optional>
#include <random>
#include <set>

#include "driver/builtin_targets.h"
#include "driver/compiler.h"
#include "emit/code_printer.h"
#include "emit/encoder.h"
#include "scratch.h"
#include "simulate/decoder.h"
#include "target/prefix.h"
#include "target/subtarget.h"

namespace cg {
namespace {

/// A triple, and llvm-mc's flags and our processor for having every feature on.
struct Oracle {
  std::string name, triple, flags, processor, features;
};

std::ostream& operator<<(std::ostream& out, const Oracle& oracle) { return out << oracle.name; }

const Oracle kOracles[] = {
    {"arm", "armv8a-linux-gnueabihf", "-mattr=+neon,+fp-armv8,+crc,+mp,+crypto", "cortex-a53", "+crypto"},
    {"thumb", "thumbv8a-linux-gnueabihf", "-mattr=+neon,+fp-armv8,+crc,+mp,+crypto", "cortex-a53", "+crypto"},
    {"thumb_m", "thumbv8m.main-none-eabihf", "-mcpu=cortex-m33 -mattr=+d32", "cortex-m33"},
    {"bpfel", "bpfel", "-mcpu=v4", "v4"},
    {"bpfeb", "bpfeb", "-mcpu=v4", "v4"},
    {"gfx900", "amdgcn-amd-amdhsa", "-mcpu=gfx900", "gfx900"},
    {"gfx1100", "amdgcn-amd-amdhsa", "-mcpu=gfx1100 -mattr=-real-true16", "gfx1100"},
};

constexpr u32 kSamplesPerShape = 40;
constexpr u32 kMostSamples = 400;  ///< For one instruction, which has fewer of each shape if it has many.
constexpr u32 kMostDraws = 200;    ///< A shape is left out if its encoding takes none of so many.
constexpr u32 kSlotBytes = 16;     ///< Each sample starts at a multiple of this.

class OperandSource {
 public:
  explicit OperandSource(const Subtarget& subtarget) : target_(subtarget.target), features_(subtarget.features) {}

  u64 below(u64 limit) { return random_() % limit; }

  /// Lists are of registers that are evenly spaced, which chance alone would seldom give.
  void startInstruction() {
    spacing_ = target_.choosesEncodings && !target_.hasLanes ? below(3) : 0;
    previous_ = kNoReg;
  }

  Operand draw(Function& function, const OperandType& type, LabelId here) {
    if (type.kind == OperandType::Kind::Register) return Operand::physical(drawRegister(type.registerClass));
    if (type.kind == OperandType::Kind::Enumeration) return Operand::small(below(type.spellings.size()));
    const i64 value = immediate(type);
    // llvm-mc takes a count of steps only up to 16 bits, and no label with an offset in its place.
    if (type.notation == OperandType::Notation::Steps)
      return Operand::small(signExtend(value, 16 + floorLog2(type.multiple)));
    if (!type.relative) return function.immediateOperand(value);
    Reference reference = Reference::to(here);
    reference.addend = value;
    return function.referenceOperand(reference);
  }

 private:
  /// Short encodings want particular registers, or the same one twice.
  Reg drawRegister(ClassId id) {
    const RegisterInfo& previous = target_.registers[previous_];
    if (spacing_ != 0 && previous.isIn(id) && previous.unitCount > 1) {
      if (const Reg next = target_.registerWithEncoding(id, previous.encoding + spacing_)) return previous_ = next;
    }
    for (;;) {
      const u64 kind = target_.choosesEncodings ? below(4) : 0;
      const std::span<const Reg> registers = kind == 1   ? target_.lanes.favouredMasks
                                             : kind == 2 ? std::span<const Reg>(recent_)
                                                         : target_.classes[id].registers;
      const Reg reg = registers.empty() ? kNoReg : registers[below(registers.size())];
      if (!target_.registers[reg].isIn(id) || (target_.registers[reg].needs & ~features_)) continue;
      return previous_ = recent_[below(recent_.size())] = reg;
    }
  }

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
  FeatureSet features_;
  std::array<Reg, 3> recent_{};
  Reg previous_ = kNoReg;
  u32 spacing_ = 0;
  std::mt19937_64 random_{1};  // NOLINT(bugprone-random-generator-seed): a failure must be repeatable
};

/// An instruction with one choice of form for each compound operand.
struct Shape {
  Op op;
  u32 forms;  ///< A digit for each compound operand, whose base is its number of forms.
};

struct Sample {
  std::string shape;
  Op op;
  std::string text;  ///< A label and the instruction, on one line.
  std::string bytes;
  std::string rejection;
};

class SampleMaker {
 public:
  explicit SampleMaker(const Subtarget& subtarget) : target_(subtarget.target), source_(subtarget), encoder_(target_) {
    function_.subtarget = &subtarget;
  }

  std::vector<Sample> makeAll() {
    for (const InstrInfo& info : target_.instrs) {
      if (info.bytes == 0 || info.encodingCount > 0 || !info.available(function_.subtarget->features)) continue;
      u32 shapes = 1;
      for (const Parameter& parameter : info.parameters) shapes *= std::max<u32>(1, parameter.type->forms.size());
      const Op op = targetOp(&info - target_.instrs.data());
      const u32 rounds = std::clamp(kMostSamples / shapes, 1U, kSamplesPerShape);
      for (u32 forms = 0; forms < shapes; ++forms) {
        for (u32 round = 0; round < rounds && add({op, forms});) ++round;
      }
    }
    return std::move(samples_);
  }

 private:
  bool add(Shape shape) {
    for (u32 draws = 0; draws < kMostDraws; ++draws) {
      function_.reset(module_, symbol_);
      const LabelId here = function_.newLabel();
      Instr* instr = makeInstr(shape, here);
      if (!instr || !isMeantByItsText(*instr)) continue;
      samples_.push_back(make(shape, instr, here));
      return true;
    }
    return false;
  }

  /// An assembler takes the first encoding that holds the operands, unless a suffix names another.
  bool isMeantByItsText(const Instr& instr) const {
    const InstrInfo& info = target_.info(instr.op);
    if (info.encodingNumber == 0) return true;
    const u32 possible = target_.encodingsFor(function_, instr, function_.subtarget->features);
    const bool isNamed = std::ranges::contains(info.syntax, SyntaxPiece::kOptional, &SyntaxPiece::parameter);
    return (possible & 1) && ((possible >> info.encodingNumber) & 1) &&
           (isNamed || target_.hasLanes || std::countr_zero(possible & ~1U) == info.encodingNumber);
  }

  Instr* makePrefix(u8 predicate) {
    const Op op = target_.opOf(target_.encodingsOf(target_.prefix).back());
    return function_.create(op, {}, {Operand::small(predicate), Operand::small(0)});
  }

  Instr* makeFiller(u8 predicate) {
    const auto padding = std::ranges::find_if(target_.instrs, [&](const InstrInfo& info) {
      return !info.syntax.empty() && info.syntax[0].text == target_.assembler.padding && !info.holdsPredicate;
    });
    Instr* filler = function_.create(target_.opOf(*padding), 0, 0);
    filler->predicate = predicate;
    return filler;
  }

  Sample make(Shape shape, Instr* instr, LabelId here) {
    Block* block = function_.newBlock();
    block->append(function_.create(Op::Label, {}, {function_.referenceOperand(Reference::to(here))}));
    const bool isPrefixed = needsPrefix(target_, *instr);
    if (isPrefixed) block->append(makePrefix(instr->predicate));
    const u32 start = isPrefixed ? target_.bytesOf(*block->last) : 0;
    for (u32 i = 0; i < instr->useCount; ++i) {
      if (instr->use(i).isReference())
        function_.references[instr->use(i).reference()].addend += target_.typeOfUse(*instr, i)->originAt(start);
    }
    block->append(instr);
    // A prefix of its own needs instructions to cover.
    PrefixTracker tracker;
    for (tracker.pass(target_, *instr); tracker.isCovering(); tracker.pass(target_, *block->last))
      block->append(makeFiller(tracker.predicate()));

    Text text;
    CodePrinter(target_, names_, noSymbols_, text).print(function_, samples_.size());
    std::string line(text.view());
    line[line.find('\n')] = ' ';
    line.pop_back();
    std::ranges::replace(line, '\n', ';');
    const std::span<const u8> bytes = encoder_.encode(function_).bytes;
    return {fmt::format("{} (encoding {}, forms {})", target_.nameOf(shape.op), target_.info(shape.op).encodingNumber,
                        shape.forms),
            shape.op,
            line,
            {bytes.begin(), bytes.end()}};
  }

  /// Whether assembly would mean an earlier form by the same text, as that one holds the number too.
  bool isShadowed(const OperandType& type, const Operand& first) const {
    return target_.hasLanes && first.isImmediate() &&
           std::ranges::any_of(type.forms.first(first.form), [&](const Form& form) {
             const OperandType& field = *form.fields[0].type;
             return field.kind == OperandType::Kind::Immediate && field.fits(function_.immediate(first));
           });
  }

  /// Null if the operands that it drew will not do.
  Instr* makeInstr(Shape shape, LabelId here) {
    const InstrInfo& info = target_.info(shape.op);
    Instr* instr = function_.create(shape.op, info.defCount, info.useCount);
    std::ranges::fill(instr->operands(), Operand());
    source_.startInstruction();
    if ((info.traits & kPredicable) && source_.below(2)) {
      const u8 predicate = source_.below(target_.predicate->spellings.size());
      if (predicate != target_.alwaysPredicate) instr->predicate = predicate;
    }
    for (const Parameter& parameter : info.parameters) {
      const OperandType& type = *parameter.type;
      if (type.kind != OperandType::Kind::Compound) {
        (parameter.isResult ? instr->def(parameter.index) : instr->use(parameter.index)) =
            parameter.fixed ? Operand::physical(parameter.fixed) : source_.draw(function_, type, here);
        if (parameter.form != 0) instr->use(parameter.index).form = parameter.form;
        continue;
      }
      const u32 form = shape.forms % type.forms.size();
      shape.forms /= type.forms.size();
      for (const Parameter& field : type.forms[form].fields) {
        instr->use(parameter.index + field.index) = source_.draw(function_, *field.type, here);
      }
      instr->use(parameter.index).form = form;
      if (isShadowed(type, instr->use(parameter.index))) return nullptr;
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
  std::vector<Sample> samples_;
};

/// Returns the code. Random operands can break a rule that relates two of them, such as that they differ; the samples
/// that llvm-mc rejects are marked, and their slots left empty.
std::string assemble(std::vector<Sample>& samples, const Oracle& oracle) {
  const std::string flags = "-triple=" + oracle.triple + " " + oracle.flags;
  // The assembler leaves some ARM branches to the linker even when their labels are in the same section.
  const std::string link =
      oracle.triple.contains("eabi") ? "ld.lld-22 -e 0 --image-base=0x10000000 all.o -o all" : "cp all.o all";
  const testing::Scratch scratch;
  for (bool progress = true; std::exchange(progress, false);) {
    std::string source;
    std::string destinations;
    for (size_t i = 0; i < samples.size(); ++i) {
      const std::string_view text = samples[i].rejection.empty() ? std::string_view(samples[i].text) : "";
      // For AMDGPU and Thumb it takes a label, but none with an offset.
      const bool wantsLabel = oracle.name.starts_with("gfx") || oracle.name.starts_with("thumb");
      const size_t destination = wantsLabel ? text.find(" .L") : std::string::npos;
      source += fmt::format(".org {}\n{}", i * kSlotBytes, text.substr(0, destination));
      source += destination == std::string::npos ? "\n" : fmt::format(" .Lto{}\n", i);
      if (destination != std::string::npos)
        destinations += fmt::format(".set .Lto{},{}\n", i, text.substr(destination));
    }
    scratch.write("all.s", source + destinations);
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

class Encoding : public ::testing::TestWithParam<Oracle> {
 protected:
  const Options options = {.triple = GetParam().triple, .cpu = GetParam().processor, .features = GetParam().features};
  Machine machine{builtinTargets(), options, {}};
  const Subtarget subtarget{machine, {}};
  std::vector<Sample> samples = SampleMaker(subtarget).makeAll();
};

TEST_P(Encoding, AgreesWithLlvmMc) {
  const std::string code = assemble(samples, GetParam());
  ASSERT_FALSE(code.empty());

  struct Tally {
    u32 samples = 0, rejections = 0;
    const Sample* rejected = nullptr;
  };
  std::map<std::string, Tally> tallies;
  std::set<std::string> reported;
  for (size_t i = 0; i < samples.size(); ++i) {
    const Sample& sample = samples[i];
    Tally& tally = tallies[sample.shape];
    ++tally.samples;
    if (!sample.rejection.empty()) {
      tally = {tally.samples, tally.rejections + 1, &sample};
      continue;
    }
    const std::string theirs = code.substr(i * kSlotBytes, sample.bytes.size());
    if (theirs == sample.bytes || !reported.insert(sample.shape).second) continue;
    ADD_FAILURE() << sample.shape << ": " << sample.text << "\n  ours:    " << hex(sample.bytes)
                  << "\n  llvm-mc: " << hex(theirs);
  }
  // Rules between operands reject some samples. Most being rejected means that the syntax or a range is wrong.
  for (const auto& [shape, tally] : tallies)
    EXPECT_LT(4 * tally.rejections, 3 * tally.samples) << tally.rejected->text << "\n" << tally.rejected->rejection;
}

TEST_P(Encoding, AgreesWithOurAssembler) {
  std::string source;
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

// The decoder accepts only what encodes to the same bytes.
TEST_P(Encoding, IsDecoded) {
  const Module module;
  Function function;
  function.subtarget = &subtarget;
  std::set<std::string> tried;
  for (const Sample& sample : samples) {
    if (!tried.insert(sample.shape).second) continue;
    function.reset(module, {});
    const std::vector<u8> bytes(sample.bytes.begin(), sample.bytes.end());
    PrefixTracker prefix;
    size_t offset = 0;
    do {
      const Instr* instr = Decoder(function).decode(std::span(bytes).subspan(offset), offset, prefix.predicate());
      if (!instr) break;
      prefix.pass(subtarget.target, *instr);
      offset += subtarget.target.bytesOf(*instr);
    } while (prefix.isCovering());
    EXPECT_EQ(offset, bytes.size()) << sample.text;
  }
}

TEST_P(Encoding, HasSamplesOfEachInstruction) {
  std::set<Op> sampled;
  for (const Sample& sample : samples) sampled.insert(sample.op);
  for (u32 i = 0; const InstrInfo& info : subtarget.target.instrs) {
    const Op op = targetOp(i++);
    if (info.bytes == 0 || info.encodingCount > 0 || !info.available(subtarget.features)) continue;
    EXPECT_TRUE(sampled.contains(op)) << info.name << ", encoding " << int{info.encodingNumber};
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
