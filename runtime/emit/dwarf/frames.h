// Call frame information: how to find the caller's registers from each instruction.
#pragma once

#include "emit/dwarf/description.h"
#include "emit/dwarf/listing.h"

namespace cg::dwarf {

/// Writes the rules that follow the prologue and each epilogue through the code.
void writeFrameRules(const Listing& listing, Bytes& rules);

/// Starts the section with what all functions share.
void writeCommonFrame(const Target& target, Contents& section);
void writeFrame(const Description& function, CodePlace start, CodePlace common, Contents& section);

}  // namespace cg::dwarf
