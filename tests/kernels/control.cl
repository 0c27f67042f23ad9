// Lanes that part and meet again.
#include "kernel.h"

TEST {
  uint x = data[ITEM];

  // The counter is uniform in the loop, but not after it. The constant is needed on both sides of its exit.
  uint rounds = 0;
  for (;; ++rounds) {
    if (data[rounds % 192] % 4 == 0) continue;
    x = x * 2654435761u + uniform;
    if (x % 5 == 0) break;
  }
  OUT(0) = rounds;
  OUT(1) = x * 2654435761u;

  uint steps = x % 7;
  if (x & 8) goto second;
first:
  x = x * 3 + data[x % 192];
second:
  x ^= x >> 3;
  if (steps-- > 0) goto first;
  OUT(2) = x;

  bool seen = false;
  for (uint i = 0; i < x % 9; ++i) seen = seen != (data[i] > x);
  OUT(3) = seen ? 11 : 22;

  switch (x % 4) {
    case 0: OUT(4) = x; break;
    case 1: OUT(5) = x + uniform;
    case 2: OUT(6) = 1; break;
    case 3: return;
    default: __builtin_unreachable();
  }
  OUT(7) = uniform > 5 ? x : 9;
}
