// Every atomic operation at every width, alone and then under contention.
// LDFLAGS: -pthread -latomic
// ALSO: v6 thumb1
#include <pthread.h>

#include "support/check.h"

#define CHECK_WIDTH(T)                                                                                     \
  do {                                                                                                     \
    static struct {                                                                                        \
      T before, value, after;                                                                              \
    } cell = {-1, 0, -1};                                                                                  \
    T* p = OPAQUE(&cell.value);                                                                            \
    const T top = (T)1 << (sizeof(T) * 8 - 2);                                                             \
    __atomic_store_n(p, top, __ATOMIC_RELEASE);                                                            \
    CHECK(__atomic_fetch_sub(p, 1, __ATOMIC_RELAXED) == top);                                              \
    CHECK(__atomic_add_fetch(p, 7, __ATOMIC_ACQ_REL) == top + 6);                                          \
    CHECK(__atomic_fetch_and(p, 12, __ATOMIC_SEQ_CST) == top + 6);                                         \
    CHECK(__atomic_fetch_or(p, 3, __ATOMIC_ACQUIRE) == 4);                                                 \
    CHECK(__atomic_fetch_xor(p, 5, __ATOMIC_RELEASE) == 7);                                                \
    CHECK(__atomic_fetch_nand(p, 3, __ATOMIC_SEQ_CST) == 2);                                               \
    CHECK(__atomic_fetch_max(p, (T)1, __ATOMIC_SEQ_CST) == (T) - 3);                                       \
    CHECK(__atomic_fetch_min(p, (T) - 5, __ATOMIC_SEQ_CST) == ((T) - 1 < 0 ? 1 : (T) - 3));                \
    CHECK(__atomic_exchange_n(p, (T) - 9, __ATOMIC_SEQ_CST) == (T) - 5);                                   \
    T expected = 1;                                                                                        \
    CHECK(!__atomic_compare_exchange_n(p, &expected, 2, 0, __ATOMIC_SEQ_CST, __ATOMIC_RELAXED));           \
    CHECK(expected == (T) - 9);                                                                            \
    while (!__atomic_compare_exchange_n(p, &expected, top, 1, __ATOMIC_ACQUIRE, __ATOMIC_ACQUIRE)) {       \
    }                                                                                                      \
    CHECK(__atomic_load_n(p, __ATOMIC_SEQ_CST) == top && cell.before == (T) - 1 && cell.after == (T) - 1); \
  } while (0)

enum { kThreads = 4, kRounds = 20000 };
static unsigned char bytes[2];
static long long wide;
static float real;
static int lock, guarded;

static void* contend(void* unused) {
  for (int i = 0; i < kRounds; ++i) {
    __atomic_fetch_add(&bytes[i & 1], 1, __ATOMIC_RELAXED);
    __atomic_fetch_add(&wide, 0x1FFFFFFFF, __ATOMIC_SEQ_CST);
    __atomic_fetch_add(&real, 1.0f, __ATOMIC_RELAXED);
    while (!__sync_bool_compare_and_swap(&lock, 0, 1)) sched_yield();
    ++guarded;
    __atomic_thread_fence(__ATOMIC_RELEASE);
    __atomic_store_n(&lock, 0, __ATOMIC_RELAXED);
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
  }
  return unused;
}

int main(void) {
  CHECK_WIDTH(signed char);
  CHECK_WIDTH(unsigned char);
  CHECK_WIDTH(short);
  CHECK_WIDTH(unsigned short);
  CHECK_WIDTH(int);
  CHECK_WIDTH(unsigned);
  CHECK_WIDTH(long long);
  CHECK_WIDTH(unsigned long long);

  pthread_t threads[kThreads];
  for (int i = 0; i < kThreads; ++i) CHECK(pthread_create(&threads[i], NULL, contend, NULL) == 0);
  for (int i = 0; i < kThreads; ++i) CHECK(pthread_join(threads[i], NULL) == 0);
  const int total = kThreads * kRounds;
  CHECK(bytes[0] == total / 2 % 256 && bytes[1] == bytes[0]);
  CHECK(wide == total * 0x1FFFFFFFFLL && real == total && guarded == total);
}
