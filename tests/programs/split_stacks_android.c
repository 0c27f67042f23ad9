// Android keeps the limit in another word of the thread's block.
// CFLAGS: -fsplit-stack
// FLAGS: -mattr=+android
// WITH: support/segments.c
#define LIMIT_WORD 63
#include "split_stacks.c"
