#include "check/clauses.h"

#include <fmt/format.h>

#include <algorithm>

namespace cg::gen {
namespace {

bool among(Clauses::Keys keys, std::string_view word) { return std::ranges::count(keys, word) > 0; }

}  // namespace

const Expr& Clause::only() const {
  if (items.empty()) mistake(where, "'{}' needs something after it", key);
  if (items.size() > 1) mistake(items[1].where, "unexpected '{}' after '{}'", items[1].text, key);
  return items.front();
}

Clauses::Clauses(const Declaration& declaration, Keys keys, Keys ownLines) : declaration_(declaration) {
  clauses_.push_back({declaration.keyword, declaration.where});
  add(declaration.items, keys);
  for (const Declaration& line : declaration.members) {
    if (among(ownLines, line.keyword)) continue;
    if (!among(keys, line.keyword)) {
      std::vector<std::string_view> known(keys);
      known.insert(known.end(), ownLines);
      mistake(line.where, "'{}' has no '{}'; it takes {}", declaration.keyword, line.keyword, fmt::join(known, ", "));
    }
    if (line.guard || !line.members.empty()) mistake(line.where, "'{}' takes no condition and no braces", line.keyword);
    clauses_.push_back({line.keyword, line.where});
    add(line.items, keys);
  }
}

void Clauses::add(const std::vector<Expr>& items, Keys keys) {
  for (const Expr& item : items) {
    if (item.kind == Expr::Kind::Name && !item.afterComma && among(keys, item.text)) {
      clauses_.push_back({item.text, item.where});
    } else {
      clauses_.back().items.push_back(item);
    }
  }
}

const Clause* Clauses::find(std::string_view key) const {
  const Clause* found = nullptr;
  for (size_t i = 1; i < clauses_.size(); ++i) {
    if (clauses_[i].key != key) continue;
    if (found) mistake(clauses_[i].where, "'{}' is given twice", key);
    found = &clauses_[i];
  }
  return found;
}

const Clause& Clauses::require(std::string_view key) const {
  const Clause* found = find(key);
  if (!found) mistake(declaration_.where, "this needs a '{}' clause", key);
  return *found;
}

std::vector<Expr> Clauses::list(std::string_view key) const {
  return find(key) ? find(key)->items : std::vector<Expr>();
}

bool Clauses::flag(std::string_view key) const {
  const Clause* found = find(key);
  if (found && !found->items.empty())
    mistake(found->items[0].where, "unexpected '{}' after '{}'", found->items[0].text, key);
  return found != nullptr;
}

std::vector<const Declaration*> Clauses::lines(std::string_view key) const {
  std::vector<const Declaration*> found;
  for (const Declaration& line : declaration_.members) {
    if (line.keyword == key) found.push_back(&line);
  }
  return found;
}

}  // namespace cg::gen
