// Uses library.c from several threads.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <link.h>
#include <pthread.h>

#include "../programs/support/check.h"

int* addressInLibrary(void);
int sum(void), dispatch(int);
void setAll(int);
void* threadPointer(void);
const unsigned* offsetTable(void);

__thread int ofProgram = 4;
extern __thread int ofLibrary;
static pthread_barrier_t barrier;

static void* work(void* argument) {
  const int n = (int)argument;
  CHECK(sum() == 10 && threadPointer() == __builtin_thread_pointer());
  setAll(n);
  pthread_barrier_wait(&barrier);
  CHECK(sum() == 5 * n && ofProgram == n && *addressInLibrary() == n);
#ifndef IS_LOCAL_DYNAMIC
  CHECK(addressInLibrary() == &ofLibrary);
#endif
  return NULL;
}

static const unsigned* offsetTableOf(void* function) {
  Dl_info where;
  struct link_map* library;
  CHECK(dladdr1(function, &where, (void**)&library, RTLD_DL_LINKMAP));
  const ElfW(Dyn)* entry = library->l_ld;
  while (entry->d_tag != DT_PLTGOT) ++entry;
  return (const unsigned*)entry->d_un.d_ptr;
}

int main(void) {
  pthread_t threads[3];
  pthread_barrier_init(&barrier, NULL, COUNT(threads) + 1);
  for (unsigned i = 0; i < COUNT(threads); ++i) CHECK(pthread_create(&threads[i], NULL, work, (void*)(10 + i)) == 0);
  work((void*)20);
  for (unsigned i = 0; i < COUNT(threads); ++i) CHECK(pthread_join(threads[i], NULL) == 0);

  CHECK(offsetTable() == offsetTableOf(sum));
  CHECK(dispatch(0) == 0x12345678 && dispatch(1) == 0x23456789 && dispatch(2) == 0x3456789A);
}
