// Splits the words of a declaration into clauses: each is a key and the items up to the next key.
// A clause may stand on the declaration's own line, or start a line inside its braces.
#pragma once

#include <initializer_list>

#include "syntax/tree.h"

namespace cg::gen {

struct Clause {
  std::string key;
  Location where;
  std::vector<Expr> items;

  /// Its one item.
  const Expr& only() const;
};

class Clauses {
 public:
  using Keys = std::initializer_list<std::string_view>;

  /// Lines that start with one of `ownLines` are left for the caller, as settings in their own right.
  Clauses(const Declaration& declaration, Keys keys, Keys ownLines = {});

  /// The items before the first key.
  const Clause& head() const { return clauses_.front(); }
  /// Null if absent. A key may not be repeated.
  const Clause* find(std::string_view key) const;
  const Clause& require(std::string_view key) const;
  /// The items of a clause, or none.
  std::vector<Expr> list(std::string_view key) const;
  /// Whether a key that takes no items is present.
  bool flag(std::string_view key) const;
  std::vector<const Declaration*> lines(std::string_view key) const;

 private:
  void add(const std::vector<Expr>& items, Keys keys);

  const Declaration& declaration_;
  std::vector<Clause> clauses_;
};

}  // namespace cg::gen
