// The sizes and alignments that a module's data layout string states.
#pragma once

#include <string_view>
#include <vector>

#include "support/integers.h"

namespace cg::reading {

class DataLayout {
 public:
  /// In bytes.
  struct Alignment {
    u32 required = 1, preferred = 1;
  };
  struct Pointer {
    u32 addressSpace, bits, indexBits;
    Alignment alignment;
  };

  explicit DataLayout(std::string_view text);

  Alignment ofInteger(u32 bits) const;
  Alignment ofFloat(u32 bits) const { return exactOrNatural(floats_, bits); }
  Alignment ofVector(u32 bits) const { return exactOrNatural(vectors_, bits); }
  const Pointer& pointer(u32 addressSpace) const;

  bool bigEndian = false;
  Alignment aggregate = {1, 8};
  u32 programSpace = 0;
  u32 stackSpace = 0;

 private:
  struct Rule {
    u32 bits;
    Alignment alignment;
  };

  static Alignment exactOrNatural(const std::vector<Rule>& rules, u32 bits);
  static void setRule(std::vector<Rule>& rules, Rule rule);
  void parseItem(std::string_view item);

  // By rising width.
  std::vector<Rule> integers_ = {{8, {1, 1}}, {16, {2, 2}}, {32, {4, 4}}, {64, {4, 8}}};
  std::vector<Rule> floats_, vectors_;
  std::vector<Pointer> pointers_ = {{0, 64, 64, {8, 8}}};
};

}  // namespace cg::reading
