// Libraries that are opened at run time, so that a program pays only for those that it uses.
#pragma once

#include <dlfcn.h>

#include <string>

// CUDA's headers make some names into macros for versioned ones, such as cuMemAlloc_v2, and only
// those have the declared signatures. A second macro expands the name before quoting it.
#define WEFT_QUOTE(name) #name
/// Declares a member of a class that derives from Library.
#define WEFT_IMPORT(name) decltype(&::name) name = find(WEFT_QUOTE(name))

namespace weft::runtime {

/// Null if it is not installed, and then `dlerror` says why. It is never closed.
void* open_library(const char* file);

/// The same, but also from under CUDA_HOME, CUDA_PATH or /usr/local/cuda.
void* open_from_toolkit(const char* file);

/// An address that converts to any pointer.
struct Symbol {
  Symbol(void* library, const std::string& name)
      : address(library != nullptr ? dlsym(library, name.c_str()) : nullptr) {}

  template <class T>
  operator T*() const {
    return reinterpret_cast<T*>(address);
  }

  void* address;
};

/// The base of a table of functions, whose members each `find` theirs.
struct Library {
  explicit Library(void* opened) : handle(opened) {}

  Symbol find(const std::string& name) {
    const Symbol symbol(handle, name);
    if (symbol.address == nullptr && missing.empty()) missing = name;
    return symbol;
  }

  void* handle;
  std::string missing;  ///< the first function that was not found, if any
};

}  // namespace weft::runtime
