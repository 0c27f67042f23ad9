#include "driver/command_line.h"

#include <gtest/gtest.h>

#include "driver/builtin_targets.h"
#include "support/error.h"

namespace cg {
namespace {

CommandLine parse(std::initializer_list<const char*> arguments) {
  return parseCommandLine(arguments, builtinTargets());
}

TEST(CommandLine, HasLlcsDefaults) {
  const CommandLine line = parse({});
  EXPECT_EQ(line.input, "-");
  EXPECT_EQ(line.output, "-");
  EXPECT_EQ(line.options.optimizationLevel, 2);
  EXPECT_EQ(line.options.fileType, FileType::Assembly);
  EXPECT_EQ(line.options.relocationModel, RelocationModel::Default);
}

TEST(CommandLine, TakesOneDashOrTwoAndEitherKindOfValue) {
  EXPECT_EQ(parse({"-mcpu=a"}).options.cpu, "a");
  EXPECT_EQ(parse({"--mcpu=a"}).options.cpu, "a");
  EXPECT_EQ(parse({"-mcpu", "a"}).options.cpu, "a");
  EXPECT_EQ(parse({"--mcpu", "a"}).options.cpu, "a");
  EXPECT_EQ(parse({"--o=x"}).output, "x");
  for (const char* level : {"-O1", "--O1", "-O=1"}) EXPECT_EQ(parse({level}).options.optimizationLevel, 1) << level;
  EXPECT_EQ(parse({"-j", "3"}).options.threads, 3);
  EXPECT_EQ(parse({"-j4"}).options.threads, 4);
  EXPECT_EQ(parse({"-bpf-stack-size=1024"}).options.stackLimit, 1024);
}

TEST(CommandLine, AValueMayBeEmptyOrStartWithADash) {
  const CommandLine line = parse({"-mcpu=", "-mattr", "-neon", "in.ll", "-o", "-out"});
  EXPECT_EQ(line.options.cpu, "");
  EXPECT_EQ(line.options.features, "-neon");
  EXPECT_EQ(line.input, "in.ll");
  EXPECT_EQ(line.output, "-out");
  EXPECT_EQ(parse({"--", "-odd.ll"}).input, "-odd.ll");
}

TEST(CommandLine, FeaturesAddUpAndOtherwiseTheLastFlagWins) {
  EXPECT_EQ(parse({"-mattr=+a,-b", "-mattr=+c"}).options.features, "+a,-b,+c");
  EXPECT_EQ(parse({"-O3", "-O0"}).options.optimizationLevel, 0);
  EXPECT_TRUE(parse({"-data-sections"}).options.dataSections);
  EXPECT_FALSE(parse({"-data-sections", "-data-sections=false"}).options.dataSections);
}

TEST(CommandLine, NamesTheOutputAfterTheInput) {
  EXPECT_EQ(parse({"dir/a.ll"}).output, "dir/a.s");
  EXPECT_EQ(parse({"a.bc", "-filetype=obj"}).output, "a.o");
  EXPECT_EQ(parse({"a.ir"}).output, "a.ir.s");
}

TEST(CommandLine, RefusesWhatItDoesNotKnow) {
  for (const char* flag : {"-mcpuu=a", "-mcp=a", "-arm-stack-size=8", "-O4", "-Os", "-filetype=exe",
                           "-relocation-model=ropi", "-o", "-j-1"}) {
    EXPECT_THROW(parse({flag}), Error) << flag;
  }
  EXPECT_THROW(parse({"a.ll", "b.ll"}), Error);
}

TEST(CommandLine, AnswersHelpAndVersion) {
  EXPECT_NE(parse({"-help"}).reply.find("--relocation-model"), std::string::npos);
  EXPECT_TRUE(parse({"--version"}).reply.starts_with("cgrun "));
}

}  // namespace
}  // namespace cg
