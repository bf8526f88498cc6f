// The three ways in which elements pass between ranks. Each is linear, and differentiates.
//
// An array is either a rank's own or the same on all ranks, and so is its cotangent. So where a
// common array goes into a rank's own work, the shares of its cotangent have to be added up.
#pragma once

#include <functional>

#include "sharded/transport.hpp"

namespace weft::sharded {

/// Sends all of `rows`, and gives those that arrive. The ranks have agreed on what the route is
/// for.
Array exchange(const char* operation, const Group& group, const Route& route, const Array& rows);

/// The ranks' own rows, as one common array.
Array gather_rows(const char* operation, const Group& group, const Sharded& x);

/// A common array, for this rank's own work.
Array as_own(const char* operation, const Group& group, const Array& common);

/// Reduces along axis 0.
using Join = std::function<Array(const Array&)>;

/// Joins the ranks' `parts`, which are one row or none, in their order, into a common array.
Array all_reduce(const char* operation, const Group& group, const Sharded& parts, const Join& join);

}  // namespace weft::sharded
