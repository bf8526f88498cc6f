// CUDA C, compiled by the host's compiler and loaded into this process.
#pragma once

#include <cstddef>
#include <filesystem>
#include <map>
#include <span>
#include <string>

#include "tests/simulator/host.hpp"

namespace weft_simulator {

/// The stand-in NVRTC's "cubin" is this, and then the source.
inline constexpr char image_mark[] = "weft simulator image\n";

struct Kernel {
  std::string name;
  Entry entry;
  std::span<std::byte> shared;  ///< all the __shared__ variables of its module
};

class Module {
 public:
  /// Keeps what it compiles in the folder `cache`.
  Module(const std::string& source, const std::filesystem::path& cache, Host& host);
  ~Module();
  Module(const Module&) = delete;
  Module& operator=(const Module&) = delete;

  const Kernel& kernel(const std::string& name);

 private:
  void* library_;
  std::map<std::string, Kernel> kernels_;
};

}  // namespace weft_simulator
