// The text of source lines, which the verifier quotes in its log.
#pragma once

#include <map>
#include <string>
#include <unordered_map>
#include <vector>

#include "ir/metadata.h"

namespace cg::bpf {

class SourceFiles {
 public:
  struct Line {
    std::string_view path;
    std::string_view text;  ///< Empty if the file cannot be read.
  };

  explicit SourceFiles(MetadataDecoder& metadata) : metadata_(metadata) {}

  /// The result lives as long as this does.
  Line find(const SourceLocation& location);

 private:
  struct File {
    std::string_view path;
    std::string contents;
    std::string_view rest;                ///< What has not been split into lines yet.
    std::vector<std::string_view> lines;  ///< By number.
  };

  File& open(MetadataId id);

  MetadataDecoder& metadata_;
  std::map<std::string, File> byPath_;
  std::unordered_map<u32, File*> byScope_;
};

}  // namespace cg::bpf
