// CUDA C, compiled by the host's compiler and loaded into this process.
#pragma once

#include <cstddef>
#include <ctime>
#include <filesystem>
#include <map>
#include <memory>
#include <span>
#include <string>

#include "tests/simulator/host.hpp"

namespace weft_simulator {

/// The stand-in NVRTC's "cubin" is this, and then the source.
inline constexpr char image_mark[] = "weft simulator image\n";

class Module;

struct Kernel {
  std::string name;
  Entry entry;  ///< for its limits; `Module::code_of` gives the one to run
  Module* module;
};

struct Code {
  Entry entry;
  std::span<std::byte> shared;  ///< all the __shared__ variables of its module
};

/// Most kernels run for less time than they take to compile, so a module is optimised only once it
/// has proved to be worth it.
class Module {
 public:
  /// Keeps what it compiles in the folder `cache`.
  Module(std::string source, std::filesystem::path cache, Host& host);
  Module(const Module&) = delete;
  Module& operator=(const Module&) = delete;

  const Kernel& kernel(const std::string& name);
  /// It is good until the next call.
  Code code_of(const std::string& name);
  void has_run_for(std::clock_t time) { time_ += time; }
  const std::string& source() const { return source_; }

 private:
  void load(bool optimised);

  std::string source_;
  std::filesystem::path cache_;
  Host& host_;
  std::unique_ptr<void, int (*)(void*)> library_;
  bool optimised_ = false;
  std::clock_t time_ = 0;
  std::map<std::string, Kernel> kernels_;
};

}  // namespace weft_simulator
