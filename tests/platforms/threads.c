// Thread-local variables, on both sides of a link with llc's code.
// WITH-GCC: -DOTHER_SIDE
#include "../programs/support/check.h"

void runInThreads(void (*work)(int), int count), meetOtherThreads(void);
int* addressFromOther(void);

#ifdef OTHER_SIDE
__thread int theirs = 5;
extern __thread int ours;
int* addressFromOther(void) { return &ours; }
#else
extern __thread int theirs;
__thread int ours = 1;
static __thread long long local = 2;
__attribute__((weak)) __thread short weak = 3;
static __thread char zeros[5000] __attribute__((aligned(64)));

static void work(int n) {
  CHECK(ours == 1 && local == 2 && weak == 3 && theirs == 5 && zeros[4999] == 0);
  CHECK((size_t)OPAQUE(&zeros[0]) % 64 == 0 && addressFromOther() == &ours);
  ours = local = weak = theirs = zeros[4999] = n;
  meetOtherThreads();
  CHECK(ours + local + weak + theirs + zeros[4999] == 5 * n);
}

int main(void) {
  ours = 9;
  runInThreads(work, 4);
  CHECK(ours == 9 && theirs == 5);
  return 0;
}
#endif
