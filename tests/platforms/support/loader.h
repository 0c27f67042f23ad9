// What the two loaders share. They are Linux programs, and lend their C library to the code that they load.
#pragma once

#define _GNU_SOURCE
#include <dlfcn.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#define COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define REQUIRE(condition, ...) ((condition) ? (void)0 : (fprintf(stderr, "loader: " __VA_ARGS__), exit(99)))

// Defines a function that the loaded code can call.
#define ROUTINE(name, code) \
  __asm__(".pushsection .text\n.globl " name "\n.thumb_func\n" name ":\n" code "\n.popsection")

ROUTINE("__extendhfsf2", "b __gnu_h2f_ieee");
ROUTINE("__truncsfhf2", "b __gnu_f2h_ieee");
ROUTINE("__truncdfhf2", "b __gnu_d2h_ieee");

static uint8_t* readFile(const char* path) {
  FILE* file = fopen(path, "rb");
  REQUIRE(file && fseek(file, 0, SEEK_END) == 0, "cannot read %s\n", path);
  const size_t size = ftell(file);
  uint8_t* bytes = malloc(size);
  rewind(file);
  REQUIRE(fread(bytes, 1, size, file) == size, "cannot read %s\n", path);
  fclose(file);
  return bytes;
}

static uint8_t* allocate(uint32_t address, size_t size, int access) {
  void* memory = mmap((void*)address, size, access, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  REQUIRE(memory != MAP_FAILED && (!address || memory == (void*)address), "cannot map memory\n");
  return memory;
}

// Calls loaded code on a thread that has not run any yet.
static int enter(uint32_t function, int argument);

typedef struct {
  pthread_t thread;
  uint32_t work;
  int number;
} Worker;

static void* startWorker(void* worker) { return (void*)enter(((Worker*)worker)->work, ((Worker*)worker)->number); }

static pthread_barrier_t barrier;
void meetOtherThreads(void) { pthread_barrier_wait(&barrier); }

void runInThreads(uint32_t work, int count) {
  Worker workers[count];
  pthread_barrier_init(&barrier, NULL, count);
  for (int i = 0; i < count; ++i) {
    workers[i] = (Worker){.work = work, .number = i + 1};
    REQUIRE(pthread_create(&workers[i].thread, NULL, startWorker, &workers[i]) == 0, "cannot start a thread\n");
  }
  for (int i = 0; i < count; ++i) pthread_join(workers[i].thread, NULL);
}
