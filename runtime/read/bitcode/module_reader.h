// Reads everything in a bitcode module but the bodies of its functions, of which it only notes the places.
#pragma once

#include <optional>

#include "read/bitcode/constant_reader.h"
#include "read/bitcode/metadata_reader.h"
#include "read/lower/module_builder.h"

namespace cg::reading {

bool isBitcode(std::string_view input);

class BitcodeModule : public ModuleReader {
 public:
  BitcodeModule(std::string_view input, Module& module, const TargetChooser& chooseTarget);

  std::unique_ptr<BodyReader> newBodyReader() const override;
  u64 bodyBytes() const override;
  std::unique_ptr<MetadataDecoder> newDecoder() const override;
  std::span<const MetadataId> named(std::string_view name) const override { return builder_->namedMetadata(name); }

  const ModuleBuilder& builder() const { return *builder_; }
  const BitcodeTables& tables() const { return tables_; }
  /// Whether a string of the module, or of a function's block of metadata, may be `branch_weights`. Most have none, and
  /// the attachments of their instructions need not be read.
  bool mayHaveWeights(const BlockSpan& localMetadata) const;
  BitcodeMetadata newMetadataDecoder(u64& failurePosition) const {
    return {tables_, metadataIndex_, metadataReader_, failurePosition};
  }

 private:
  struct StatedComdat {
    std::string_view name, selection;
  };

  BlockSpan findModule();
  void readTarget(const BlockSpan& moduleBlock);
  void readContents(const BlockSpan& moduleBlock);
  void readBlock(const BlockSpan& block);
  void readConstants();
  void readBody(const BlockSpan& block);
  void readRecord(Record& record);
  void readVariable(Record& record);
  void readFunction(Record& record);
  void readAlias(Record& record, Symbol::Kind kind);
  std::string_view takeName(Record& record) const;
  std::string_view takeSection(Record& record) const;
  ComdatId takeComdat(Record& record);
  AttributesId attributesOf(u64 number);
  /// `value` is one more than the number of its initialiser or aliasee, or zero.
  void declare(Symbol& symbol, Global& global, u64 addressSpace, u64 value);
  void finish();

  Module& module_;
  std::optional<ModuleBuilder> builder_;
  BitcodeTables tables_;
  u64 failurePosition_ = 0;
  BlockReader reader_, nestedReader_;
  BlockReader blockInfoReader_, metadataReader_;  ///< These two are kept for the abbreviations that they hold.
  ConstantReader constants_{tables_};
  Arena arena_;

  std::string_view strings_;
  std::vector<std::string_view> sections_;
  std::vector<StatedComdat> comdats_;
  std::vector<u64> valueNumbers_;      ///< By symbol, as `declare` takes them.
  std::vector<SymbolId> definitions_;  ///< The functions that have a block in the file, in the order of those.
  u32 definitionsSeen_ = 0;
  MetadataIndex metadataIndex_;
  bool hasWeights_ = false;
  std::vector<std::string_view> syncScopes_;
};

}  // namespace cg::reading
