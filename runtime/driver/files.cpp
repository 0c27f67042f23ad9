#include "driver/files.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstring>
#include <filesystem>
#include <utility>

#include "support/error.h"

namespace cg {
namespace {

constexpr mode_t kNewFileMode = 0666;

[[noreturn]] void failTo(std::string_view action, const std::string& path) {
  fail("cannot {} '{}': {}", action, path, std::strerror(errno));
}

class Descriptor {
 public:
  explicit Descriptor(int number) : number_(number) {}
  ~Descriptor() { close(); }
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;

  int number() const { return number_; }
  bool isOpen() const { return number_ >= 0; }

  /// Some file systems report a failed write only when the file is closed.
  bool writeAndClose(std::string_view bytes) {
    while (!bytes.empty()) {
      const ssize_t written = write(number_, bytes.data(), bytes.size());
      if (written < 0 && errno != EINTR) return false;
      if (written > 0) bytes.remove_prefix(written);
    }
    return close();
  }

 private:
  bool close() { return !isOpen() || ::close(std::exchange(number_, -1)) == 0; }

  int number_;
};

/// While one lives, an interrupt waits, so that it cannot leave a temporary file behind.
class SignalPause {
 public:
  SignalPause() {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before_);
  }
  ~SignalPause() { pthread_sigmask(SIG_SETMASK, &before_, nullptr); }
  SignalPause(const SignalPause&) = delete;
  SignalPause& operator=(const SignalPause&) = delete;

 private:
  sigset_t before_{};
};

/// On failure, `errno` says why.
bool replaceFile(const std::filesystem::path& path, std::string_view bytes) {
  const SignalPause pause;
  for (int attempt = 0;; ++attempt) {
    const std::filesystem::path temporary = path.parent_path() / fmt::format(".cgrun-{}-{}", getpid(), attempt);
    Descriptor file(open(temporary.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, kNewFileMode));
    if (!file.isOpen() && errno == EEXIST) continue;
    if (!file.isOpen()) return false;
    if (file.writeAndClose(bytes) && rename(temporary.c_str(), path.c_str()) == 0) return true;
    const int cause = errno;
    unlink(temporary.c_str());
    errno = cause;
    return false;
  }
}

bool writeInPlace(int number, std::string_view bytes) { return number >= 0 && Descriptor(number).writeAndClose(bytes); }

bool writeTo(const std::string& path, std::string_view bytes) {
  if (path == "-") return writeInPlace(dup(STDOUT_FILENO), bytes);
  struct stat status = {};
  if (lstat(path.c_str(), &status) != 0 || S_ISREG(status.st_mode)) return replaceFile(path, bytes);
  // A link stays a link. Those under /dev, such as /dev/stdout, stand for a file that someone already has open.
  std::error_code ignored;
  if (std::filesystem::is_regular_file(path, ignored) && !path.starts_with("/dev/") && !path.starts_with("/proc/")) {
    return replaceFile(std::filesystem::canonical(path, ignored), bytes);
  }
  return writeInPlace(open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, kNewFileMode), bytes);
}

}  // namespace

InputFile::InputFile(const std::string& path) {
  const Descriptor file(path == "-" ? dup(STDIN_FILENO) : open(path.c_str(), O_RDONLY | O_CLOEXEC));
  struct stat status = {};
  if (!file.isOpen() || fstat(file.number(), &status) != 0) failTo("read", path);
  if (S_ISREG(status.st_mode) && path != "-") {
    // All of it will be read, and one call maps it faster than a fault for each few pages does.
    const void* start = mmap(nullptr, status.st_size, PROT_READ, MAP_PRIVATE | MAP_POPULATE, file.number(), 0);
    if (start != MAP_FAILED) {
      mapped_ = {static_cast<const char*>(start), static_cast<size_t>(status.st_size)};
      return;
    }
  }
  std::array<char, size_t{64} << 10> buffer;
  while (const ssize_t count = read(file.number(), buffer.data(), buffer.size())) {
    if (count < 0 && errno != EINTR) failTo("read", path);
    if (count > 0) read_.append(buffer.data(), count);
  }
}

InputFile::~InputFile() {
  if (!mapped_.empty()) munmap(const_cast<char*>(mapped_.data()), mapped_.size());
}

void writeOutput(const std::string& path, std::string_view bytes) {
  if (!writeTo(path, bytes)) failTo("write", path);
}

}  // namespace cg
