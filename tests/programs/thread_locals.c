// Each thread-local model, with variables on both sides of a link with gcc's code.
// WITH-GCC: -DGCC_SIDE
// LDFLAGS: -pthread
// ALSO: v6 thumb1
#include <pthread.h>

#include "support/check.h"

#define MODEL(name) __attribute__((tls_model(name)))

#ifdef GCC_SIDE
__thread int importedDynamic = 5, importedInitial = 6;
extern __thread int general;
int* addressFromGcc(void) { return &general; }
#else
extern __thread int importedDynamic, importedInitial MODEL("initial-exec");
int* addressFromGcc(void);

__thread int general MODEL("global-dynamic") = 1;
static __thread int local MODEL("local-dynamic") = 2;
__thread int initial MODEL("initial-exec") = 3;
__thread long long exec MODEL("local-exec") = 4;
static __thread char zeros[5000] __attribute__((aligned(64)));

static pthread_barrier_t barrier;

static void* work(void* argument) {
  const int n = (int)argument;
  CHECK(general == 1 && local == 2 && initial == 3 && exec == 4 && importedDynamic == 5 && importedInitial == 6);
  CHECK(zeros[4999] == 0 && (size_t)OPAQUE(&zeros[0]) % 64 == 0 && addressFromGcc() == &general);
  general = local = initial = exec = importedDynamic = importedInitial = zeros[4999] = n;
  pthread_barrier_wait(&barrier);
  CHECK(general + local + initial + exec + importedDynamic + importedInitial + zeros[4999] == 7 * n);
  return __builtin_thread_pointer();
}

int main(void) {
  pthread_t threads[3];
  pthread_barrier_init(&barrier, NULL, COUNT(threads) + 1);
  for (unsigned i = 0; i < COUNT(threads); ++i) CHECK(pthread_create(&threads[i], NULL, work, (void*)(10 + i)) == 0);
  void* mine = work((void*)20);
  for (unsigned i = 0; i < COUNT(threads); ++i) {
    void* theirs;
    CHECK(pthread_join(threads[i], &theirs) == 0 && theirs != mine);
  }
}
#endif
