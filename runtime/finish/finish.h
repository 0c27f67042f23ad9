// The passes between register allocation and the emitter, but for the frame.
#pragma once

#include "ir/function.h"

namespace cg {

/// Needs registers allocated. Keeps one copy of the instructions that several blocks end with.
void mergeTails(Function& function);

/// Needs the frame lowered. Replaces pseudo-instructions and the runtime's requests by machine instructions.
void expandPseudos(Function& function);

/// Needs pseudos expanded. Applies the peephole rules.
void applyPeepholes(Function& function);

/// Needs pseudos expanded. On a target with predicates, removes the branches around short blocks.
void predicateBranches(Function& function);

/// Needs branches predicated. Drops the comparisons that repeat the one before.
void reuseComparisons(Function& function);

/// Needs pseudos expanded. Orders the blocks so that likely edges fall through, and turns edges into labels and
/// branches. Afterwards only the order of the instructions says where control goes.
void layOutBlocks(Function& function);

/// Needs pseudos expanded. Waits for each access before its result is needed, as the target's counters allow.
void insertWaits(Function& function);

/// Needs waits inserted. Keeps apart the instructions that the target's hazards and replayed clauses forbid to meet.
void avoidHazards(Function& function);

/// Needs blocks laid out. Gives each instruction that has several encodings the first that holds its operands.
void chooseEncodings(Function& function);

/// Needs encodings chosen. Lengthens the branches that cannot reach, and places literals within reach of their users.
void fitDistances(Function& function);

/// Needs literals placed. Puts prefixes before the predicated instructions whose encodings hold no predicate.
void addPrefixes(Function& function);

/// Needs everything in its place. Gives branches and other users of labels their shortest encodings, if those reach.
void shortenReferences(Function& function);

}  // namespace cg
