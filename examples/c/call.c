/* Applies an exported function to arrays in this program's own memory. It needs only the runtime
 * package: no compiler of Weft's, and no C++.
 *
 *     cc -std=c99 call.c -lweft -o call
 *     ./call model.weft 37 <arguments.bin >results.bin
 *
 * The number is the extent of the free axes. The arguments' elements come one after another on
 * standard input, and the results' go to standard output. */
#define _POSIX_C_SOURCE 199309L
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <weft.h>

static void require(int holds, const char* message) {
  if (holds) return;
  fprintf(stderr, "call: %s\n", message);
  exit(1);
}

static void check(weft_status status) { require(status == WEFT_OK, weft_error_message()); }

static void* allocate(size_t bytes) {
  void* memory = calloc(bytes + 1, 1);
  require(memory != NULL, "out of memory");
  return memory;
}

static double milliseconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * 1e3 + now.tv_nsec * 1e-6;
}

int main(int argc, char** argv) {
  require(argc == 2 || argc == 3, "usage: call FUNCTION [SIZE] <ARGUMENTS >RESULTS");
  const double start = milliseconds();
  weft_function* function = NULL;
  check(weft_import_function(argv[1], &function));

  const size_t inputs = weft_argument_count(function), outputs = weft_result_count(function);
  weft_array* arguments = allocate(inputs * sizeof(weft_array));
  weft_array* results = allocate(outputs * sizeof(weft_array));
  for (size_t k = 0; k < inputs; ++k) {
    weft_array* x = &arguments[k];
    check(weft_describe_argument(function, k, x));
    for (int axis = 0; axis < x->rank; ++axis) {
      if (x->shape[axis] < 0) x->shape[axis] = argc == 3 ? atoll(argv[2]) : 1;
    }
  }
  check(weft_describe_results(function, arguments, inputs, results, outputs));
  for (size_t k = 0; k < inputs + outputs; ++k) {
    weft_array* x = k < inputs ? &arguments[k] : &results[k - inputs];
    x->data = allocate(x->bytes = weft_bytes_needed(x));
    require(k >= inputs || fread(x->data, 1, x->bytes, stdin) == x->bytes,
            "the input is too short");
  }

  check(weft_call(function, arguments, inputs, results, outputs));
  fprintf(stderr, "%s: the first result took %.2f ms\n", weft_signature(function),
          milliseconds() - start);

  for (size_t k = 0; k < outputs; ++k) {
    fwrite(results[k].data, 1, weft_bytes_needed(&results[k]), stdout);
    free(results[k].data);
  }
  for (size_t k = 0; k < inputs; ++k) free(arguments[k].data);
  free(arguments);
  free(results);
  weft_free_function(function);
  require(fflush(stdout) == 0, "cannot write the results");
  return 0;
}
