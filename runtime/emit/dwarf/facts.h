// Finds what holds at the start of each node of a graph, whichever way control comes.
#pragma once

#include <utility>

#include "support/arena.h"

namespace cg::dwarf {

struct Fact {
  u32 key, value;
};

/// At most one value for each key. Only a few of the keys have one, and each operation costs no more than those.
class FactSet {
 public:
  static constexpr u32 kNone = ~u32{0};

  FactSet(size_t keyCount, Arena& arena)
      : positions_(arena.array<u32>(keyCount)), facts_(arena.uninitialized<Fact>(keyCount + 1)) {
    facts_[0] = {0, kNone};
  }

  u32 operator[](u32 key) const { return facts_[positions_[key]].value; }
  std::span<const Fact> all() const { return facts_.subspan(1, count_); }

  /// `kNone` erases it.
  void set(u32 key, u32 value) {
    if ((*this)[key] == value) return;
    hasChanged = true;
    u32& position = positions_[key];
    if (value != kNone) {
      if (position == 0) position = ++count_;
      facts_[position] = {key, value};
      return;
    }
    facts_[position] = facts_[count_--];
    positions_[facts_[position].key] = position;
    position = 0;
  }
  template <class Test>
  void eraseIf(const Test& test) {
    for (u32 position = count_; position > 0; --position) {
      if (test(facts_[position].key)) set(facts_[position].key, kNone);
    }
  }
  void load(std::span<const Fact> facts) {
    for (const Fact& fact : all()) positions_[fact.key] = 0;
    count_ = 0;
    for (const Fact& fact : facts) facts_[positions_[fact.key] = ++count_] = fact;
    hasChanged = true;
  }

  bool hasChanged = false;  ///< The user clears it.

 private:
  std::span<u32> positions_;
  std::span<Fact> facts_;
  u32 count_ = 0;
};

class FactFlow {
 public:
  explicit FactFlow(Arena& arena) : arena_(arena), nodes_(arena), pending_(arena) {}

  u32 addNode() {
    nodes_.emplace_back();
    return nodes_.size() - 1;
  }
  u32 size() const { return nodes_.size(); }
  void connect(u32 from, u32 to) { nodes_[from].successors.push(arena_, to); }
  /// Control may come here from anywhere.
  void addEntrance(u32 node) {
    nodes_[node].facts = {};
    enqueue(node);
  }
  bool isReached(u32 node) const { return nodes_[node].isReached; }
  std::span<const Fact> atStart(u32 node) const { return nodes_[node].facts; }

  /// `pass(node)` changes the set as the node does. A node's facts only ever shrink, and it is passed again if they do.
  template <class Pass>
  void solve(FactSet& set, const Pass& pass) {
    while (!pending_.empty()) {
      std::ranges::pop_heap(pending_, std::greater());
      const u32 node = pending_.back();
      pending_.pop_back();
      nodes_[node].isPending = false;
      if (nodes_[node].successors.empty()) continue;
      set.load(nodes_[node].facts);
      pass(node);
      for (const u32 successor : nodes_[node].successors) meet(successor, set);
    }
  }

 private:
  struct Node {
    ArenaList<u32> successors;
    std::span<Fact> facts;
    bool isReached = false, isPending = false;
  };

  void enqueue(u32 node) {
    nodes_[node].isReached = true;
    if (std::exchange(nodes_[node].isPending, true)) return;
    pending_.push_back(node);
    std::ranges::push_heap(pending_, std::greater());
  }

  void meet(u32 node, const FactSet& set) {
    std::span<Fact>& facts = nodes_[node].facts;
    if (nodes_[node].isReached) {
      const auto lost = std::ranges::remove_if(facts, [&](const Fact& fact) { return set[fact.key] != fact.value; });
      if (lost.empty()) return;
      facts = facts.first(facts.size() - lost.size());
    } else {
      facts = arena_.copy(set.all());
    }
    enqueue(node);
  }

  Arena& arena_;
  Scratch<Node> nodes_;
  Scratch<u32> pending_;
};

}  // namespace cg::dwarf
