#include "tests/simulator/module.hpp"

#include <dlfcn.h>
#include <link.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <fstream>
#include <sstream>
#include <utility>
#include <vector>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "runtime/cache/digest.hpp"
#include "tests/simulator/fault.hpp"
#include "tests/simulator/traffic.hpp"

namespace weft_simulator {
namespace {

namespace fs = std::filesystem;

constexpr std::clock_t worth_optimising = CLOCKS_PER_SEC / 8;

/// The two sanitizers trap on a misaligned access, and on an index outside an array. Unset
/// variables hold a pattern.
std::vector<const char*> compiler_command(bool optimised) {
  return {"g++",
          "-std=c++17",
          optimised ? "-O2" : "-O0",
          "-pipe",
          "-w",
          "-ffp-contract=off",
          "-fno-builtin",
          "-fno-strict-aliasing",
          "-fsanitize=alignment,bounds",
          "-fsanitize-undefined-trap-on-error",
          "-ftrivial-auto-var-init=pattern",
          "-fno-exceptions",
          "-fno-asynchronous-unwind-tables",
          "-fno-stack-protector",
          "-fvisibility=hidden",
          "-fno-gnu-unique",
          "-fPIC",
          "-shared",
          "-nostdinc",
          "-nostdlib",
          "-fno-use-linker-plugin",
          "-fuse-ld=gold"};
}

/// The prelude lies beside this library.
const std::string& prelude() {
  static const std::string& text = *new std::string([] {
    Dl_info library{};
    dladdr(reinterpret_cast<void*>(&prelude), &library);
    std::ostringstream both;
    for (const char* name : {"host.hpp", "prelude.inc"}) {
      const fs::path path = fs::path(library.dli_fname).replace_filename(name);
      if (!(both << std::ifstream(path).rdbuf()))
        throw Fault{CUDA_ERROR_FILE_NOT_FOUND, "cannot read " + path.string()};
    }
    return both.str();
  }());
  return text;
}

/// A line for each `__global__ void [__launch_bounds__(THREADS)] NAME(`.
std::string entries_of(const std::string& source) {
  const std::string start = "__global__ void ", bounds = "__launch_bounds__(";
  std::string lines;
  for (std::size_t at = 0; (at = source.find(start, at)) != std::string::npos;) {
    at += start.size();
    int most_threads = 1024;
    if (source.compare(at, bounds.size(), bounds) == 0) {
      most_threads = std::atoi(&source[at + bounds.size()]);
      at = source.find(')', at) + 1;
    }
    lines += fmt::format("WEFT_ENTRY({}, {})\n", source.substr(at, source.find('(', at) - at),
                         most_threads);
  }
  return std::erase(lines, ' '), lines;
}

bool succeeds(std::vector<const char*> command) {
  command.push_back(nullptr);
  pid_t child = 0;
  if (posix_spawnp(&child, command[0], nullptr, nullptr, const_cast<char**>(command.data()),
                   environ) != 0) {
    throw Fault{CUDA_ERROR_JIT_COMPILER_NOT_FOUND, "the simulator needs g++ 12 or newer"};
  }
  int status = -1;
  while (waitpid(child, &status, 0) < 0 && errno == EINTR) {
  }
  return status == 0;
}

fs::path compiled(const std::string& source, const fs::path& cache, bool optimised) {
  std::vector<const char*> command = compiler_command(optimised);
  if (Traffic::is_counted()) {
    // Optimising further would split vectors, and join the accesses that a GPU makes one by one.
    command.insert(command.end(), {"-Og", "-fno-sanitize=all", "-fsanitize=thread",
                                   "--param=tsan-instrument-func-entry-exit=0"});
  }
  const std::string text =
      fmt::format("// {}\n{}#line 1 \"kernel.cu\"\n{}\n{}", fmt::join(command, " "), prelude(),
                  source, entries_of(source));
  const std::string name = weft::runtime::Digest::of(text).hex();
  fs::path library = cache / (name + ".so");
  if (fs::exists(library)) return library;

  // Other processes may share the folder.
  fs::create_directories(cache);
  const fs::path input = cache / fmt::format("{}.{}.cpp", name, getpid());
  const fs::path output = fs::path(input).replace_extension(".draft");
  std::ofstream(input) << text;
  command.insert(command.end(), {input.c_str(), "-o", output.c_str(), "-lgcc"});
  if (!succeeds(command)) throw Fault{CUDA_ERROR_INVALID_IMAGE, "cannot compile " + input.string()};
  fs::rename(output, library);
  fs::remove(input);
  return library;
}

/// The part of the last segment that is not in the file.
std::span<std::byte> bss_of(void* library) {
  link_map* map = nullptr;
  dlinfo(library, RTLD_DI_LINKMAP, &map);
  auto* const base = reinterpret_cast<std::byte*>(map->l_addr);
  const auto& header = *reinterpret_cast<const Elf64_Ehdr*>(base);
  std::span<std::byte> bss;
  for (const Elf64_Phdr& segment :
       std::span(reinterpret_cast<const Elf64_Phdr*>(base + header.e_phoff), header.e_phnum)) {
    if (segment.p_type == PT_LOAD)
      bss = {base + segment.p_vaddr + segment.p_filesz, segment.p_memsz - segment.p_filesz};
  }
  return bss;
}

}  // namespace

Module::Module(std::string source, fs::path cache, Host& host)
    : source_(std::move(source)),
      cache_(std::move(cache)),
      host_(host),
      library_(nullptr, dlclose) {
  load(false);
}

void Module::load(bool optimised) {
  library_.reset(dlopen(compiled(source_, cache_, optimised).c_str(), RTLD_NOW | RTLD_LOCAL));
  if (!library_) throw Fault{CUDA_ERROR_INVALID_IMAGE, dlerror()};
  *static_cast<Host**>(dlsym(library_.get(), "weft_host")) = &host_;
  optimised_ = optimised;
}

Code Module::code_of(const std::string& name) {
  if (!optimised_ && time_ > worth_optimising && !Traffic::is_counted()) load(true);
  const void* const entry = dlsym(library_.get(), ("weft_entry_" + name).c_str());
  if (entry == nullptr) throw Fault{CUDA_ERROR_NOT_FOUND, "no kernel is named " + name};
  return {*static_cast<const Entry*>(entry), bss_of(library_.get())};
}

const Kernel& Module::kernel(const std::string& name) {
  return kernels_.try_emplace(name, Kernel{name, code_of(name).entry, this}).first->second;
}

}  // namespace weft_simulator
