// libzip, opened on first use. Linking it would load a cryptography library into every program, at
// a cost of a millisecond or two for each start.
#pragma once

#include <zip.h>

namespace weft::io {

#define WEFT_LIBZIP_FUNCTIONS(X) \
  X(open)                        \
  X(close)                       \
  X(discard)                     \
  X(get_error)                   \
  X(error_code_zip)              \
  X(error_init_with_code)        \
  X(error_strerror)              \
  X(error_fini)                  \
  X(get_num_entries)             \
  X(stat_index)                  \
  X(fopen_index)                 \
  X(fread)                       \
  X(fclose)                      \
  X(file_get_error)              \
  X(source_buffer_fragment)      \
  X(source_free)                 \
  X(file_add)                    \
  X(set_file_compression)

/// Each member is libzip's function of that name with `zip_` in front.
struct Libzip {
#define WEFT_MEMBER(name) decltype(&zip_##name) name;
  WEFT_LIBZIP_FUNCTIONS(WEFT_MEMBER)
#undef WEFT_MEMBER
};

/// Throws an IOError if the library is not installed.
const Libzip& libzip();

}  // namespace weft::io
