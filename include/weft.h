/* Weft's C API: loads functions that were exported from C++ or Python, and calls them on the
 * caller's memory. It needs C99, and no compiler at run time. Any thread may call, also on one
 * function. */
#ifndef WEFT_H
#define WEFT_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

/* Each but the first stands for the C++ exception of its name. */
typedef enum weft_status {
  WEFT_OK = 0,
  WEFT_SHAPE_ERROR,
  WEFT_DTYPE_ERROR,
  WEFT_INDEX_ERROR,
  WEFT_VALUE_ERROR,
  WEFT_LINALG_ERROR,
  WEFT_MISSING_LIBRARY,
  WEFT_COMPILE_ERROR,
  WEFT_DEVICE_ERROR,
  WEFT_OUT_OF_MEMORY,
  WEFT_IO_ERROR,
  WEFT_INTERNAL_ERROR
} weft_status;

/* The message of this thread's latest failure. It is good until the next one. */
const char* weft_error_message(void);

/* A bool is a byte that is 0 or 1, and a complex number is its real and then its imaginary part. */
typedef enum weft_dtype {
  WEFT_BOOL = 0,
  WEFT_INT8,
  WEFT_INT16,
  WEFT_INT32,
  WEFT_INT64,
  WEFT_UINT8,
  WEFT_UINT16,
  WEFT_UINT32,
  WEFT_UINT64,
  WEFT_FLOAT16,
  WEFT_BFLOAT16,
  WEFT_FLOAT32,
  WEFT_FLOAT64,
  WEFT_COMPLEX64,
  WEFT_COMPLEX128
} weft_dtype;

/* Where memory is. GPU number k is `WEFT_CUDA_DEVICE + k`. */
enum { WEFT_CPU = 0, WEFT_CUDA_DEVICE = 1 };

enum { WEFT_MAX_RANK = 32 };

/* Elements in row-major order, in memory that stays the caller's. */
typedef struct weft_array {
  void* data;   /* aligned as an element is */
  size_t bytes; /* that there is room for at `data` */
  int device;
  int dtype; /* a weft_dtype */
  int rank;
  int64_t shape[WEFT_MAX_RANK];
} weft_array;

/* What the elements of this dtype and shape take; 0 if there can be no such array. */
size_t weft_bytes_needed(const weft_array* array);

typedef struct weft_function weft_function;

/* Opens a file of `export_function`'s. It holds code, so open only one that you trust. */
weft_status weft_import_function(const char* path, weft_function** function);
/* The same for a file's bytes, which are copied. */
weft_status weft_import_function_bytes(const void* bytes, size_t count, weft_function** function);
/* Takes NULL too. */
void weft_free_function(weft_function* function);

/* Such as "(float32[batch, 4]) -> (float32[batch])". These three give "" or 0 for NULL. */
const char* weft_signature(const weft_function* function);
size_t weft_argument_count(const weft_function* function);
size_t weft_result_count(const weft_function* function);

/* Sets the dtype, rank and shape that an argument must have, with -1 for a free extent. */
weft_status weft_describe_argument(const weft_function* function, size_t index, weft_array* type);

/* Sets each result's dtype, rank, shape and bytes, for arguments of these dtypes and shapes. A
 * length that depends on data is given as the most that it could be. */
weft_status weft_describe_results(const weft_function* function, const weft_array* arguments,
                                  size_t argument_count, weft_array* results, size_t result_count);

/* Reads the arguments, and writes each result to its `data`, which may be an argument's. It sets
 * the results' dtypes, ranks and shapes. Short of a GPU's failure, a call that fails writes
 * nothing. */
weft_status weft_call(const weft_function* function, const weft_array* arguments,
                      size_t argument_count, weft_array* results, size_t result_count);

/* Sets how many threads run a kernel. */
weft_status weft_set_threads(int count);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif
