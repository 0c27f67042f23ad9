// A shared library whose thread-locals all have the model MODEL, with the other addresses that only a library needs.
#define LOCAL __thread __attribute__((tls_model(MODEL)))

#ifdef IS_LOCAL_DYNAMIC
#define EXPORTED __attribute__((visibility("hidden")))
extern __thread int ofProgram;
#else
#define EXPORTED
extern LOCAL int ofProgram;
#endif

EXPORTED LOCAL int ofLibrary = 1;
static LOCAL long long wide = 2;
static LOCAL char zeros[5000] __attribute__((aligned(64)));
EXPORTED __attribute__((weak)) LOCAL short weak = 3;

int* addressInLibrary(void) { return &ofLibrary; }
int sum(void) { return ofLibrary + wide + zeros[4999] + weak + ofProgram + (unsigned)zeros % 64; }
void setAll(int n) { ofLibrary = wide = zeros[4999] = weak = ofProgram = n; }
void* threadPointer(void) { return __builtin_thread_pointer(); }

extern const unsigned _GLOBAL_OFFSET_TABLE_[];
const unsigned* offsetTable(void) { return _GLOBAL_OFFSET_TABLE_; }

int dispatch(int step) {
  static const void* const places[] = {&&first, &&second};
  const void* volatile next = step < 2 ? places[step] : &&third;
  goto* next;
first:
  return 0x12345678;
second:
  return 0x23456789;
third:
  return 0x3456789A;
}
