// The bundles that this process has loaded, and the CPU target that follows from them.
#pragma once

#include <cstddef>
#include <span>
#include <string>

#include "codegen/cpu/target.hpp"
#include "runtime/digest.hpp"

namespace weft::engine {

/// "x86-64-v3"
std::string name_of(codegen::Target target);

/// This machine's level, or the lower one that WEFT_TARGET names.
codegen::Target native_target();

/// The target for new plans: the highest, up to the native one, that every loaded bundle holds. The
/// process keeps to one, since math functions round differently on each. Loads WEFT_BUNDLE first.
codegen::Target cpu_target();

bool has_bundles();

/// The image under `key`, which lives as long as the process. Empty if no bundle holds it.
std::span<const std::byte> find_in_bundles(const runtime::Digest& key);

}  // namespace weft::engine
