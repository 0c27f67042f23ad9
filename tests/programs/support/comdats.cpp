// Other copies of the groups in comdats.ll. The linker meets these second, and drops them.
extern "C" {
int constructions;
int construct() { return ++constructions; }
inline int shared = 7;
[[gnu::noinline]] inline int sharedFunction() { return shared; }
void* addressFromGcc() { return reinterpret_cast<void*>(sharedFunction); }
int valueFromGcc() { return sharedFunction(); }
}
