// What a function keeps of its source, beyond the location of each instruction. None of it changes the code.
//
// Debug records are neither instructions nor uses, so no pass sees them. They stay in a copy of the control flow as it
// was read, and an instruction's location says which point of that copy it came from.
#pragma once

#include <string_view>
#include <vector>

#include "ir/instr.h"
#include "ir/metadata.h"
#include "ir/type.h"

namespace cg {

class Function;

/// How much of a function's debug information its reader keeps.
enum class DebugDetail : u8 {
  None,
  Locations,
  Variables,   ///< Also which variable each stack slot holds.
  Everything,  ///< Also inlined calls, and the records, blocks and points of SourceFacts.
};

/// Says what a variable, or a part of it, is from here on.
struct VariableRecord {
  enum class Kind : u8 {
    Value,
    Declaration,  ///< The operand is its address, for good.
    Store,        ///< The operand is the address of the part, which is up to date there.
  };

  Kind kind = Kind::Value;
  MetadataId variable, location, expression, addressExpression;
  Type type;      ///< Of the operand. Null if that is unknown.
  ValueId value;  ///< None for a number, as making it a value would renumber the others.
  i64 number = 0;
};

/// A block as it was read.
struct SourceBlock {
  u32 firstRecord = 0, endRecord = 0;
  std::span<const u32> predecessors;
};

/// Where the instructions with one location come from, and where they were once registers had been allocated.
struct SourcePoint {
  u32 block = 0;
  u32 endRecord = 0;  ///< The records of its block that come before it end here.
  const Block* home = nullptr;
  /// Set if the location is this instruction's alone: it leaves the function, or it is still to be expanded, and what
  /// it becomes will not name its values.
  const Instr* original = nullptr;
  bool isExit = false;
};

/// A block once registers had been allocated.
struct AllocatedBlock {
  const Block* block;
  std::span<const Operand> arrivals;  ///< The parameters or phis that start in registers.
  bool isDeadEnd;                     ///< Control never passes its last instruction.
};

struct SourceFacts {
  struct Attachment {
    std::string_view name;
    MetadataId node;
  };

  /// The metadata on the function itself, but for `!dbg`. Only a target with lanes gets it.
  std::vector<Attachment> attachments;

  std::vector<VariableRecord> records;
  std::vector<SourceBlock> blocks;  ///< In reverse postorder.
  std::vector<SourcePoint> points;  ///< One for each of Function::locations.
  std::vector<AllocatedBlock> allocated;
  bool hasHiddenJumps = false;  ///< The finished code does not show every way into its blocks.
  /// The first of Function::statements that stays text and pads itself, so that its size is not known.
  u32 firstPaddedStatement = ~u32{0};

  MetadataId attachment(std::string_view name) const {
    const auto found = std::ranges::find(attachments, name, &Attachment::name);
    return found == attachments.end() ? MetadataId() : found->node;
  }
  void clear();
};

/// Notes what later passes lose but debug information needs, and gives the allocator's own instructions locations.
/// It runs once every value has its register, while the entry and the phis are still there.
void noteAllocation(Function& function);

}  // namespace cg
