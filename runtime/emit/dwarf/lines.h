// The line table of one unit, with its list of files.
#pragma once

#include <map>

#include "emit/dwarf/description.h"
#include "emit/dwarf/id_map.h"

namespace cg::dwarf {

class LineTable {
 public:
  LineTable(MetadataDecoder& metadata, MetadataId unitFile, Format format, u32 instructionBytes);

  u32 numberOf(MetadataId file);
  /// Each function is a sequence of its own, as the linker may move or drop it.
  void addFunction(const Description& function, CodePlace start);
  void write(Contents& section) const;

 private:
  struct File {
    std::string_view name, checksum;
    u32 directory;
  };

  void addRow(u32 advance, i64 lines);
  void writeFiles4(Bytes& section) const;
  void writeFiles5(Bytes& section) const;

  MetadataDecoder& metadata_;
  u32 instructionBytes_;
  Contents program_;
  IdMap numbers_;
  std::map<std::string, u32> numbersByPath_;
  std::vector<std::string_view> directories_;  ///< The unit's is first.
  std::vector<File> files_;
};

}  // namespace cg::dwarf
