// Encodes one finished function, apart from any other. References within it are resolved; the rest become relocations.
#pragma once

#include <vector>

#include "emit/debug_writer.h"
#include "emit/object.h"
#include "target/target.h"

namespace cg {

/// Offsets count from the start of the function.
struct EncodedFunction {
  struct Label {
    SymbolId symbol;
    u32 offset = 0;
  };
  /// If the relocation has no symbol, it is to the place `labelOffset` in this function.
  struct Fixup {
    Relocation relocation;
    u32 labelOffset = 0;
  };

  /// Likewise, and it may subtract the place `anchorOffset`.
  struct LocalPatch {
    Patch patch;
    u32 labelOffset = 0, anchorOffset = 0;
  };

  u32 alignment = 1;
  std::span<u8> bytes;
  std::span<const Fixup> fixups;
  std::span<const Label> exportedLabels;
  std::span<const u32> dataBoundaries;  ///< Where data starts, where code starts again, and so on by turns.
  std::span<const CodeMark> marks;
  const CodeMode* mode = nullptr;
  std::span<const LocalPatch> patches;
};

class Encoder {
 public:
  explicit Encoder(const Target& target) : target_(target) {}

  /// The result lives as long as the encoder.
  EncodedFunction encode(const Function& function);
  /// Encodes the instruction of a patch, or of a mark that has a field, now that its number is known.
  void complete(u32 hole, i64 number, u8* place);

 private:
  /// An instruction or datum that must wait until every label has its offset.
  struct Pending {
    const Instr* instr;
    u32 offset;
    u32 use;
  };

  /// A copy of an instruction that must wait for the whole module.
  struct Unfinished {
    const Instr* instr;
    const Subtarget* subtarget;
  };

  u8* extend(u32 bytes);
  void markData(bool isData);
  void addInstruction(const Instr& instr);
  u32 postpone(const Instr& instr);
  void addDirective(const Instr& instr);
  void resolveInstruction(const Pending& pending);
  void resolveData(const Pending& pending);
  u32 offsetOf(LabelId label) const;
  i64 addFixup(const Reference& reference, Relocation relocation);
  Patch& addPatch(const Reference& reference, u32 offset, const OperandType* field, u8 bytes);

  const Target& target_;
  const Function* function_ = nullptr;
  Arena results_;
  std::vector<u8> bytes_;
  u32 size_ = 0;
  u32 alignment_ = 1;
  Table<LabelId, u32> labelOffsets_;
  std::vector<Pending> pending_;
  std::vector<EncodedFunction::Fixup> fixups_;
  std::vector<EncodedFunction::LocalPatch> patches_;
  std::vector<u32> dataBoundaries_;
  CodeMarker marker_;
  std::vector<Unfinished> unfinished_;
  Function keeper_;  ///< Of those copies.
};

/// The linker reads an addend in an instruction as a signed number, even from a field that is otherwise unsigned.
bool holdsAddend(const OperandType& type, i64 addend);
/// The relocation for a reference in data. Fails if the target has none.
u32 dataRelocationType(const Target& target, u32 bytes, u8 modifier, bool relative);
/// The relocation for a reference in an instruction, or null. One that is not `relative` serves if there is no other.
const RelocationChoice* relocationFor(const OperandType& type, u8 modifier, bool relative);
/// The platform's entry that is like `wanted` in what it is for. Fails if there is none.
const PlatformRelocation& platformRelocation(const Target& target, const PlatformRelocation& wanted,
                                             std::string_view symbol);
/// Whether the function needs a few bytes all the same, so that no other starts at its address.
bool needsFiller(const Function& function);

}  // namespace cg
