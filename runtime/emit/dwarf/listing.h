// A finished function as one list, with offsets. It is the same whether the function becomes bytes or text.
#pragma once

#include "target/subtarget.h"

namespace cg::dwarf {

struct Step {
  enum class Role : u8 {
    BlockStart,
    Label,
    Data,
    // The rest are code.
    Prologue,
    Body,
    Assembly,  ///< A whole statement.
    Exit,      ///< A return or a tail call, or part of the epilogue before it.
  };
  /// How far its location can be trusted.
  enum class Standing : u8 {
    Home,
    Moved,   ///< Predicated or copied into another block, so the source may not have come this way.
    Shared,  ///< It serves several places in the source, or an unknown one.
  };

  const Instr* instr = nullptr;
  const Instr* original = nullptr;        ///< As in its SourcePoint.
  const AllocatedBlock* block = nullptr;  ///< At the start of one that is as old as that.
  u32 offset = 0, bytes = 0;
  u32 location = 0;  ///< Its instruction's, or else that of the one before.
  Traits traits = 0;
  Role role = Role::BlockStart;
  Standing standing = Standing::Shared;
  u32 scope = 0;  ///< An index of Scopes.

  bool isCode() const { return role >= Role::Prologue; }
  u32 end() const { return offset + bytes; }
};

class Listing {
 public:
  Listing(const Function& listed, Arena& arena);

  const SourcePoint& point(const Step& step) const { return function.source.points[step.location - 1]; }
  /// The label that a jump or an entry of a table leads to, or that a label defines.
  LabelId labelOf(const Step& step) const;

  const Function& function;
  const Target& target;
  Scratch<Step> steps;
  u32 size = 0;
  bool isWhole = true;  ///< It stops short where the offsets depend on the assembler.

 private:
  void addDirective(const Instr& instr);
  void addCode(const Instr& instr, u32 bytes);

  Step last_;  ///< Of this block, and code.
  const AllocatedBlock* block_ = nullptr;
  size_t prologueLeft_;
};

}  // namespace cg::dwarf
