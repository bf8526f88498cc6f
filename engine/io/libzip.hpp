// libzip, opened on first use. Linking it would load a cryptography library into every program, at
// a cost of a millisecond or two for each start.
#pragma once

#include <zip.h>

#include <weft/error.hpp>

#include "runtime/system/library.hpp"

namespace weft::io {

struct Libzip : runtime::Library {
  using Library::Library;

  WEFT_IMPORT(zip_open);
  WEFT_IMPORT(zip_close);
  WEFT_IMPORT(zip_discard);
  WEFT_IMPORT(zip_get_error);
  WEFT_IMPORT(zip_error_code_zip);
  WEFT_IMPORT(zip_error_init_with_code);
  WEFT_IMPORT(zip_error_strerror);
  WEFT_IMPORT(zip_error_fini);
  WEFT_IMPORT(zip_get_num_entries);
  WEFT_IMPORT(zip_stat_index);
  WEFT_IMPORT(zip_fopen_index);
  WEFT_IMPORT(zip_fread);
  WEFT_IMPORT(zip_fclose);
  WEFT_IMPORT(zip_file_get_error);
  WEFT_IMPORT(zip_source_buffer_fragment);
  WEFT_IMPORT(zip_source_free);
  WEFT_IMPORT(zip_file_add);
  WEFT_IMPORT(zip_set_file_compression);
};

/// Throws an IOError if the library is not installed.
inline const Libzip& libzip() {
  static const Libzip& functions = *[] {
    const Libzip opened(runtime::open_library(WEFT_ZIP_SONAME));
    if (opened.missing.empty()) return new Libzip(opened);
    throw IOError(".npz files need libzip: " +
                  (opened.handle != nullptr ? opened.missing + " is missing" : dlerror()));
  }();
  return functions;
}

}  // namespace weft::io
