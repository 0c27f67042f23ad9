// Lets a test run one of LLVM's tools as an oracle.
#pragma once

#include <gtest/gtest.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <string>

namespace cg::testing {

/// A temporary folder, and commands that run in it.
class Scratch {
 public:
  struct Result {
    bool succeeded;
    std::string output;  ///< Both streams.
  };

  Scratch() { EXPECT_NE(mkdtemp(folder_.data()), nullptr); }
  ~Scratch() { std::filesystem::remove_all(folder_); }
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;

  std::string path(const std::string& name) const { return folder_ + "/" + name; }
  void write(const std::string& name, std::string_view bytes) const { std::ofstream(folder_ + "/" + name) << bytes; }
  std::string read(const std::string& name) const {
    return (std::ostringstream() << std::ifstream(folder_ + "/" + name).rdbuf()).str();
  }
  Result run(const std::string& command) const {
    const std::string line = "cd '" + folder_ + "' && (" + command + ") >log 2>&1";
    const bool succeeded = std::system(line.c_str()) == 0;  // NOLINT(bugprone-command-processor): the test's own text
    return {succeeded, read("log")};
  }

 private:
  std::string folder_ = ::testing::TempDir() + "codegen-XXXXXX";
};

}  // namespace cg::testing
