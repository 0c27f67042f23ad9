#include "syntax/diagnostics.h"

#include <algorithm>
#include <filesystem>
#include <tuple>

namespace cg::gen {
namespace {

/// Blanks that reach the column, keeping tabs so that the caret lines up however wide they are shown.
std::string indentTo(std::string_view line, u32 column) {
  std::string blanks;
  for (const char byte : line) {
    const bool continuesCharacter = (byte & 0xC0) == 0x80;
    if (!continuesCharacter && blanks.size() + 1 < column) blanks += byte == '\t' ? '\t' : ' ';
  }
  return blanks;
}

}  // namespace

std::string Location::brief() const {
  return fmt::format("{}:{}", std::filesystem::path(file->path).filename().string(), line);
}

std::string_view Location::lineText() const {
  std::string_view rest = file->text;
  for (u32 i = 1; i < line; ++i) rest.remove_prefix(std::min(rest.find('\n'), rest.size() - 1) + 1);
  return rest.substr(0, rest.find_first_of("\r\n"));
}

void Diagnostics::report(const Mistake& error) {
  // A family repeats its body, and would repeat each mistake in it.
  const auto samePlace = [&](const Mistake& other) {
    return other.where.file == error.where.file && other.where.line == error.where.line &&
           other.where.column == error.where.column && (error.where.line > 0 || other.message == error.message);
  };
  if (!error.message.empty() && std::ranges::none_of(errors_, samePlace)) errors_.push_back(error);
}

std::string Diagnostics::render() const {
  std::vector<Mistake> sorted = errors_;
  std::ranges::stable_sort(sorted, {}, [](const Mistake& error) {
    return std::tie(error.where.file->path, error.where.line, error.where.column);
  });
  std::string text;
  for (const auto& [where, message] : sorted) {
    if (where.line == 0) {
      text += fmt::format("{}: error: {}\n", where.file->path, message);
      continue;
    }
    text += fmt::format("{}:{}:{}: error: {}\n  {}\n  {}^\n", where.file->path, where.line, where.column, message,
                        where.lineText(), indentTo(where.lineText(), where.column));
  }
  return text;
}

}  // namespace cg::gen
