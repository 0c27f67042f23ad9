// What must hold whichever way exceptions unwind.
#pragma once

extern "C" int printf(const char*, ...);
extern "C" void exit(int);

#define CHECK(condition) ((condition) ? (void)0 : (printf("%s:%d: failed\n", __FILE__, __LINE__), exit(1)))
#define SEPARATE __attribute__((noinline, weak))

enum Kind { kNothing, kInt, kLong, kShort };

SEPARATE void raise(int kind) {
  if (kind == kInt) throw 11;
  if (kind == kLong) throw 22L;
  if (kind == kShort) throw static_cast<short>(33);
}

template <class T>
SEPARATE T raiseOr(int kind, T value) {
  raise(kind);
  return value;
}

int trail;

struct Tracer {
  int digit;
  ~Tracer() { trail = trail * 10 + digit; }
};

SEPARATE int selects(int kind) {
  try {
    raise(kind);
  } catch (int value) {
    return value;
  } catch (long value) {
    return value + 100;
  } catch (...) {
    return -1;
  }
  return 0;
}

// Calls with and without landing pads take turns.
SEPARATE void cleansUp(int first, int second, int third, int fourth) {
  raise(first);
  {
    Tracer outer{1};
    raise(second);
    Tracer inner{2};
    raise(third);
  }
  raise(fourth);
  trail = 9;
}

SEPARATE int trailOf(int first, int second, int third, int fourth) {
  trail = 0;
  try {
    cleansUp(first, second, third, fourth);
  } catch (int) {
  }
  return trail;
}

SEPARATE int rethrows(int kind) {
  try {
    try {
      Tracer tracer{4};
      raise(kind);
    } catch (int) {
      throw;
    }
  } catch (int value) {
    return value + 1;
  } catch (long value) {
    return value + 2;
  }
  return 0;
}

// More values than there are preserved registers live into the landing pad, and they differ at each call.
SEPARATE int keepsValues(int failing, int a, int b, int c, int d, int e) {
  int f = a * b, g = b * c, h = c * d, i = d * e, j = e * a;
  for (int round = 0; round < 4; ++round) {
    try {
      a += raiseOr(2 * round == failing, 1);
      f ^= a, g += b, h -= c;
      e += raiseOr(2 * round + 1 == failing, 2);
      i += e, j += round;
    } catch (int value) {
      return value + a + 2 * b + 3 * c + 5 * d + 7 * e + 11 * f + 13 * g + 17 * h + 19 * i + 23 * j;
    }
  }
  return 0;
}

struct Triple {
  int first, second, third;
};

// A result shares its registers with the exception, or needs work after the call.
template <class T>
SEPARATE T resultOr(int kind, T value, T otherwise) {
  try {
    return raiseOr(kind, value);
  } catch (int) {
    return otherwise;
  }
}

SEPARATE int movesStackPointer(int count, int kind) {
  volatile int* numbers = static_cast<int*>(__builtin_alloca(4 * count));
  numbers[0] = 5;
  numbers[count - 1] = 6;
  try {
    raise(kind);
  } catch (int value) {
    return selects(kLong) + numbers[0] * numbers[count - 1] + value;
  }
  return 0;
}

inline void checkExceptions() {
  CHECK(selects(kNothing) == 0 && selects(kInt) == 11 && selects(kLong) == 122 && selects(kShort) == -1);
  CHECK(trailOf(0, 0, 0, 0) == 9 && trailOf(kInt, 0, 0, 0) == 0 && trailOf(0, kInt, 0, 0) == 1);
  CHECK(trailOf(0, 0, kInt, 0) == 21 && trailOf(0, 0, 0, kInt) == 21);
  trail = 0;
  CHECK(rethrows(kInt) == 12 && rethrows(kLong) == 24 && trail == 44);
  CHECK(keepsValues(0, 1, 2, 3, 4, 5) == 879 && keepsValues(5, 1, 2, 3, 4, 5) == 1217);
  CHECK(resultOr(kNothing, 1LL << 40, 2LL) == 1LL << 40 && resultOr(kInt, 1LL << 40, 2LL) == 2);
  CHECK(resultOr<signed char>(kNothing, -3, 4) == -3 && resultOr<signed char>(kInt, -3, 4) == 4);
  CHECK(resultOr<Triple>(kNothing, {1, 2, 3}, {4, 5, 6}).third == 3);
  CHECK(resultOr<Triple>(kInt, {1, 2, 3}, {4, 5, 6}).third == 6);
#ifdef __ARM_FP
  CHECK(resultOr(kNothing, 1.5, 2.5) == 1.5 && resultOr(kInt, 1.5, 2.5) == 2.5);
#endif
  CHECK(movesStackPointer(40, kInt) == 163);
}
