// `vmap` and the Jacobians: checking their arguments, and moving axes about.
#include <algorithm>

#include <weft/creation.hpp>
#include <weft/elementwise.hpp>
#include <weft/layout.hpp>
#include <weft/print.hpp>
#include <weft/vmap.hpp>

#include "engine/graph/fail.hpp"
#include "engine/graph/place.hpp"
#include "engine/operands/promote.hpp"
#include "engine/operands/ragged.hpp"
#include "engine/operands/views.hpp"
#include "engine/transforms/autodiff/forward.hpp"
#include "engine/transforms/autodiff/tape.hpp"
#include "engine/transforms/vmap/vectorise.hpp"

namespace weft::detail {
namespace {

using namespace ops;
using namespace transforms;

Axis axis_for(const MappedAxes& axes, const char* which, std::size_t k, std::size_t count,
              const char* of_what) {
  if (!axes.is_for_all && axes.axes.size() != count)
    fail<ValueError>("vmap", "{} has {} entries, but there are {} {}", which, axes.axes.size(),
                     count, of_what);
  return axes.axes[axes.is_for_all ? 0 : k];
}

Shape joined_shapes(const Shape& a, const Shape& b) {
  Shape result = a;
  for (const std::int64_t extent : b) result.push_back(extent);
  return result;
}

/// For each of the arrays' elements in turn, directions in which just that one is selected.
std::vector<Mapped> for_each_element(const Arrays& arrays,
                                     const std::function<Arrays(Differentials)>& f) {
  std::int64_t total = 0;
  for (const Array& x : arrays) total += x.size();
  const auto along = [&](const Arrays& which) {
    std::vector<MaybeDifferential> directions;
    for (std::int64_t first = 0; const Array& x : arrays) {
      const Array is_it = primitive::placed(
          reshape(primitive::iota(x.size(), std::exchange(first, first + x.size())), shape_of(x)) ==
              which[0],
          engine::place_of(x));
      directions.push_back(is_inexact(x.dtype()) && x.size() > 0
                               ? MaybeDifferential({astype(is_it, x.dtype()), is_it})
                               : std::nullopt);
    }
    return f(directions);
  };
  return vectorise(along, {primitive::iota(total)}, total);
}

/// A complex number has two directions, which one row of a Jacobian cannot hold.
void require_real(const char* name, const char* what, const Arrays& arrays) {
  for (const Array& x : arrays) {
    if (is_complex(x.dtype()))
      fail<DTypeError>(name, "{} is {}; take its real and imaginary parts apart", what, x.dtype());
  }
}

Arrays amounts_of(const std::vector<MaybeDifferential>& derivatives, const Arrays& owners) {
  Arrays amounts;
  for (const MaybeDifferential& d : derivatives)
    amounts.push_back(or_none(d, owners[amounts.size()]).amounts);
  return amounts;
}

}  // namespace

Flat call_mapped(const FlatFunction& f, const Flat& arguments,
                 const std::vector<std::size_t>& counts, const MappedAxes& in_axes,
                 const MappedAxes& out_axes) {
  Arrays all = arguments.arrays(), mapped;
  std::vector<std::size_t> places;
  for (std::size_t k = 0, next = 0; k < counts.size(); next += counts[k++]) {
    const Axis axis = axis_for(in_axes, "in_axes", k, counts.size(), "arguments");
    if (axis && counts[k] == 0 && !in_axes.is_for_all)
      fail<ValueError>("vmap", "argument {} holds no array to map", k);
    for (std::size_t place = next; axis && place < next + counts[k]; ++place) {
      require_fixed("vmap", all[place]);
      places.push_back(place);
      mapped.push_back(moveaxis(all[place], checked_axis("vmap", *axis, all[place].ndim()), 0));
      if (mapped.back().shape(0) != mapped[0].shape(0))
        fail<ShapeError>("vmap",
                         "the mapped axis of argument {} has length {}, but an earlier one has {}",
                         k, mapped.back().shape(0), mapped[0].shape(0));
    }
  }
  if (mapped.empty()) fail<ValueError>("vmap", "no argument is mapped");

  Flat results;
  const std::int64_t size = mapped[0].shape(0);
  const std::vector<Mapped> outputs = vectorise(
      [&](const Arrays& elements) {
        Arrays given = all;
        for (std::size_t k = 0; k < places.size(); ++k) given[places[k]] = elements[k];
        Flat y = f(arguments.with(std::move(given)));
        results.layout = std::move(y.layout);
        return y.arrays();
      },
      mapped, size);

  Arrays moved;
  for (const Mapped& y : outputs) {
    const Axis axis =
        axis_for(out_axes, "out_axes", moved.size(), outputs.size(), "arrays in the result");
    if (!axis && y.is_mapped)
      fail<ValueError>(
          "vmap", "array {} of the result depends on what is mapped, but out_axes gives it no axis",
          moved.size());
    moved.push_back(
        axis ? moveaxis(y.whole(size), 0, checked_axis("vmap", *axis, y.whole(size).ndim()))
             : y.array);
  }
  return results.with(std::move(moved));
}

std::vector<Arrays> jacobians(bool forward, const Function& f, const Arrays& inputs) {
  const char* const name = forward ? "jacfwd" : "jacrev";
  for (const Array& x : inputs) {
    require_fixed(name, x);
    if (!is_inexact(x.dtype()))
      fail<DTypeError>(
          name, "the argument is {}, but only floats can be differentiated; use astype", x.dtype());
  }
  Arrays outputs;
  std::vector<Mapped> derivatives;
  if (forward) {
    require_real(name, "the argument", inputs);
    derivatives = for_each_element(inputs, [&](Differentials tangents) {
      auto [values, pushed] = push_forward(f, inputs, tangents);
      for (const Array& y : values) outputs.push_back(constant(0, y.dtype(), y.shape()));
      return amounts_of(pushed, values);
    });
  } else {
    Tape tape;
    Arrays variables;
    for (const Array& x : inputs) variables.push_back(tape.variable(x));
    outputs = f(variables);
    require_real(name, "the result", outputs);
    derivatives = for_each_element(outputs, [&](Differentials cotangents) {
      return amounts_of(tape.pull_back(outputs, cotangents, variables), inputs);
    });
  }

  // The first axis of each runs over the elements of all the inputs, or else of all the outputs.
  const Arrays& stepped = forward ? inputs : outputs;
  std::vector<std::int64_t> starts{0};
  for (const Array& x : stepped) starts.push_back(starts.back() + x.size());
  std::vector<Arrays> blocks(outputs.size());
  for (std::size_t y = 0; y < outputs.size(); ++y) {
    for (std::size_t x = 0; x < inputs.size(); ++x) {
      const std::size_t k = forward ? x : y;
      const Array part = slice_axis(derivatives[forward ? y : x].whole(starts.back()), 0,
                                    {starts[k], stepped[k].size()});
      blocks[y].push_back(reshape(forward ? moveaxis(part, 0, -1) : part,
                                  joined_shapes(shape_of(outputs[y]), shape_of(inputs[x]))));
    }
  }
  return blocks;
}

}  // namespace weft::detail
