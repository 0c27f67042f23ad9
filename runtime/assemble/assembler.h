// Reads statements into sections. Bytes that are known go in at once; instructions, and data that depend on labels,
// are listed for the caller, who makes of them an object file or a part of a function.
#pragma once

#include <deque>
#include <map>
#include <set>

#include "assemble/matcher.h"
#include "assemble/source.h"
#include "emit/extension.h"

namespace cg::assembling {

/// What is finished only when every label has its place.
struct Item {
  enum class Kind : u8 { Instruction, Data, Size, Variable };

  Kind kind;
  u8 bytes = 0;
  SymbolId symbol;  ///< The one that gets a size or a value.
  SectionId section;
  u64 offset = 0;
  Match match;  ///< Data and sizes have only its value.
  Statement statement;
};

class Assembler final : DirectiveReader {
 public:
  /// Instructions are made for `function`. The macros and constants of `outer` can be used.
  Assembler(Function& function, FeatureSet features, const Assembler* outer);

  /// Goes on in the current section.
  void read(std::string_view text);
  /// Starts a section of code that has no name, and no known place.
  void startFragment();
  /// Places the literals that still wait for a pool.
  void finish();

  /// Where the item's instruction refers to a label of its own section, the number that the operand holds for it.
  std::optional<i64> resolveLocally(const Item& item, const Sum& sum) const;
  /// Runs `work`, and gives any error of it the place of the statement.
  template <class Work>
  static void blaming(const Statement& statement, Work&& work) {
    try {
      work();
    } catch (const Error& error) {
      throw AssemblyError(error.what(), statement.position, statement.text);
    }
  }

  /// The mode of the code or the label at a place.
  const CodeMode& modeAt(SectionId id, u64 offset) const;
  /// Fails if a prefix has promised more instructions.
  void expectNoPrefix() const;

  Object object;
  Symbols symbols;
  std::deque<Item> items;
  Table<SectionId, std::vector<u8>> contents;  ///< Zeros follow each up to the size of its section.
  std::unique_ptr<FormatExtension> extension;  ///< Made for the first directive that is not a common one.
  // Since the fragment started
  std::vector<SymbolId> defined;
  bool reachesOutside = false;  ///< It did something that only a whole file can hold.

 private:
  struct Directive;
  struct PoolEntry {
    SymbolId label;
    Expression value;
    Statement statement;
  };
  using Repeated = std::unordered_map<const char*, const Instr*>;
  using SectionKey = std::tuple<std::string, std::string, i64>;  ///< The name, the group and the unique number.

  // assembler.cpp
  void readStatement();
  bool assemble(std::string_view text, bool anyOperandMayWait, std::vector<const Respelling*>& used);
  /// Clearing would take time for each bucket, every time.
  void forgetRepeated() { Repeated().swap(repeated_); }
  void addInstruction(Match match);
  void addItem(Item item);
  void addLabel(const std::string& label);
  const CodeMode& mode() const { return target_.modeOf(features_); }
  void noteMode();
  Section& section() { return object.sections[symbols.section]; }
  void append(std::string_view bytes, u64 times = 1);
  void repeatByte(u8 byte, u64 times) { append({reinterpret_cast<const char*>(&byte), 1}, times); }
  void addInteger(Expression value, u8 bytes);
  void align(u64 alignment, std::optional<u8> fill, u64 mostBytes = UINT64_MAX);
  void placePool();
  void define(std::string_view name, Expression value);

  bool accept(char character) override { return scanner_.accept(character); }
  void expect(char character) override { scanner_.expect(character); }
  i64 number() override { return symbols.number(symbols.expect(scanner_)); }
  std::string_view text() override;
  SymbolId symbol() override { return symbols.named(name()); }
  const RegisterInfo& oneRegister() override;
  FrameStep savedRegisters() override;
  const Target& target() const override { return target_; }
  SymbolId here() override { return symbols.here(); }
  void enable(FeatureSet features) override { features_ = target_.inMode(features_ | features, mode()); }

  // directives.cpp
  bool readDirective(std::string_view text);
  bool readMode(std::string_view keyword);
  u64 count();
  std::string name();
  std::string_view typeName();
  void readIntegers(int bytes);
  void readFractions(int bytes);
  void readVariableLength(int isSigned);
  void readStrings(int terminated);
  void readSpace(int unused);
  void readFill(int unused);
  void readAlignment(int isLogarithm);
  void readPool(int unused);
  void readAssignment(int mustBeNew);
  void readBinding(int binding);
  void readVisibility(int visibility);
  void readType(int unused);
  void readSize(int unused);
  void readCommon(int isLocal);
  void readFile(int unused);
  void readIdentification(int unused);
  void readError(int unused);
  void readStandardSection(int index);
  void readSection(int pushes);
  void readPopSection(int unused);
  void readPrevious(int unused);
  void switchTo(SectionId id) override;
  SectionId findSection(Section wanted, const SectionKey& key, bool isComdat = false);

  Function& function_;
  const Target& target_;
  FeatureSet features_;
  Source source_;
  Matcher matcher_;
  Scanner scanner_{{}};
  Matcher::Miss miss_;
  /// What each repeated statement was last time, by its text, while no variable or macro can have changed.
  Repeated repeated_;

  std::map<SectionKey, SectionId> sections_;
  SectionId previous_;
  std::vector<std::pair<SectionId, SectionId>> pushed_;         ///< The current section and the previous one.
  std::map<u32, std::vector<PoolEntry>> pools_;                 ///< By section.
  std::map<std::pair<u32, u64>, const CodeMode*> modeChanges_;  ///< By section and offset.
  bool startsFunction_ = false;                                 ///< The next label does.
  std::set<u32> declaredLocal_;                                 ///< Symbols that `.comm` puts in this file.
};

/// An assembler for text that is in no function.
struct FileAssembler {
  FileAssembler(const Module& module, Machine& machine, FeatureSet features);

  Subtarget subtarget;
  Function function;  ///< It has no code, and only owns the instructions.
  std::optional<Assembler> assembler;
};

}  // namespace cg::assembling
