// Sorts 32-bit and 64-bit values with Highway's vectorised quicksort.
//
// The library is opened at run time, and only for a large job, since that takes several
// milliseconds. It sees nothing but signed integers, which are coded to rise as the values do.
#pragma once

#include <cstddef>

#include <weft/dtype.hpp>

#include "runtime/routines/radix_sort.hpp"

namespace weft::runtime {

/// Opens the library if need be. False if it is absent, or the dtype is too narrow for it.
bool can_vector_sort(DType dtype);

/// Gives the same bits as a stable sort. `out` and `spare` are aligned to the dtype, and hold
/// `length` elements each, which is at least a vector's worth for each of the team.
void vector_sort(DType dtype, const std::byte* in, std::byte* out, std::byte* spare,
                 std::size_t length, radix::Team team);

}  // namespace weft::runtime
