// Both ways through the check of a split stack. This __morestack never runs the body, which the stepper would lose.

__attribute__((naked)) void __morestack(void) { __asm__("bx lr"); }

__attribute__((weak, noinline)) void touch(char* bytes) { *bytes = 1; }

__attribute__((weak, noinline)) void checked(void) {
  char bytes[5000];
  touch(bytes);
}

char* __STACK_LIMIT;

__attribute__((no_split_stack)) int main(void) {
#if __ARM_ARCH_ISA_THUMB == 1
  char* volatile* limit = &__STACK_LIMIT;
#else
  char* volatile* limit = (char**)__builtin_thread_pointer() + 1;
#endif
  checked();
  *limit = (char*)-1;
  checked();
  *limit = 0;
  return 0;
}
