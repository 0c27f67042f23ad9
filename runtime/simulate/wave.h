// Runs a wave, and stops with a message on what hardware would get wrong in silence.
//
// Time is counted for the wave alone. An instruction takes its latency, unless a counter counts it: then it takes one
// cycle, and a wait lasts until its latency has passed.
#pragma once

#include <deque>

#include "simulate/program.h"
#include "target/scoreboard.h"

namespace cg {

class Wave;

class Memory {
 public:
  virtual ~Memory() = default;

  /// Some bytes within one aligned 32-bit word. Fails if the lane may not touch them.
  virtual u8* locate(const Wave& wave, u32 lane, u8 space, u64 address, u32 bytes, bool writes) = 0;
};

class Wave {
 public:
  enum class State : u8 { Running, AtBarrier, Ended };

  Wave(Program& program, Memory& memory);

  /// The registers keep what the last run left in them, as they do in hardware.
  void start(u64 address);
  /// Until it ends or reaches a barrier, or has run so many instructions.
  void run(u32 most);

  u64 read(Reg reg, u32 lane = 0) const;
  void write(Reg reg, u64 value, u32 lane = 0);
  u32& unit(u32 index, u32 lane = 0) { return units_[size_t{index} * laneCount_ + lane]; }
  u32 unit(u32 index, u32 lane = 0) const { return units_[size_t{index} * laneCount_ + lane]; }

  State state = State::Running;
  u32 number = 0;  ///< In its group.
  bool keepsDenormals = true;
  u32 clauseReach = ~u32{0};  ///< How many instructions back a clause is checked.
  UnitSet undeclared;         ///< The registers that it has not been given.
  u64 instructions = 0, cycles = 0;

 private:
  struct Executed {
    const Instr* instr;
    u32 repeats;
  };

  // checks.cpp
  void check(const Instr& instr);
  void checkHazards(const Instr& instr, KindSet kinds);
  void account(const Instr& instr);
  void wait(const Scoreboard::Counts& counts);

  // wave.cpp
  u64& cell(const Cell& place, u32 lane, u32 limb = 0) {
    return cells_[size_t{place.index + limb} * laneCount_ + (place.varies ? lane : 0)];
  }
  u64 valueOf(const Cell& place, u32 lane, u32 limb = 0) {
    return place.index == Cell::kConstant ? place.constant : cell(place, lane, limb);
  }
  u64 maskIn(Reg reg) const;
  template <class Visit>
  void forLanes(const Step& step, Visit&& visit);
  void execute(const Step& step);
  void offsetRegisters(const Step& step);
  u32 firstUnitOf(Reg reg, u32 offset) const;
  void readRegister(const Step& step);
  void writeRegister(const Step& step);
  void moveLimbs(const Step& step);
  void crossLanes(const Step& step);
  void access(const Step& step, u32 lane);
  u64 transfer(const Step& step, u32 lane, u64 address, u32 bytes, const u64* stored);

  Program& program_;
  Memory& memory_;
  const Target& target_;
  u32 laneCount_;
  u64 address_ = 0, next_ = 0;
  u64 active_ = 0;      ///< When the current instruction began.
  u32 lanesInUse_ = 0;  ///< The current instruction needs no value of any lane from here up.
  const Lifted* current_ = nullptr;
  std::vector<u32> units_;
  std::vector<u64> cells_;
  std::vector<u64> state_;
  u32 sourceOffset_ = 0, resultOffset_ = 0;
  Scoreboard scoreboard_;
  std::array<std::deque<u64>, 3> finishTimes_;  ///< Of the accesses in flight, by counter.
  std::deque<Executed> history_;                ///< The latest first.
};

}  // namespace cg
