// Frames and variables of many shapes, for a debugger to go through one instruction at a time.
// Every variable gets a value where it is declared.
#include <stdarg.h>

#define SEPARATE __attribute__((noinline))

volatile int sink;
int table[16] = {3, 141, 59, 26, 535, 89, 79, 323, 846, 264, 338, 327, 950, 288, 419, 716};

SEPARATE int mix(int a, int b) {
  sink = a;
  return a * 31 + b;
}

static inline int clamp(int value, int most) {
  int excess = value - most;
  if (excess > 0) value = most - excess % 7;
  return value;
}

SEPARATE int loops(int rounds) {
  int sum = 1000;
  for (int i = 0; i < rounds; ++i) {
    int entry = table[i];
    for (int j = 2001; j < 2001 + i; ++j) sum += clamp(entry + j, 2100);
    if (entry & 1) sum = mix(sum, entry);
  }
  return sum;
}

SEPARATE int spills(int seed) {
  int a = mix(seed, 1), b = mix(a, 2), c = mix(b, 3), d = mix(c, 4), e = mix(d, 5), f = mix(e, 6);
  int g = mix(f, 7), h = mix(g, 8), i = mix(h, 9), j = mix(i, 10), k = mix(j, 11), l = mix(k, 12);
  return mix(mix(mix(a, b), mix(c, d)), mix(mix(e, f), mix(g, h))) + mix(mix(i, j), mix(k, l)) + mix(a ^ l, seed);
}

SEPARATE int tails(int which, int value) {
  int chosen = 70;
  switch (which) {
    case 0: chosen = mix(value, 71); break;
    case 1: chosen = mix(value, 72); break;
    case 2: chosen = 73; break;
    case 3: return mix(value, 74);
    case 4: value += 75; break;
    default: return 0;
  }
  return mix(chosen, value) + 1;
}

SEPARATE long long wide(long long start, signed char step, _Bool doubles) {
  long long total = start;
  unsigned short low = (unsigned short)start;
  while (step < 0) {
    total += mix(step++, low) * 0x100000001LL;
    if (doubles) total *= 2;
  }
  return total;
}

SEPARATE double floats(double base, float rate) {
  float grown = rate * (float)mix(1, 2);
  double result = base + mix(3, 4);
  return result * grown + mix(5, 6) + rate;
}

struct pair {
  int first, second;
};

SEPARATE int pieces(struct pair given) {
  struct pair swapped = {given.second, given.first};
  swapped.first = mix(swapped.first, 5);
  return mix(swapped.first, swapped.second) + given.second;
}

SEPARATE int large(int index) {
  volatile char buffer[70000];
  buffer[index] = 1;
  return mix(buffer[index], index) + 1;
}

SEPARATE int dynamic(int count) {
  volatile int items[count];
  items[0] = count;
  return mix(items[0], count) + 1;
}

SEPARATE int variadic(int count, ...) {
  va_list list;
  va_start(list, count);
  int sum = 0;
  while (count-- > 0) sum += mix(va_arg(list, int), 0);
  va_end(list);
  return sum;
}

int main(void) {
  sink = 4;
  const int four = sink;
  sink = loops(four) + spills(four);
  for (int which = 0; which < four + 2; ++which) sink = tails(which, 500 + which);
  sink = (int)wide(0x700000000LL + four, (signed char)(1 - four), four > 0) + (int)floats(four + 0.5, four + 0.25f);
  sink = pieces((struct pair){four + 10, four + 20}) + large(four) + dynamic(four) + variadic(four, 1, 2, 3, 4);
  return 0;
}
