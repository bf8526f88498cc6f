// The functions of a library that is opened at run time.
#pragma once

#include <dlfcn.h>

#include <string>

#include <weft/error.hpp>

// The headers make some names into macros for versioned ones, such as cuMemAlloc_v2, and only those
// have the declared signatures. Passing through a second macro expands the name before quoting it.
#define WEFT_QUOTE(name) #name
/// Declares a member of a class that derives from Library.
#define WEFT_IMPORT(name) decltype(&::name) name = find<decltype(&::name)>(WEFT_QUOTE(name))

namespace weft::runtime::cuda {

/// Opens a library from the loader's path, else from under CUDA_HOME, CUDA_PATH or /usr/local/cuda.
/// Null if it is nowhere.
void* open_from_toolkit(const char* file);

class Library {
 public:
  /// `handle` is from `dlopen`, and is never closed. `cure` is for a library that lacks a function.
  Library(void* handle, const char* cure) : handle_(handle), cure_(cure) {}

 protected:
  template <class Pointer>
  Pointer find(const char* name) const {
    void* const address = dlsym(handle_, name);
    if (address == nullptr) throw DeviceError(std::string(name) + " is missing: " + cure_);
    return reinterpret_cast<Pointer>(address);
  }

 private:
  void* handle_;
  const char* cure_;
};

}  // namespace weft::runtime::cuda
