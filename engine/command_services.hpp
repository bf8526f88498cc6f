// What the `weft` command asks of the library, beyond the public API.
#pragma once

#include <cstddef>
#include <filesystem>
#include <string>
#include <utility>
#include <vector>

#include <weft/export.hpp>

namespace weft::detail {

/// The rows of `weft info` that concern the devices and their compilers, each a name and a text.
WEFT_API std::vector<std::pair<std::string, std::string>> describe_devices();

/// The same for `weft inspect`. It loads no kernel.
WEFT_API std::vector<std::pair<std::string, std::string>> describe_function(
    const std::filesystem::path& path);

/// Throws what `bundle_recording` would for these targets, or for want of a compiler.
WEFT_API void require_targets(const std::vector<std::string>& targets);

/// Makes a bundle from what processes wrote under WEFT_RECORD. Gives its number of kernels.
WEFT_API std::size_t bundle_recording(const std::filesystem::path& recording,
                                      const std::filesystem::path& bundle,
                                      const std::vector<std::string>& targets);

}  // namespace weft::detail
