// Code as the simulator runs it. Each instruction is decoded when it is first reached, and lifted to the generic
// operations of its `does`.
#pragma once

#include <memory>
#include <unordered_map>

#include "simulate/arithmetic.h"
#include "target/subtarget.h"

namespace cg {

/// Where a value of a lifted instruction is. A cell holds 64 bits for each lane, and a wider value takes several.
struct Cell {
  static constexpr u32 kConstant = ~u32{0};

  u32 index = kConstant;
  bool varies = false;  ///< Otherwise only lane 0 is kept.
  u64 constant = 0;
};

struct Step {
  Calculation what;
  Cell result;
  std::array<Cell, 4> operands;
  u32 operandCount = 0;
  std::array<i64, 3> attributes{};
  u8 space = 0;
};

struct Lifted {
  const Instr* instr = nullptr;
  u32 bytes = 0;
  bool isVector = false;      ///< It has an operand in a vector register.
  bool crossesLanes = false;  ///< It may read a lane that is not active.
  std::vector<Step> steps;
  u32 cellCount = 0;
};

class Program {
 public:
  Program(const Subtarget& subtarget, std::span<const u8> code, u64 start);

  const Subtarget& subtarget() const { return *decoded_.subtarget; }
  /// Fails if there is no instruction there.
  const Lifted& at(u64 address);
  std::string print(const Instr& instr);

 private:
  Lifted lift(const Instr& instr);

  std::span<const u8> code_;
  u64 start_;
  Module module_;
  Function decoded_;  ///< Keeps the instructions.
  Function meaning_;  ///< Of one at a time.
  std::unordered_map<u64, Lifted> lifted_;
};

}  // namespace cg
