// One function, from reading to encoding. A worker owns one of these and reuses it.
//
// Values are in SSA form until registers are allocated. A constant is a value with no defining instruction, and
// equal constants are one value. Instructions, blocks and edges live in the arena and never move.
#pragma once

#include <initializer_list>
#include <vector>

#include "ir/block.h"
#include "ir/debug.h"
#include "ir/exceptions.h"
#include "ir/module.h"
#include "ir/signature.h"

namespace cg {

struct Subtarget;

/// On a target with lanes, how a value is held. Each implies less than the one before.
enum class Spread : u8 {
  Scalar,     ///< Once for the wave.
  Vector,     ///< Once for each lane, though the active lanes agree.
  Divergent,  ///< The lanes may differ.
};

struct Value {
  enum class Kind : u8 {
    Result,
    Number,     ///< `bits` holds an integer, or the encoding of a float of up to 64 bits, sign-extended.
                ///< A vector has it in every lane.
    Symbol,     ///< The address of a symbol, plus an offset.
    Slot,       ///< The address of a stack slot, plus an offset.
    Label,      ///< The address of a block.
    Undefined,  ///< Only as an operand of a phi, and not for i1. Elsewhere zero stands for undef and poison.
  };

  union {
    Instr* definition = nullptr;
    i64 bits;
  };
  Type type;
  Op op = Op::None;  ///< That of `definition`, so that matching need not follow the pointer.
  Kind kind : 4 = Kind::Result;
  Spread spread : 4 = Spread::Scalar;
  ClassId registerClass = kNoClass;
  u32 uses = 0;  ///< Never too low in the passes that rely on it; see `removeDeadCode`.
  ValueId replacement;

  bool isConstant() const { return kind != Kind::Result; }
  bool isNumber() const { return kind == Kind::Number; }
  bool isPerLane() const { return spread != Spread::Scalar; }
  /// The symbol, slot or label of an address.
  u32 base() const { return static_cast<u32>(bits); }
  i32 offset() const { return static_cast<i32>(bits >> 32); }
};

/// An address that a later stage or the linker works out: `modifier(base) + addend - anchor`.
struct Reference {
  enum class Base : u8 { None, Symbol, Label, Slot, Literal, Successor };

  Base base = Base::None;
  u8 modifier = 0;  ///< An index of Target::modifiers; zero for none.
  u32 index = 0;    ///< Of the symbol, label, slot, literal or successor.
  LabelId anchor;
  i64 addend = 0;

  static Reference to(LabelId label) { return {Base::Label, 0, label.index}; }
  static Reference to(SymbolId symbol) { return {Base::Symbol, 0, symbol.index}; }
  static Reference to(SlotId slot, i64 addend = 0) { return {Base::Slot, 0, slot.index, {}, addend}; }
  bool operator==(const Reference&) const = default;
};

/// An entry for a literal pool. A plain number is a reference with no base.
struct Literal {
  Reference value;
  u8 bytes = 0;

  bool operator==(const Literal&) const = default;
};

struct Slot {
  enum class Kind : u8 {
    Local,
    Spill,
    Incoming,  ///< The arguments on the stack; offsets count from the stack pointer at entry.
    Outgoing,  ///< The arguments of the next call; offsets count from the stack pointer.
    Frame,     ///< Where the frame pointer points.
  };

  /// Under a stack protector, the likelier an object is to overflow, the nearer it lies to the guard.
  enum class Rank : u8 { Plain, Array, Buffer, Guard };

  Kind kind = Kind::Local;
  u64 size = 0;
  u32 alignment = 1;
  i64 offset = 0;       ///< From the stack pointer at entry, once the frame is laid out.
  SlotId home;          ///< The slot whose memory it shares, if it has none of its own.
  MetadataId variable;  ///< What the source keeps in it, with DebugDetail::Variables.
  Rank rank = Rank::Plain;
};

/// What the prologue does, in order, for unwind tables.
struct FrameStep {
  enum class Kind : u8 {
    Allocate,         ///< The stack pointer drops by `amount` bytes.
    Save,             ///< Registers of `registerClass` are pushed; `amount` is a mask of their encodings.
    SetFramePointer,  ///< The frame pointer becomes the stack pointer plus `amount`.
    CheckStack,       ///< The function moves to a new segment unless `amount` bytes are free.
  };

  Kind kind = Kind::Allocate;
  ClassId registerClass = kNoClass;
  u64 amount = 0;
};

/// A push or a pop within the CheckStack step, which leaves the stack as it found it.
struct BriefSave {
  const Instr* instr = nullptr;
  FrameStep registers;
  bool isPop = false;
};

/// What the stages learn about the stack frame.
struct FrameFacts {
  u32 outgoingBytes = 0;
  u32 incomingBytes = 0;
  u32 homedBytes = 0;  ///< Argument registers are stored this far below the stack arguments, to join up with them.
  bool makesCalls = false;
  bool needsFramePointer = false;
  bool movesStackPointer = false;
  bool returnsTwice = false;
  bool hasGuard = false;
};

/// What the stages learn about a function that runs on lanes.
struct LaneFacts {
  bool isKernel = false;
  bool callsIndirectly = false;
  bool allocatesVectors = false;  ///< Which bank's turn it is.
  u32 parameterBytes = 0;         ///< Of a kernel's own.
  u32 sharedBytes = 0;            ///< Of the memory that a kernel's group shares.
  u32 localBytes = 0;             ///< How much of the frame is laid out before selection.
  u32 frameBytes = 0;             ///< For each lane.
  u32 vectorBudget = 0;
  u32 vectorPressure = 0;  ///< The fewest vector registers that the scheduler has found it to need.
  u32 spareRegisters = 1;  ///< Vector registers that are kept for scalars to spill to.
  u32 scalarSpills = 0, vectorSpills = 0;
  std::span<Reg> inputs;  ///< Where each of LaneInfo::inputs arrives, if it does.
};

class Function {
 public:
  /// A label that other functions or data refer to.
  struct ExportedLabel {
    LabelId label;
    SymbolId symbol;
  };

  /// Empties the function, keeping its memory.
  void reset(const Module& owner, SymbolId name);

  const Module* module = nullptr;
  const Subtarget* subtarget = nullptr;
  SymbolId symbol;
  Signature signature;

  DebugDetail debugDetail = DebugDetail::None;
  MetadataDecoder* metadata = nullptr;  ///< Its reader's.
  MetadataId subprogram;
  SourceFacts source;
  u32 activeLocation = 0;  ///< That of the instruction that is being rewritten, for error messages.

  Arena arena;
  std::vector<Block*> blocks;  ///< The entry is first, and has no predecessors.
  std::vector<Loop*> loops;
  Table<ValueId, Value> values;
  Table<SlotId, Slot> slots;
  Table<ReferenceId, Reference> references;
  std::vector<Literal> literals;
  std::vector<Signature> signatures;  ///< Use 1 of a call is an index of these.
  std::vector<InlineAsm> statements;  ///< Use 0 of inline assembly is an index of these.
  std::vector<SourceLocation> locations;
  std::vector<ExportedLabel> exportedLabels;
  std::vector<FrameStep> prologue;
  std::vector<BriefSave> briefSaves;
  Exceptions exceptions;
  FrameFacts frame;
  LaneFacts lanes;
  u32 labelCount = 0;
  u32 addressLabelCount = 0;  ///< The first labels, which the reader made for the addresses of blocks.
  bool isCombined = false;
  bool keepsVectors = false;  ///< Legalisation may have left some in registers.
  bool isSelected = false;
  bool isEncoded = false;          ///< Each instruction that has several encodings has been given one.
  bool hasText = false;            ///< It holds assembly that can be encoded only with the rest of the module.
  bool controlFlowChanged = true;  ///< The order, dominators and loops are out of date.

  // Values
  Value& operator[](ValueId value) { return values[value]; }
  const Value& operator[](ValueId value) const { return values[value]; }
  Type typeOf(ValueId value) const { return values[value].type; }
  ValueId newValue(Type type) {
    values.emplace().type = type;
    return ValueId(values.size() - 1);
  }
  bool hasVectors() const {
    return std::ranges::any_of(values, [](const Value& value) { return value.type.isVector(); });
  }
  ValueId number(Type type, i64 bits) { return intern(Value::Kind::Number, type, signExtend(bits, type.bits())); }
  /// The same constant, as another value that is made in a vector register.
  ValueId perLane(ValueId constant) {
    return intern(values[constant].kind, typeOf(constant), values[constant].bits, Spread::Vector);
  }
  ValueId undefined(Type type) { return intern(Value::Kind::Undefined, type, 0); }
  ValueId address(Value::Kind kind, Type type, u32 base, i32 offset = 0) {
    return intern(kind, type, static_cast<i64>(static_cast<u64>(offset) << 32 | base));
  }
  ValueId address(SymbolId target, Type type) { return address(Value::Kind::Symbol, type, target.index); }
  ValueId address(LabelId label, Type type) { return address(Value::Kind::Label, type, label.index); }
  ValueId address(SlotId slot, Type type, i32 offset = 0) {
    return address(Value::Kind::Slot, type, slot.index, offset);
  }

  /// Makes `to` stand for `from`. Operands change when a pass next resolves them.
  void replace(ValueId from, ValueId to) {
    values[from].replacement = to;
    values[to].uses += values[from].uses;
  }
  ValueId resolve(ValueId value) const {
    while (values[value].replacement) value = values[value].replacement;
    return value;
  }
  void resolveUses(Instr& instr) const {
    for (Operand& use : instr.uses()) {
      if (use.isValue()) use.payload = resolve(use.value()).index;
    }
  }

  /// Drops the values that no instruction names, so that the tables of later passes are smaller. Needs every operand
  /// resolved, and nothing else to hold a value.
  void renumberValues();

  // Operands
  Operand immediateOperand(i64 number) {
    if (number == static_cast<i32>(number)) return Operand::small(static_cast<i32>(number));
    wideImmediates_.push_back(number);
    return {static_cast<u32>(wideImmediates_.size() - 1), kNoReg, Operand::Kind::WideImmediate};
  }
  i64 immediate(Operand operand) const {
    return operand.kind == Operand::Kind::WideImmediate ? wideImmediates_[operand.payload]
                                                        : static_cast<i32>(operand.payload);
  }
  Operand referenceOperand(const Reference& reference) { return Operand::of(references.add(reference)); }
  LabelId newLabel() { return LabelId(labelCount++); }

  // Instructions
  /// An instruction in no block. The caller sets every operand.
  Instr* create(Op op, u32 defCount, u32 useCount) {
    auto* instr = new (arena.allocate(sizeof(Instr) + (size_t{defCount} + useCount) * sizeof(Operand))) Instr;
    instr->op = op;
    instr->defCount = static_cast<u16>(defCount);
    instr->useCount = useCount;
    return instr;
  }
  Instr* create(Op op, std::initializer_list<Operand> defs, std::initializer_list<Operand> uses) {
    Instr* instr = create(op, defs.size(), uses.size());
    std::ranges::copy(defs, instr->defs().begin());
    std::ranges::copy(uses, instr->uses().begin());
    return instr;
  }
  Instr* clone(const Instr& instr);
  /// Makes `value` result number `index` of the instruction.
  void define(Instr& instr, u32 index, ValueId value, Reg reg = kNoReg) {
    instr.def(index) = Operand::of(value, reg);
    values[value].definition = &instr;
    values[value].op = instr.op;
  }

  // Control flow
  Block* newBlock();
  /// Appends an edge to both lists. The caller sees to the operands of `to`'s phis.
  Edge* connect(Block* from, Block* to, float probability = -1);
  /// Takes an edge off `to`'s predecessors and phis, but not off `from`'s successors.
  void detach(Edge* edge);
  /// Puts a block that only jumps on the edge. The edge then leads to it.
  Block* splitEdge(Edge* edge);
  /// Makes an edge lead to a block with no phis. The caller sees to the predecessors of the block that it led to.
  void retarget(Edge* edge, Block* to) {
    edge->to = to;
    edge->index = to->predecessors.size();
    to->predecessors.push(arena, edge);
    controlFlowChanged = true;
  }
  /// Moves `instr`, what follows it and the block's successors to a new block. The old one has no terminator.
  Block* splitBefore(Instr& instr);
  /// Moves what precedes `instr`, and the block's predecessors, to a new block, which has no terminator.
  Block* splitOffHead(Instr& instr);

 private:
  struct ConstantBucket {
    u32 stamp = 0;
    ValueId value;
  };

  ValueId intern(Value::Kind kind, Type type, i64 bits, Spread spread = Spread::Scalar);
  ConstantBucket& findConstant(Value::Kind kind, Type type, i64 bits, Spread spread);
  void growConstants();

  std::vector<i64> wideImmediates_;
  std::vector<ConstantBucket> constants_ = std::vector<ConstantBucket>(256);
  u32 constantCount_ = 0;
  u32 stamp_ = 0;
};

inline bool involvesVectors(const Function& function, const Instr& instr) {
  return std::ranges::any_of(instr.operands(), [&](const Operand& operand) {
    return operand.isValue() && function.typeOf(operand.value()).isVector();
  });
}

}  // namespace cg
