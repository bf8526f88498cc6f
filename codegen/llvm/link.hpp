// A linker just large enough for one function and its constants.
#pragma once

#include <cstddef>
#include <span>
#include <string_view>
#include <vector>

namespace weft::codegen {

/// Lays out an ELF object as a flat image that runs at any multiple of 4096 bytes, with the
/// function `entry` at offset 0. Throws a CompileError if the object names an outside symbol, holds
/// writable data, or depends on where it is loaded.
std::vector<std::byte> link_image(std::span<const std::byte> object, std::string_view entry);

}  // namespace weft::codegen
