// The guard can be a word of the thread's block. The first thread-local variable lies 8 bytes into that.
// CFLAGS: -fstack-protector-strong -mstack-protector-guard=tls -mstack-protector-guard-offset=8 -mtp=cp15
__thread unsigned threadGuard = 0x1234ABCD;
#define GUARD threadGuard
#include "stack_protector.c"
