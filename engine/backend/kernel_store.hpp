// Finds the code for kernels: in memory, else in a bundle, else on disk, else from a compiler.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include <weft/error.hpp>

#include "ir/plan/plan.hpp"
#include "runtime/cache/bundle.hpp"

namespace weft::engine {

/// A kernel was found nowhere, and no compiler is at hand.
struct CompilerMissing : CompileError {
  using CompileError::CompileError;
};

struct KernelSource {
  std::string text;  ///< what the compiler's output depends on. Empty for a step that has no kernel
  std::string_view kind{};
  const ir::Step* step = nullptr;  ///< null for a routine's
};

/// How code is made and loaded for one target.
class Toolchain {
 public:
  /// Called before any compiling, on the thread that asked. Throws a CompileError with the reason.
  virtual void open() const = 0;
  /// Throws a CompileError with the reason.
  virtual std::vector<std::byte> compile(const KernelSource& source,
                                         const runtime::Digest& key) const = 0;
  virtual std::shared_ptr<const void> load(std::span<const std::byte> image,
                                           const KernelSource& source,
                                           const runtime::Digest& key) const = 0;

  std::string target;     ///< its name
  std::string extension;  ///< of a source in a dump
  /// A key is the digest of a prefix and a source. A bundle may have one under any of its prefixes.
  std::string prefix;
  std::vector<std::string> bundle_prefixes;
  int device = 0;      ///< tells apart the places in which one image may be loaded
  bool lists = false;  ///< compiling adds to a dump, so a dump needs it even after a hit

 protected:
  ~Toolchain() = default;
};

struct LoadedKernels {
  std::vector<std::shared_ptr<const void>> codes;  ///< what `load` gave, for each source
  runtime::Digest identity;                        ///< of them all together
};

/// Sources may repeat. Throws a CompileError that describes a kernel.
LoadedKernels load_kernels(const Toolchain& toolchain, std::span<const KernelSource> sources);

/// Whether `load_kernels` would need no compiler for this one.
bool is_at_hand(const Toolchain& toolchain, const KernelSource& source);

/// The images for a bundle. This machine need not be able to run them.
runtime::Bundle::Images kernel_images(const Toolchain& toolchain,
                                      std::span<const KernelSource> sources);

/// Whether WEFT_DUMP names a folder.
bool is_dumping();

/// Writes a listing there, if so.
void dump(const runtime::Digest& key, std::string_view extension, std::string_view text);

}  // namespace weft::engine
