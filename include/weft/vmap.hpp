// Functions of one element applied to a batch, and the matrices of derivatives that this gives.
#pragma once

#include <initializer_list>
#include <utility>
#include <vector>

#include <weft/gradients.hpp>

namespace weft {
namespace detail {

/// One axis for all, or a list, in which `{}` stands for no axis.
struct MappedAxes {
  template <Integer T>
  MappedAxes(T axis) : axes{axis}, is_for_all(true) {}
  MappedAxes(std::initializer_list<Axis> list) : axes(list) {}
  MappedAxes(std::vector<Axis> list) : axes(std::move(list)) {}

  std::vector<Axis> axes;
  bool is_for_all = false;
};

/// `counts` has the number of arrays in each argument.
WEFT_API Flat call_mapped(const FlatFunction& f, const Flat& arguments,
                          const std::vector<std::size_t>& counts, const MappedAxes& in_axes,
                          const MappedAxes& out_axes);

/// For each output, its derivative in each input.
WEFT_API std::vector<Arrays> jacobians(bool forward, const Function& f, const Arrays& inputs);

template <bool forward, class F>
auto jacobian_of(F f) {
  return [f = std::move(f)]<HoldsArrays In>(const In& input, const auto&... rest) {
    const auto of_first = [&](const In& x) { return f(x, rest...); };
    using Out = decltype(of_first(input));
    const Flat x = flat(input);
    Flat y;
    std::vector<In> all;
    for (Arrays& row : jacobians(forward, on_arrays<In>(of_first, x, y), x.arrays()))
      all.push_back(x.with(std::move(row)).template take<In>());
    if constexpr (std::same_as<Out, Array>) {
      return std::move(all.front());
    } else if constexpr (std::same_as<In, Array>) {
      return y.with(std::move(all)).template take<Out>();
    } else {
      return all;
    }
  };
}

}  // namespace detail

/// `f`, applied to each slice of its arguments along `in_axes`, with the results stacked along
/// `out_axes`. A list names an axis for each argument, or for each array of the result. `f` is
/// traced, so it cannot read the values of what is mapped.
///
///     Array losses = vmap(loss, {{}, 0, 0})(weights, inputs, labels);
template <class F>
[[nodiscard]] auto vmap(F f, detail::MappedAxes in_axes = 0, detail::MappedAxes out_axes = 0) {
  return [f = std::move(f), in_axes = std::move(in_axes),
          out_axes = std::move(out_axes)](const auto&... args) {
    using Result = decltype(detail::call_with(f, {}, args...));
    const auto flat_f = [&](detail::Flat x) {
      return detail::flat(detail::call_with(f, std::move(x), args...));
    };
    return detail::call_mapped(flat_f, detail::arrays_among(args...),
                               {detail::arrays_among(args).leaves.size()...}, in_axes, out_axes)
        .template take<Result>();
  };
}

/// The derivative of each element of `f`'s result in each of its first argument's, with the
/// result's axes first. It comes in whichever of the two is a struct; if both are, in a vector with
/// one like the argument for each array of the result. `jacrev` suits few results, and `jacfwd` few
/// inputs.
template <class F>
[[nodiscard]] auto jacrev(F f) {
  return detail::jacobian_of<false>(std::move(f));
}
template <class F>
[[nodiscard]] auto jacfwd(F f) {
  return detail::jacobian_of<true>(std::move(f));
}

/// `jacrev`
template <class F>
[[nodiscard]] auto jacobian(F f) {
  return jacrev(std::move(f));
}

/// `jacfwd(jacrev(f))`
template <class F>
[[nodiscard]] auto hessian(F f) {
  return jacfwd(jacrev(std::move(f)));
}

}  // namespace weft
