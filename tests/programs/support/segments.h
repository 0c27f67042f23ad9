// A runtime for split stacks.
#pragma once

#ifndef LIMIT_WORD
#define LIMIT_WORD 1
#endif

extern char* __STACK_LIMIT;

// From here on the stack has little room left. `limit` is where the compiled code looks.
void startSegments(char** limit, int isThumb);
// Checks that the bytes lie within the current segment, and fills them.
void claim(char* bytes, int count, int value);
// How many have been made since the last call.
int takeSegmentCount(void);
