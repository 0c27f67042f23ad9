// Places in description files, and the errors reported at them.
#pragma once

#include <fmt/core.h>

#include <deque>
#include <string>
#include <vector>

#include "support/integers.h"

namespace cg::gen {

struct SourceFile {
  std::string path;
  std::string text;
  bool isPrelude = false;
};

struct Location {
  const SourceFile* file = nullptr;
  u32 line = 0;
  u32 column = 0;  ///< In characters, from 1.

  /// The file's name without its folders, and the line: "loads.cgd:12".
  std::string brief() const;
  std::string_view lineText() const;
};

/// Abandons the declaration being checked. An empty message means that the cause was already reported.
struct Mistake {
  Location where;
  std::string message;
};

template <class... Arguments>
[[noreturn]] void mistake(Location where, fmt::format_string<Arguments...> format, Arguments&&... arguments) {
  throw Mistake{where, fmt::vformat(format, fmt::make_format_args(arguments...))};
}

class Diagnostics {
 public:
  std::deque<SourceFile> files;

  void report(const Mistake& error);
  /// Runs `work`, and reports its mistake if it makes one. Returns whether it made none.
  template <class Work>
  bool attempt(Work&& work) {
    try {
      work();
      return true;
    } catch (const Mistake& error) {
      report(error);
      return false;
    }
  }

  bool failed() const { return !errors_.empty(); }
  /// Each error with its place, an excerpt and a caret, in the order of the source.
  std::string render() const;

 private:
  std::vector<Mistake> errors_;
};

}  // namespace cg::gen
