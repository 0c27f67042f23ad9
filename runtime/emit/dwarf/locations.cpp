#include "emit/dwarf/locations.h"

#include "emit/dwarf/lists.h"

namespace cg::dwarf {

Locations::Locations(const Listing& listing, const Scopes& scopes, Bindings& bindings, Format format, Arena& arena)
    : listing_(listing),
      scopes_(scopes),
      bindings_(bindings),
      arena_(arena),
      tracks_(arena.array<Track>(bindings.parts.size())),
      sightings_(arena.array<Sighting>(bindings.followedCount)),
      open_(arena),
      expression_(format),
      list_(format) {
  for (u32 i = 0; i < tracks_.size(); ++i) {
    const Bindings::Part& part = bindings.parts[i];
    if (part.isSettled()) tracks_[i].stays.push(arena, {{0, listing.size}, part.home, kNone});
  }
  if (bindings.followedCount > 0 && listing.isWhole && !listing.function.source.hasHiddenJumps)
    places_.emplace(listing, bindings.followed, arena);
  if (bindings.hasUnsettledParts) follow();
}

// Through the code

void Locations::follow() {
  u32 location = 0;
  for (u32 index = 0; index < listing_.steps.size(); ++index) {
    const Step& step = listing_.steps[index];
    if (places_) places_->arriveAt(index);
    if (step.isCode()) {
      if (step.standing != Step::Standing::Shared && std::exchange(location, step.location) != step.location)
        bindings_.moveTo(listing_.point(step));
      const bool hasMoved = standing_ != step.standing || scope_ != step.scope;
      standing_ = step.standing;
      scope_ = step.scope;
      if (hasMoved || bindings_.current.hasChanged || (places_ && places_->current.hasChanged)) update(step.offset);
    }
    if (!places_) continue;
    places_->enter(index);
    // A debugger looks for a caller's variables one byte before the return address.
    if ((step.traits & kCall) && places_->current.hasChanged) update(step.end() - 1);
    if (step.role == Step::Role::Assembly) update(step.offset);
    places_->leave(index);
  }
  for (const u32 part : open_) close(tracks_[part], listing_.size);
}

inline bool Locations::isTrusted(u32 part, u32 binding) const {
  if (!bindings_.isUpToDate(part)) return false;
  if (standing_ == Step::Standing::Home || bindings_.parts[part].isSteady) return true;
  // It must be the same whether or not the source has come this way.
  return standing_ == Step::Standing::Moved && tracks_[part].sureUpdate == lastSureUpdate_ &&
         tracks_[part].sureBinding == binding;
}

void Locations::update(u32 offset) {
  ++updates_;
  if (bindings_.current.hasChanged)
    bindings_.current.eraseIf([&](u32 part) { return bindings_.parts[part].codeEnd <= offset; });
  bindings_.current.hasChanged = false;
  if (places_) places_->current.hasChanged = false;
  std::erase_if(open_, [&](u32 part) {
    const Stay& stay = tracks_[part].stays.back();
    const bool lasts = bindings_.current[part] == stay.binding && isTrusted(part, stay.binding) &&
                       (stay.place == kNone || places_->current[stay.place] == bindings_.bindings[stay.binding].value);
    if (!lasts) close(tracks_[part], offset);
    return !lasts;
  });

  if (standing_ == Step::Standing::Home) lastSureUpdate_ = updates_;
  for (const auto [part, index] : bindings_.current.all()) {
    Track& track = tracks_[part];
    if (standing_ == Step::Standing::Home) {
      track.sureUpdate = updates_;
      track.sureBinding = index;
    }
    if (track.isOpen || !scopes_.contains(bindings_.parts[part].scope, scope_)) continue;
    const Bindings::Binding& binding = bindings_.bindings[index];
    u32 place = kNone;
    if (binding.value != kNone) {
      findValues();
      if (sightings_[binding.value].update != updates_) continue;
      place = sightings_[binding.value].place;
      if (!binding.operations.empty() && !places_->holdsInteger(place)) continue;
    }
    if (!isTrusted(part, index)) continue;
    track.stays.push(arena_, {{offset, offset}, index, place});
    track.isOpen = true;
    open_.push_back(part);
  }
}

void Locations::findValues() {
  if (!places_ || std::exchange(lastSearch_, updates_) == updates_) return;
  for (const auto [place, value] : places_->current.all()) {
    Sighting& best = sightings_[value];
    if (best.update != updates_ || places_->durability(place) > places_->durability(best.place))
      best = {updates_, place};
  }
}

void Locations::close(Track& track, u32 offset) {
  track.isOpen = false;
  track.stays.back().range.end = offset;
  if (track.stays.back().range.start == offset) track.stays.truncate(track.stays.size() - 1);
}

// Lists

void Locations::writeStay(const Stay& stay, Fragment fragment) {
  const Bindings::Binding& binding = bindings_.bindings[stay.binding];
  std::pair<u32, u32> within;
  if (stay.place != kNone && binding.operations.empty()) {
    within = places_->writePlace(stay.place, expression_);
  } else if (stay.place != kNone) {
    places_->writeContents(stay.place, expression_);
  }
  expression_.append(binding.operations);
  const u32 bits = fragment.isWhole() ? within.first : fragment.bits();
  if (bits > 0) writePiece(bits, within.second, expression_);
}

void Locations::addEntry(Range range) {
  if (expression_.size() > 0 && expression_.size() <= kLongestListedExpression) {
    writeListEntry(range, expression_.view(), list_);
    ++entryCount_;
    lastRange_ = range;
    lastExpressionBytes_ = expression_.size();
  }
  expression_.clear();
}

/// Makes an entry for each range in which no part changes.
void Locations::joinParts(std::span<u32> parts, u32 bits) {
  std::ranges::sort(parts, {}, [&](u32 part) { return std::pair(bindings_.parts[part].fragment.start, part); });
  const std::span<u32> cursors = arena_.array<u32>(parts.size());
  for (Range range = {0, 0}; range.end < listing_.size; addEntry(range)) {
    range = {range.end, listing_.size};
    u32 described = 0;
    for (size_t i = 0; i < parts.size(); ++i) {
      const ArenaList<Stay>& stays = tracks_[parts[i]].stays;
      if (cursors[i] < stays.size() && stays[cursors[i]].range.end <= range.start) ++cursors[i];
      if (cursors[i] == stays.size()) continue;
      const Stay& stay = stays[cursors[i]];
      const bool hasBegun = stay.range.start <= range.start;
      range.end = std::min(range.end, hasBegun ? stay.range.end : stay.range.start);
      if (!hasBegun) continue;
      const Fragment fragment = bindings_.parts[parts[i]].fragment;
      if (fragment.start > described) writePiece(fragment.start - described, 0, expression_);
      writeStay(stay, fragment);
      described = fragment.end;
    }
    // A debugger would take what is left out to be zeros.
    if (described > 0 && described < bits) writePiece(bits - described, 0, expression_);
  }
}

Variable Locations::describe(const Bindings::Local& local, Arena& results) {
  list_.clear();
  entryCount_ = 0;
  if (local.parts.empty()) return {local.node};
  if (local.parts.size() == 1 && bindings_.parts[local.parts[0]].fragment.isWhole()) {
    for (const Stay& stay : tracks_[local.parts[0]].stays) {
      writeStay(stay, {});
      addEntry(stay.range);
    }
  } else {
    joinParts({local.parts.begin(), local.parts.size()}, local.bits);
  }
  const ArenaList<Range>& code = scopes_.instances[local.scope].ranges;
  if (entryCount_ == 1 && lastRange_.start <= code[0].start && lastRange_.end >= code.back().end)
    return {local.node, false, results.copy(list_.view().last(lastExpressionBytes_))};
  return {local.node, true, results.copy(list_.view())};
}

}  // namespace cg::dwarf
