// The kinds of ELF file that no built-in target asks for yet, judged by llvm-readelf.
#include "emit/elf_writer.h"

#include <gtest/gtest.h>

#include <regex>

#include "scratch.h"

namespace cg {
namespace {

/// What llvm-readelf prints, with each run of spaces as one.
std::string inspect(Object& object, const Target& target, const std::string& arguments) {
  const testing::Scratch scratch;
  scratch.write("test.o", writeElf(object, target));
  const auto result = scratch.run("llvm-readelf-22 test.o " + arguments);
  EXPECT_TRUE(result.succeeded && result.output.find("warning") == std::string::npos) << result.output;
  return std::regex_replace(result.output, std::regex(" +"), " ");
}

void expectToContain(const std::string& text, std::string_view part) {
  EXPECT_NE(text.find(part), std::string::npos) << "no '" << part << "' in\n" << text;
}

/// A pointer to 2 bytes past a temporary symbol, which is 8 bytes into the same section.
void addPointer(Object& object, u8 bytes, u32 relocationType, u64 flags = 0) {
  const SectionId data = object.sections.add({.name = ".data", .flags = SHF_ALLOC | flags, .alignment = 8, .size = 16});
  const SymbolId target = object.symbols.add({.name = "target", .value = 8, .section = data, .temporary = true});
  object.symbols.add({.name = "pointer", .size = bytes, .section = data, .type = STT_OBJECT, .binding = STB_GLOBAL});
  object.sections[data].relocations.push_back({0, 2, target, relocationType, bytes});
}

TEST(ElfWriter, WritesBigEndian64BitFilesWithExplicitAddends) {
  Object object = {.bigEndian = true};
  addPointer(object, 8, R_PPC64_ADDR64);
  const Target target = {.pointerBits = 64, .object = {.elfMachine = EM_PPC64, .explicitAddends = true}};
  const std::string listing = inspect(object, target, "-hrs");
  expectToContain(listing, "Class: ELF64");
  expectToContain(listing, "big endian");
  expectToContain(listing, "R_PPC64_ADDR64 0000000000000000 .data + a");
  expectToContain(listing, "8 OBJECT GLOBAL DEFAULT 1 pointer");
}

TEST(ElfWriter, PutsImplicitAddendsInPlace) {
  for (const bool bigEndian : {false, true}) {
    Object object = {.bigEndian = bigEndian};
    addPointer(object, 8, R_BPF_64_64);
    const std::string listing = inspect(object, {.pointerBits = 64, .object = {.elfMachine = EM_BPF}}, "-x .data");
    expectToContain(listing, bigEndian ? "0x00000000 00000000 0000000a" : "0x00000000 0a000000 00000000");
  }
}

TEST(ElfWriter, KeepsTheSymbolForAnAddendIntoAMergedSection) {
  Object object;
  addPointer(object, 4, R_386_32, SHF_MERGE);
  expectToContain(inspect(object, {.pointerBits = 32, .object = {.elfMachine = EM_386}}, "-r"), "00000008 .Ltarget");
}

TEST(ElfWriter, NumbersMoreSectionsThanTheHeaderCanCount) {
  constexpr u32 kSections = 70'000;
  Object object;
  for (u32 i = 0; i < kSections; ++i) object.sections.add({.name = ".text"});
  object.symbols.add({.name = "last", .section = SectionId(kSections - 1), .binding = STB_GLOBAL});
  const std::string listing = inspect(object, {.pointerBits = 32, .object = {.elfMachine = EM_386}}, "-hs");
  expectToContain(listing, "Number of section headers: 0 (70004)");
  expectToContain(listing, "GLOBAL DEFAULT 70000 last");
}

}  // namespace
}  // namespace cg
