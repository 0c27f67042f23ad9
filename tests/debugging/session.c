// A debugger's session. Each "GDB:" line is a command, and each "SEES:" line is in its output, in order.

struct point {
  int x, y;
  unsigned char tag : 3, rest : 5;
};
enum colour { kRed, kGreen = 7 };

struct point origin = {1, 2, 3, 4};
static const char* const names[] = {"red", "green"};
volatile int sink;

__attribute__((noinline)) int measure(const struct point* where, enum colour colour) {
  sink = where->x;  // in measure
  return where->y + names[colour == kGreen][0];
}

static inline __attribute__((always_inline)) int scaled(int factor, long long wide) {
  struct point corner = {factor, factor * 2, 5, 6};
  int length = measure(&corner, kGreen);
  sink = length;  // after measure
  return length * factor + (int)(wide >> 32) + (int)wide;
}

__attribute__((noinline)) int outer(int count, double ratio, float share, long long wide, int fifth, int sixth) {
  static int calls = 40;
  _Alignas(32) int aligned[2] = {count, sixth};
  int total = scaled(count + 1, wide);
  __asm__ volatile("" : : "r"(aligned) : "memory");
  return total + ++calls + count + (int)(ratio * share) + fifth + sixth;
}

int main(void) {
  sink = 3;
  return outer(sink, 1.5, 0.25f, (5LL << 32) + sink, 50, 60) == 0;
}

// GDB: break session.c:14
// GDB: continue
// SEES: sink = where->x;
// GDB: backtrace
// SEES: #0  measure (where=
// SEES: colour=kGreen) at session.c:14
// SEES: in scaled (factor=4, wide=21474836483) at session.c:20
// SEES: outer (count=3, ratio=1.5, share=0.25, wide=21474836483, fifth=50, sixth=60) at session.c:28
// SEES: in main () at session.c:35
// GDB: print *where
// SEES: {x = 4, y = 8, tag = 5 '\005', rest = 6 '\006'}
// GDB: print origin
// SEES: {x = 1, y = 2, tag = 3 '\003', rest = 4 '\004'}
// GDB: break session.c:21
// GDB: continue
// GDB: info locals
// SEES: corner = {x = 4, y = 8,
// SEES: length = 111
// GDB: up
// GDB: print calls
// SEES: = 40
// GDB: print aligned
// SEES: = {3, 60}
