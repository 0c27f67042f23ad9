// Draws the Mandelbrot set. `./dev demo` compiles this for ARM and runs it.
#include <stdio.h>

enum { kColumns = 78, kRows = 24, kMostSteps = 200 };

// How many times z = z * z + c can be applied before z leaves the circle of radius 2.
static int stepsToEscape(double real, double imaginary) {
  double x = 0, y = 0;
  int steps = 0;
  for (; steps < kMostSteps && x * x + y * y <= 4; ++steps) {
    const double nextX = x * x - y * y + real;
    y = 2 * x * y + imaginary;
    x = nextX;
  }
  return steps;
}

int main(void) {
  static const char shades[] = " .,:;-=+*%";
  long long total = 0;
  for (int row = 0; row < kRows; ++row) {
    for (int column = 0; column < kColumns; ++column) {
      const int steps = stepsToEscape(-2.2 + 3.0 * column / kColumns, -1.2 + 2.4 * (row + 0.5) / kRows);
      putchar(steps == kMostSteps ? '#' : shades[steps / 2 % 10]);
      total += steps;
    }
    putchar('\n');
  }
  printf("%lld steps, %.1f a point\n", total, (double)total / (kRows * kColumns));
  return 0;
}
