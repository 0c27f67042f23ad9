// Reading cgrun's input and writing its output. The path "-" is the standard stream.
#pragma once

#include <string>
#include <string_view>

namespace cg {

/// A file's bytes: mapped if it is a regular file, and read otherwise.
class InputFile {
 public:
  explicit InputFile(const std::string& path);
  ~InputFile();
  InputFile(const InputFile&) = delete;
  InputFile& operator=(const InputFile&) = delete;

  std::string_view bytes() const { return mapped_.empty() ? read_ : mapped_; }

 private:
  std::string_view mapped_;
  std::string read_;
};

/// A regular file is replaced whole or not at all. A device or a pipe is written in place.
void writeOutput(const std::string& path, std::string_view bytes);

}  // namespace cg
