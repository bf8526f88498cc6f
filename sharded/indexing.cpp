// Masks, and reading and adding by positions in the whole array.
#include <climits>

#include <weft/creation.hpp>
#include <weft/engine.hpp>
#include <weft/reductions.hpp>
#include <weft/statistics.hpp>

#include "sharded/collectives.hpp"

namespace weft::sharded {
namespace {

/// In the narrower dtype that holds every position below `limit`.
Array as_positions(const Array& x, std::int64_t limit) {
  return x.astype(limit <= INT_MAX ? int32 : int64).eval();
}

}  // namespace

Sharded select(const Sharded& x, const Sharded& mask) {
  const Group& group = Group::of(x.partition);
  group.agree("select", [&](Terms& terms) {
    describe(terms, group, x);
    describe(terms, group, mask);
    if (mask.dtype() != bool_) fail<DTypeError>("select", "the mask is {}, not bool", mask.dtype());
    if (mask.shape()[0] != x.shape()[0])
      fail<IndexError>("select", "a mask of shape {} does not fit shape {}", mask.shape(),
                       x.shape());
  });
  const Array own = redistribute(mask, x.partition).local;
  return joined("select", group, group.make("select", [&] { return x.local[own]; }));
}

struct ExchangePlan::Routes {
  /// The rows of `x` that this rank serves, once all have agreed on the plan and on `x`.
  Array rows_of(const char* operation, const Sharded& x) const {
    const Group& group = Group::of(rows);
    group.agree(operation, [&](Terms& terms) {
      terms.add_setting(number);
      describe(terms, group, x);
      if (x.shape()[0] != rows.offsets.back())
        fail<ShapeError>(operation, "the plan is for {} rows, not for shape {}",
                         rows.offsets.back(), x.shape());
    });
    return x.partition == rows ? x.local : redistribute(x, rows).local;
  }

  /// `values` are this rank's own, and broadcast to what it would take.
  Sharded add(const Array& target, const Array& values) const {
    const Group& group = Group::of(rows);
    // 16-bit floats accumulate in float32, as they do in one process.
    const DType dtype = weft::detail::is_half(target.dtype()) ? float32 : target.dtype();
    const Array sums = group.make("index_add", [&] {
      const Array given = dtype != target.dtype() ? values.astype(target.dtype()) : values;
      return zeros(with_rows(target, distinct), dtype).to(target.device()).at(places).add(given);
    });
    const Array arrived = exchange("index_add", group, requests, sums);
    return {group.make("index_add",
                       [&] {
                         return target.astype(dtype).at(served).add(arrived).astype(target.dtype());
                       }),
            rows};
  }

  std::int64_t number = 0;
  Partition rows, indices;
  std::int64_t distinct = 0;  ///< rows that this rank's indices name
  Array places;               ///< of each of its indices among those
  Route requests;             ///< of those rows, to the ranks that hold them
  Array served;               ///< the rows that the ranks ask this one for, among its own
};

ExchangePlan::ExchangePlan(const Sharded& indices, const Partition& rows) {
  const char* const name = "ExchangePlan";
  Group& group = Group::of(rows);
  const auto plan = std::make_shared<Routes>();
  std::vector<std::int64_t> asked, asking(group.size);
  Array wanted;
  group.agree(name, [&](Terms& terms) {
    describe(terms, group, indices);
    describe(terms, group, rows);
    if (!weft::detail::is_integer(indices.dtype()))
      fail<DTypeError>(name, "indices are integers, not {}; for a mask, use select",
                       indices.dtype());
    const std::int64_t count = rows.offsets.back();
    const auto [values, inverse] = unique_inverse(
        as_positions(arange(count).to(indices.local.device())[indices.local], count));
    wanted = values;
    plan->distinct = values.size();
    plan->places = as_positions(inverse.reshape(indices.local.shape()), values.size());
    asked = diff(searchsorted(values, array(rows.offsets).to(values.device())))
                .to_vector<std::int64_t>();
  });
  check(MPI_Alltoall(asked.data(), 1, MPI_INT64_T, asking.data(), 1, MPI_INT64_T,
                     group.communicator));
  plan->number = ++group.plans_made;
  plan->rows = rows;
  plan->indices = indices.partition;
  plan->requests = {messages_of(asked), messages_of(asking)};
  const Array arrived = exchange(name, group, plan->requests, wanted);
  plan->served = group.make(name, [&] { return (arrived - rows.offsets[group.rank]).eval(); });
  routes_ = plan;
}

Sharded ExchangePlan::take(const Sharded& x) const {
  const Routes& plan = *routes_;
  const Array own = plan.rows_of("take", x);
  const Group& group = Group::of(plan.rows);
  const Array leaving = group.make("take", [&] { return own[plan.served]; });
  const Array arrived = exchange("take", group, plan.requests.reversed(), leaving);
  return {group.make("take", [&] { return arrived[plan.places]; }), plan.indices};
}

Sharded ExchangePlan::index_add(const Sharded& x, const Sharded& values) const {
  const Routes& plan = *routes_;
  const Array target = plan.rows_of("index_add", x);
  const Group& group = Group::of(plan.rows);
  group.agree("index_add", [&](Terms& terms) {
    describe(terms, group, values);
    const int ndim = plan.places.ndim() + target.ndim() - 1;
    if (values.local.ndim() != ndim || values.shape()[0] != plan.indices.offsets.back()) {
      fail<ShapeError>("index_add", "the values have shape {}, not {} axes and {} rows",
                       values.shape(), ndim, plan.indices.offsets.back());
    }
  });
  return plan.add(target, values.partition == plan.indices
                              ? values.local
                              : redistribute(values, plan.indices).local);
}

Sharded ExchangePlan::index_add(const Sharded& x, const Operand& value) const {
  const Routes& plan = *routes_;
  const Array target = plan.rows_of("index_add", x), row = weft::detail::as_array(value);
  const Group& group = Group::of(plan.rows);
  group.agree("index_add", [&](Terms& terms) {
    terms.add_whole(row);
    if (row.ndim() >= target.ndim())
      fail<ShapeError>("index_add", "values of shape {} are more than a row; shard them",
                       row.shape());
  });
  return plan.add(target, as_own("index_add", group, row));
}

}  // namespace weft::sharded
