// Rewrites a statement from another spelling into the one that the instructions have.
#include "assemble/matcher.h"

namespace cg::assembling {
namespace {

/// Literal text, and then a hole such as "{d}", if there is one.
struct Piece {
  std::string text;
  std::string_view hole;
};

Piece takePiece(std::string_view& pattern) {
  Piece piece;
  for (; !pattern.empty() && pattern.front() != '{'; pattern.remove_prefix(1)) {
    if (pattern.front() == '\\') pattern.remove_prefix(1);
    piece.text += pattern.front();
  }
  piece.hole = pattern.substr(0, pattern.find('}') + 1);
  pattern.remove_prefix(piece.hole.size());
  return piece;
}

class Respeller {
 public:
  explicit Respeller(const Target& target) : target_(target) {}

  bool match(std::string_view pattern, Scanner scanner) {
    const Piece piece = takePiece(pattern);
    if (!scanner.match(piece.text, target_.assembler.immediatePrefix)) return false;
    if (piece.hole.empty()) return scanner.atEnd();
    const auto fill = [&](Scanner after) {
      if (!match(pattern, after)) return false;
      holes_.emplace_back(piece.hole, trim(scanner.rest().substr(0, after.offset() - scanner.offset())));
      return true;
    };
    if (piece.hole == "{cond}") return forPredicates(target_, scanner, [&](u8, Scanner after) { return fill(after); });

    // A hole ends where the next text starts, outside brackets. Only one with dots can hold a comma there.
    const char stop = Scanner(pattern.substr(pattern.starts_with('\\'))).peek();
    Scanner after = scanner;
    i64 depth = 0;
    while (!after.atEnd() && depth >= 0) {
      const char next = after.peek();
      if (next == ',' && depth == 0 && !piece.hole.ends_with("...}")) return false;
      depth += (next == '(' || next == '[' || next == '{') - (next == ')' || next == ']' || next == '}');
      after.advance(lengthOfQuoted(after.rest()));
      if (depth == 0 && toLower(after.peek()) == stop && fill(after)) return true;
    }
    return false;
  }

  std::string write(std::string_view pattern) const {
    std::string text;
    while (!pattern.empty()) {
      const Piece piece = takePiece(pattern);
      text += piece.text;
      if (!piece.hole.empty()) text += std::ranges::find(holes_, piece.hole, &Hole::first)->second;
    }
    return text;
  }

 private:
  using Hole = std::pair<std::string_view, std::string_view>;

  const Target& target_;
  std::vector<Hole> holes_;
};

}  // namespace

std::optional<std::string> respell(const Target& target, const Respelling& respelling, std::string_view statement) {
  Scanner scanner(statement);
  const char first = respelling.written.front();
  if (isInWord(first) && toLower(first) != toLower(scanner.peek())) return std::nullopt;
  Respeller respeller(target);
  if (!respeller.match(respelling.written, scanner)) return std::nullopt;
  return respeller.write(respelling.meant);
}

}  // namespace cg::assembling
