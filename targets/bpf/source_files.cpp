#include "source_files.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

namespace cg::bpf {
namespace {

/// The path comes from the input, so it may name a pipe or a device, which would never end.
std::string readRegularFile(const std::string& path) {
  constexpr off_t kLargestSource = off_t{256} << 20;
  struct stat status = {};
  if (stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode) || status.st_size > kLargestSource) return {};
  std::string contents(status.st_size, '\0');
  const int file = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (file < 0) return {};
  contents.resize(std::max<ssize_t>(read(file, contents.data(), contents.size()), 0));
  close(file);
  return contents;
}

}  // namespace

SourceFiles::File& SourceFiles::open(MetadataId id) {
  const Metadata node = metadata_.decode(id);
  const std::string_view directory = metadata_.text(node.directory);
  std::string path(metadata_.text(node.name));
  if (!path.starts_with('/') && !directory.empty()) path = std::string(directory) + '/' + path;
  const auto [entry, isNew] = byPath_.try_emplace(std::move(path));
  File& file = entry->second;
  if (!isNew) return file;
  file.path = entry->first;
  file.rest = metadata_.text(node.source);
  if (file.rest.empty()) file.rest = file.contents = readRegularFile(entry->first);
  file.lines.emplace_back();
  return file;
}

SourceFiles::Line SourceFiles::find(const SourceLocation& location) {
  File*& known = byScope_[location.scope.index];
  if (!known) known = &open(metadata_.decode(location.scope).file);
  File& file = *known;
  while (file.lines.size() <= location.line && !file.rest.empty()) {
    std::string_view& line = file.lines.emplace_back(file.rest.substr(0, file.rest.find('\n')));
    file.rest.remove_prefix(std::min(line.size() + 1, file.rest.size()));
    if (line.ends_with('\r')) line.remove_suffix(1);
  }
  return {file.path, location.line < file.lines.size() ? file.lines[location.line] : ""};
}

}  // namespace cg::bpf
