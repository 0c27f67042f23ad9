// A target as one function sees it: with its features, its attributes and the user's options applied.
#pragma once

#include <string>
#include <vector>

#include "target/options.h"
#include "target/target.h"

namespace cg {

class AssemblyScope;

/// What the whole module is compiled for.
struct Machine {
  const Target* target = nullptr;
  const Options* options = nullptr;
  std::string triple;
  std::string_view processor;  ///< From the options, or else the triple's.
  FeatureSet tripleFeatures = 0;
  bool unwindsByJumps = false;  ///< Exceptions use setjmp and longjmp, which rules see as the feature "sjlj-eh".
  bool positionIndependent = false;
  /// For some of the module's symbols, another through which code reaches it: a pointer to it, or what finds a thread's
  /// copy of it. The table may be shorter than the module's.
  Table<SymbolId, SymbolId> standIns;
  std::vector<SymbolId> library;  ///< The module's symbol for each of Target::librarySymbols.
  std::vector<std::string> warnings;
  /// The variables in shared memory that functions other than kernels use, each with the address that it has in all.
  std::vector<std::pair<SymbolId, u32>> commonShared;
  u32 commonSharedBytes = 0;
  const AssemblyScope* assemblyScope = nullptr;  ///< What inline assembly can see of the module.

  /// Finds the target whose patterns match the triple.
  Machine(std::span<const Target* const> targets, const Options& given, std::string_view moduleTriple);

  /// Checks that the module suits the target, and declares the library symbols that it lacks.
  void adopt(Module& module);
  /// The features of a processor (empty for the default) after a list such as "+a,-b" and then the user's list.
  FeatureSet features(std::string_view cpu, std::string_view list);

 private:
  void settle(const Target& found);

  std::shared_ptr<const Target> specialised_;
};

/// Functions with the same attributes share one.
struct Subtarget {
  enum class FramePointer : u8 { Optional, Reserved, UnlessLeaf, Always };
  /// Which functions get a stack protector.
  enum class Protector : u8 { None, WithBuffers, WithAddresses, Always };

  /// Refuses the attributes and features that it cannot honour.
  Subtarget(Machine& owner, const Attributes& given);

  const Machine& machine;
  const Target& target;
  Attributes attributes;
  FeatureSet features;
  bool optimize;  ///< Always, for a verifier: it rejects much of what the optional passes would have removed.
  bool optimizeSize;
  bool tailCalls;
  bool jumpTables;
  bool naked;
  bool isInterrupt;  ///< Its stack may be aligned only to a word.
  bool splitsStack;
  Protector protector;
  FramePointer framePointer = FramePointer::Optional;
  UnitSet reserved;
  UnitSet withheld;  ///< Not reserved, but not allocated either.
  const CodeMode* mode;
  bool hasPrefix;  ///< See target/prefix.h.
  Type word;       ///< The widest legal integer type.
  u32 laneCount = 1;
  u32 probeBytes = 0;  ///< The stack cannot grow by so much without each page being touched. Zero if it always can.
  bool hasVectorRegisters = false;  ///< Some vector type is legal, and the `vector` rules are in charge of it.

  /// The class that holds a type; `kNoClass` if the type is not legal.
  ClassId classOf(Type type, bool perLane = false) const {
    for (const LegalType& legal : legalTypes_) {
      if (legal.type == type && legal.perLane == perLane) return legal.registerClass;
    }
    return kNoClass;
  }
  bool isLegal(Type type) const { return classOf(type) != kNoClass; }
  /// The power of two that holds so many bits, but no less than the narrowest legal integer above i1.
  Type widened(u32 bits) const { return Type::integer(std::max(narrowest_, std::bit_ceil(bits))); }
  const Convention& convention(const Signature& signature) const;
  /// The one that a function with this signature follows itself.
  const Convention& ownConvention(Signature signature) const;

 private:
  std::vector<LegalType> legalTypes_;
  u32 narrowest_ = Type::kMaxBits;
};

}  // namespace cg
