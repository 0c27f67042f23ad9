// What Microsoft's C library puts in each program and library.
typedef void (*Constructor)(void);

__attribute__((section(".CRT$XCA"))) static const Constructor firstConstructor[1];
__attribute__((section(".CRT$XCZ"))) static const Constructor lastConstructor[1];

unsigned _tls_index;
__attribute__((section(".tls"))) char _tls_start;
__attribute__((section(".tls$ZZZ"))) char _tls_end;
const void* const _tls_used[6] = {&_tls_start, &_tls_end, &_tls_index};

#ifndef LIBRARY
void* stderr;
void* fdopen(int, const char*);
int main(void);

int start(void) {
  stderr = fdopen(2, "w");
  for (const Constructor* volatile next = firstConstructor; next != lastConstructor; ++next) {
    if (*(const volatile Constructor*)next) (**next)();
  }
  return main();
}
#endif
