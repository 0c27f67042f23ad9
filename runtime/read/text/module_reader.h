// Reads everything in a text module but the bodies of its functions and its numbered metadata.
#pragma once

#include <optional>

#include "read/lower/module_builder.h"
#include "read/text/outline.h"

namespace cg::reading {

class TextModule : public ModuleReader {
 public:
  TextModule(std::string_view input, Module& module, const TargetChooser& chooseTarget);

  std::unique_ptr<BodyReader> newBodyReader() const override;
  u64 bodyBytes() const override;
  std::unique_ptr<MetadataDecoder> newDecoder() const override;
  std::span<const MetadataId> named(std::string_view name) const override { return builder_->namedMetadata(name); }

 private:
  Outline outline_;
  std::optional<ModuleBuilder> builder_;
};

}  // namespace cg::reading
