// What the self-checking programs share.
#pragma once

#include <stdio.h>
#include <stdlib.h>

#define CHECK(condition)                                                      \
  do {                                                                        \
    if (!(condition)) {                                                       \
      fprintf(stderr, "%s:%d: failed: %s\n", __FILE__, __LINE__, #condition); \
      exit(1);                                                                \
    }                                                                         \
  } while (0)

// The same value, which the front end can then not fold.
#define OPAQUE(value)                            \
  ({                                             \
    __typeof__(value) volatile hidden = (value); \
    hidden;                                      \
  })

// A function that the front end neither inlines nor specialises.
#define SEPARATE __attribute__((noinline, weak))

#define COUNT(array) (sizeof(array) / sizeof((array)[0]))
