// What a worker finds out about one finished function, for the writer. Offsets count from the function's start.
#pragma once

#include "emit/dwarf/bytes.h"

namespace cg::dwarf {

struct Range {
  u32 start, end;
};

/// Of the line table.
struct Row {
  u32 offset, line, column;
  MetadataId file;
  bool endsPrologue = false;
};

struct Variable {
  MetadataId node;
  bool isList = false;           ///< Of ranges and expressions, without its base address or its end.
  std::span<const u8> location;  ///< Empty if it is nowhere.
};

/// The function, an inlined call, or a block that has variables.
struct Scope {
  MetadataId node;
  u32 parent = 0;  ///< It comes earlier. The function is first.
  bool isCall = false;
  MetadataId callFile;
  u32 callLine = 0, callColumn = 0;
  std::span<const Range> ranges;
  std::span<const Variable> variables;  ///< Parameters first, in their order.
};

struct Description {
  u32 size = 0;
  std::span<const u8> frameRules;
  // These are empty if the function has no source.
  MetadataId unit;
  std::span<const Row> rows;
  std::span<const Scope> scopes;
};

}  // namespace cg::dwarf
