// Applying a function to each rank's rows.
#include <algorithm>

#include <weft/creation.hpp>

#include "sharded/collectives.hpp"

namespace weft::sharded {
namespace {

using detail::Argument;
using detail::Broadcasts;

/// The argument whose partition the result takes. One with a halo cannot be moved, so it leads.
const Argument& leader_of(const char* name, const std::vector<Argument>& arguments) {
  auto found = std::ranges::find_if(arguments, &Argument::has_halo);
  if (found == arguments.end()) found = std::ranges::find_if(arguments, &Argument::partition);
  if (found == arguments.end()) fail<ValueError>(name, "no argument is sharded");
  return *found;
}

Shape whole_shape(const Argument& x) {
  return x.partition != nullptr ? with_rows(x.array, x.partition->offsets.back()) : x.array.shape();
}

void describe(Terms& terms, const Group& group, const Argument& x, const Argument& leader) {
  if (x.partition == nullptr) return terms.add_whole(x.array);
  if (!x.has_halo) return describe(terms, group, Sharded{x.array, *x.partition});
  terms.add_rows(x.array);
  describe(terms, group, *x.partition);
  if (*x.partition != *leader.partition)
    fail<ShapeError>("map", "two halos are of arrays that are split differently; use redistribute");
}

/// Gives the result's number of axes, if the arguments broadcast.
int check_shapes(const char* name, Broadcasts broadcasts, const std::vector<Argument>& arguments,
                 const Argument& leader) {
  std::vector<Shape> shapes;
  for (const Argument& x : arguments) shapes.push_back(whole_shape(x));
  const Shape result =
      broadcasts == Broadcasts::yes ? broadcast_shapes(shapes) : whole_shape(leader);
  for (const Argument& x : arguments) {
    if (x.partition == nullptr) continue;
    const Shape own = whole_shape(x);
    if (own[0] != result[0] || (broadcasts == Broadcasts::yes && own.size() != result.size())) {
      fail<ShapeError>(name, "a sharded array of shape {} does not have the rows of shape {}", own,
                       result);
    }
  }
  return static_cast<int>(result.size());
}

}  // namespace

Sharded detail::map_rows(const char* name, Broadcasts broadcasts, std::vector<Argument> arguments,
                         const std::function<Array(const Arrays&)>& f) {
  const Argument& leader = leader_of(name, arguments);
  const Partition& partition = *leader.partition;
  const Group& group = Group::of(partition);
  int ndim = 0;
  group.agree(name, [&](Terms& terms) {
    for (const Argument& x : arguments) describe(terms, group, x, leader);
    ndim = check_shapes(name, broadcasts, arguments, leader);
  });

  for (Argument& x : arguments) {
    if (x.partition != nullptr) {
      if (*x.partition != partition)
        x.array = redistribute({x.array, *x.partition}, partition).local;
    } else if (broadcasts == Broadcasts::yes && x.array.ndim() == ndim && x.array.shape(0) != 1) {
      x.array = shard(partition, x.array).local;
      x.partition = &partition;
    } else {
      x.array = as_own(name, group, x.array);
    }
  }

  Sharded result{{}, partition};
  const std::int64_t rows = rows_of(partition, group.rank).count();
  group.agree(name, [&](Terms& terms) {
    // A rank with no rows tries one, to learn the result's dtype and shape. It is never computed.
    const std::int64_t tried = std::max<std::int64_t>(rows, 1);
    Arrays given;
    for (Argument& x : arguments) {
      if (rows == 0 && x.partition != nullptr)
        x.array =
            zeros(with_rows(x.array, x.array.shape(0) + 1), x.array.dtype()).to(x.array.device());
      given.push_back(std::move(x.array));
    }
    const Array y = f(given);
    if (y.ndim() == 0 || y.shape(0) != tried)
      fail<ShapeError>(name, "the function gives shape {} for {} rows", y.shape(), tried);
    result.local = rows > 0 ? y : y[slice(0, 0)];
    terms.add_rows(result.local);
  });
  return result;
}

}  // namespace weft::sharded
