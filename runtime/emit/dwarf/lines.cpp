#include "emit/dwarf/lines.h"

#include <charconv>

#include "emit/dwarf/codes.h"
#include "emit/dwarf/malformed.h"

namespace cg::dwarf {
namespace {

enum Opcode : u8 {
  kExtended,
  kAdvanceAddress = 2,
  kAdvanceLine,
  kSetFile,
  kSetColumn,
  kToggleStatement,
  kEndPrologue = 10,
  kFirstSpecial = 13,
};
enum ExtendedOpcode : u8 { kEndSequence = 1, kSetAddress };
enum Content : u8 { kPath = 1, kDirectory, kChecksum = 5 };

constexpr u8 kOperandCounts[kFirstSpecial - 1] = {0, 1, 1, 1, 1, 0, 0, 0, 1, 0, 0, 1};
/// The steps in line that a special opcode can take. Optimised code goes back nearly as often as on.
constexpr i64 kLeastLineStep = -8, kLineSteps = 24;
constexpr size_t kChecksumDigits = 32;

}  // namespace

LineTable::LineTable(MetadataDecoder& metadata, MetadataId unitFile, Format format, u32 instructionBytes)
    : metadata_(metadata), instructionBytes_(instructionBytes), program_(format) {
  numberOf(unitFile);
}

u32 LineTable::numberOf(MetadataId id) {
  constexpr i64 kMd5 = 1;
  const u32 first = program_.format().version >= 5 ? 0 : 1;
  if (!id && !files_.empty()) return first;
  u32& number = numbers_[id.index];
  if (number != IdMap::kAbsent) return number;
  const Metadata file = metadata_.decode(id);
  if (file.kind != Metadata::Kind::File) reject("a file is not a DIFile");
  const std::string_view directory = metadata_.text(file.directory);
  const std::string_view name = metadata_.text(file.name);
  const std::string_view base = directory.empty() && !directories_.empty() ? directories_.front() : directory;
  const std::string path = name.starts_with('/') ? std::string(name) : fmt::format("{}/{}", base, name);
  const auto [known, isNew] = numbersByPath_.try_emplace(path, first + files_.size());
  if (isNew) {
    const u32 index = directory.empty() ? 0 : std::ranges::find(directories_, directory) - directories_.begin();
    if (index == directories_.size()) directories_.push_back(directory);
    // An empty name would end the list.
    files_.push_back(
        {name.empty() ? "<stdin>" : name, file.number == kMd5 ? metadata_.text(file.checksum) : "", index});
  }
  return number = known->second;
}

void LineTable::addFunction(const Description& function, CodePlace start) {
  program_.byte(kExtended).number(1 + program_.format().addressBytes).byte(kSetAddress);
  program_.address(start);
  Row last = {0, 1, 0};
  u32 file = 1;
  bool isStatement = true;
  for (const Row& row : function.rows) {
    const bool isFirst = &row == function.rows.data();
    if (isFirst || row.file != last.file) {
      if (const u32 number = numberOf(row.file); std::exchange(file, number) != number)
        program_.byte(kSetFile).number(file);
    }
    if (row.column != last.column) program_.byte(kSetColumn).number(row.column);
    // A debugger stops once on each line, and not at each of its columns.
    const bool startsLine =
        row.line != 0 && (isFirst || row.endsPrologue || row.line != last.line || row.file != last.file);
    if (std::exchange(isStatement, startsLine) != startsLine) program_.byte(kToggleStatement);
    if (row.endsPrologue) program_.byte(kEndPrologue);
    addRow((row.offset - last.offset) / instructionBytes_, i64{row.line} - last.line);
    last = row;
  }
  program_.byte(kAdvanceAddress).number((function.size - last.offset + instructionBytes_ - 1) / instructionBytes_);
  program_.byte(kExtended).number(1).byte(kEndSequence);
}

void LineTable::addRow(u32 advance, i64 lines) {
  if (lines < kLeastLineStep || lines >= kLeastLineStep + kLineSteps)
    program_.byte(kAdvanceLine).signedNumber(std::exchange(lines, 0));
  const i64 opcode = kFirstSpecial + lines - kLeastLineStep;
  if (opcode + advance * kLineSteps > 0xFF) program_.byte(kAdvanceAddress).number(std::exchange(advance, 0));
  program_.byte(opcode + advance * kLineSteps);
}

void LineTable::write(Contents& section) const {
  const Format& format = section.format();
  const u32 table = section.openLength();
  section.integer(format.version, 2);
  if (format.version >= 5) section.byte(format.addressBytes).byte(0);
  const u32 header = section.openLength();
  section.byte(instructionBytes_).byte(1).byte(1);  // One operation each, and rows are statements at first.
  section.byte(static_cast<u8>(kLeastLineStep)).byte(kLineSteps).byte(kFirstSpecial).append(kOperandCounts);
  format.version >= 5 ? writeFiles5(section) : writeFiles4(section);
  section.closeLength(header);
  section.include(program_);
  section.closeLength(table);
}

void LineTable::writeFiles4(Bytes& section) const {
  for (const std::string_view directory : std::span(directories_).subspan(1)) section.string(directory);
  section.byte(0);
  for (const File& file : files_) section.string(file.name).number(file.directory).byte(0).byte(0);  // No time or size.
  section.byte(0);
}

void LineTable::writeFiles5(Bytes& section) const {
  section.byte(1).byte(kPath).byte(kFormString).number(directories_.size());
  for (const std::string_view directory : directories_) section.string(directory);
  const bool hasChecksums =
      std::ranges::all_of(files_, [](const File& file) { return file.checksum.size() == kChecksumDigits; });
  section.byte(hasChecksums ? 3 : 2).byte(kPath).byte(kFormString).byte(kDirectory).byte(kFormUnsigned);
  if (hasChecksums) section.byte(kChecksum).byte(kFormSixteenBytes);
  section.number(files_.size());
  for (const File& file : files_) {
    section.string(file.name).number(file.directory);
    for (size_t at = 0; hasChecksums && at < kChecksumDigits; at += 2) {
      u8 value = 0;
      std::from_chars(file.checksum.data() + at, file.checksum.data() + at + 2, value, 16);
      section.byte(value);
    }
  }
}

}  // namespace cg::dwarf
