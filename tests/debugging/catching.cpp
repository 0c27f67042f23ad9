// A function with a landing pad still shows the variables that are in registers.
// GDB: break inspect
// GDB: continue
// GDB: up
// GDB: print kept
// SEES: = 42

__attribute__((weak, noinline)) void inspect() {}

__attribute__((weak, noinline)) int guarded(int given) {
  const int kept = given * 2;
  try {
    inspect();
  } catch (...) {
    return -kept;
  }
  return kept;
}

int main() { return guarded(21) == 42 ? 0 : 1; }
