// A library of the CUDA toolkit, whose functions give a status that is 0 for success.
#pragma once

#include <string>

#include "runtime/system/library.hpp"

namespace weft::runtime {

class ToolkitLibrary {
 public:
  /// Opens the file of CUDA 13 if the GPU's driver can run that, and otherwise that of CUDA 12.
  ToolkitLibrary(int device, const char* file_13, const char* file_12, int out_of_memory,
                 const char* advice = "");

  bool is_open() const { return handle_ != nullptr; }
  /// Throws a MissingLibrary unless it is open.
  void require(const char* operation) const;

  /// The arguments have the function's own types, but any pointer serves for another. Throws.
  template <class... Arguments>
  void call(int device, const std::string& name, Arguments... arguments) const {
    check(device, name, reinterpret_cast<int (*)(Arguments...)>(find(name))(arguments...));
  }

 private:
  void* find(const std::string& name) const;
  void check(int device, const std::string& name, int status) const;

  void* handle_;
  std::string files_;
  int out_of_memory_;   ///< the status for that
  const char* advice_;  ///< the end of any other failure's message
};

}  // namespace weft::runtime
