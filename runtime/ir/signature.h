// How a call passes its values, before a calling convention has placed them.
#pragma once

#include <span>
#include <string_view>

#include "ir/type.h"

namespace cg {

/// One scalar or vector of a parameter list or a result. An aggregate is a run of these.
struct Argument {
  enum class Extension : u8 { None, Zero, Sign };

  Type type;
  Extension extension = Extension::None;
  bool structReturn = false;
  bool byValue = false;  ///< The value points at `byValueBytes` bytes, of which the callee gets a copy.
  bool inRegister = false;
  bool nest = false;
  bool isUndefined = false;  ///< At a call: whatever its place holds will do.
  u32 byValueBytes = 0;
  u32 alignment = 1;  ///< Of the type in the data layout, or what `alignstack` or a `byval`'s `align` states.
  u32 offset = 0;     ///< Within its aggregate, in bytes.
  /// On the first member of an aggregate whose members all have one type, their count. Otherwise 1.
  u32 run = 1;

  // A kernel's parameters are in memory, and its launcher is told about each.
  u32 parameter = 0;       ///< Its place in the source's list.
  u32 parameterBytes = 0;  ///< What the whole parameter takes in memory, or with `byReference` what it points at.
  u32 parameterAlignment = 1;
  u32 pointeeAlignment = 0;  ///< What `align` states of a pointer.
  u8 addressSpace = 0;
  bool isPointer = false;
  bool byReference = false;  ///< The value is the address of the parameter, where the launcher put it.
  bool noAlias = false;
};

struct Signature {
  enum class Tail : u8 { No, May, Must };

  std::span<const Argument> arguments;
  std::span<const Argument> results;
  u32 convention = 0;  ///< LLVM's number for it: 0 is C.
  bool variadic = false;
  Tail tail = Tail::No;
  bool returnsTwice = false;
  bool noReturn = false;
  bool cold = false;
};

class UnitSet;

struct InlineAsm {
  /// Where the lowered instruction has what the text calls `$0`, `$1` and so on.
  struct Argument {
    u32 index = 0;  ///< Of its first result or use.
    u32 parts = 1;
    u8 registerClass = 0;
    bool isResult = false;
    bool isMemory = false;
  };

  std::string_view text;
  std::string_view constraints;
  std::span<const u32> labels;  ///< For `asm goto`, the successor that each label names.
  // Set when the constraints are lowered
  const UnitSet* clobbers = nullptr;
  std::span<const Argument> arguments;
};

}  // namespace cg
