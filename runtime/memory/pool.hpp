// The host's memory, in blocks that are kept for reuse once they are given back.
#pragma once

#include <cstddef>

namespace weft::runtime {

inline constexpr std::size_t largest_block = std::size_t{1}
                                             << 56;  // no processor has more addresses

/// Aligned to 64 bytes. Null on failure.
std::byte* take_block(std::size_t bytes);

/// `bytes` is what the block was taken with.
void give_back_block(std::byte* block, std::size_t bytes);

/// Gives the idle blocks back to the system.
void release_blocks();

}  // namespace weft::runtime
