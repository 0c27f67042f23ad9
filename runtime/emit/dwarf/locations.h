// Where each variable is. An instruction's point in the source says which value the variable has, and its place in the
// code says where that value is. So a variable agrees with the line that is shown, however the code has moved.
#pragma once

#include <optional>

#include "emit/dwarf/bindings.h"
#include "emit/dwarf/places.h"

namespace cg::dwarf {

class Locations {
 public:
  Locations(const Listing& listing, const Scopes& scopes, Bindings& bindings, Format format, Arena& arena);

  /// The location is copied to `results`.
  Variable describe(const Bindings::Local& local, Arena& results);

 private:
  static constexpr u32 kNone = Bindings::kNone;

  /// A part keeps one binding and one place.
  struct Stay {
    Range range;
    u32 binding, place;
  };
  struct Track {
    ArenaList<Stay> stays;
    bool isOpen = false;  ///< The last stay has not ended.
    /// Its binding when the update of this number found the code at home.
    u32 sureUpdate = 0, sureBinding = kNone;
  };
  struct Sighting {
    u32 update = 0, place = 0;
  };

  void follow();
  void update(u32 offset);
  bool isTrusted(u32 part, u32 binding) const;
  void findValues();
  void close(Track& track, u32 offset);
  void writeStay(const Stay& stay, Fragment fragment);
  void addEntry(Range range);
  void joinParts(std::span<u32> parts, u32 bits);

  const Listing& listing_;
  const Scopes& scopes_;
  Bindings& bindings_;
  Arena& arena_;
  std::optional<Places> places_;
  std::span<Track> tracks_;        ///< By part.
  std::span<Sighting> sightings_;  ///< By value.
  Scratch<u32> open_;
  Step::Standing standing_ = Step::Standing::Shared;
  u32 scope_ = 0;
  u32 updates_ = 0, lastSureUpdate_ = 0, lastSearch_ = 0;

  // Of the variable that is being described
  Bytes expression_, list_;
  u32 entryCount_ = 0;
  Range lastRange_ = {};
  u32 lastExpressionBytes_ = 0;
};

}  // namespace cg::dwarf
