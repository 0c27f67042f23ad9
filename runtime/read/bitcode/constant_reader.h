// Reads a block of constants, of the module or of a function.
#pragma once

#include "read/bitcode/tables.h"

namespace cg::reading {

class ConstantReader {
 public:
  explicit ConstantReader(const BitcodeTables& tables) : tables_(tables) {}

  /// Reads the block that `reader` has open. The first constant is value number `first`.
  /// The constants live in the arena, and the list of them until the next call.
  std::span<const Constant* const> read(BlockReader& reader, TypeTable& types, Arena& arena, u32 first);

  /// Takes the function and the block's number from a block address record.
  std::pair<SymbolId, u32> takeBlockAddress(Record& record) const;

 private:
  /// An operand may come later in the block, so each is looked up at its end.
  struct Link {
    const Constant** operand;
    u64 number;
  };

  void decode(Record& record, Constant& constant, Arena& arena);
  void decodeElementAddress(Record& record, Constant& constant, Arena& arena);
  /// The operands' value numbers are every `stride`th of `numbers`, ending with the last.
  void link(Constant& constant, Constant::Kind kind, std::span<const u64> numbers, Arena& arena, size_t stride = 1);

  const BitcodeTables& tables_;
  std::vector<const Constant*> constants_;
  std::vector<Link> links_;
};

}  // namespace cg::reading
