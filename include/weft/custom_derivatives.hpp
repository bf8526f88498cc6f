// Functions that choose how they are differentiated.
#pragma once

#include <functional>
#include <tuple>
#include <utility>

#include <weft/gradients.hpp>

namespace weft {
namespace detail {

/// A function's results, and the way from their cotangents to those of its arguments.
using Linearised = std::pair<Flat, FlatFunction>;

WEFT_API Flat call_checkpointed(Flat arguments, const FlatFunction& f);
WEFT_API Flat call_custom_vjp(Flat arguments, const FlatFunction& f,
                              const std::function<Linearised(Flat)>& forward);

}  // namespace detail

/// `f`, whose intermediate arrays are not kept for the backward pass but computed again in it. Each
/// call traces `f`, so it cannot read the values of its array arguments, as under `compile`.
///
///     auto layer = checkpoint([&](const Array& h, int k) { return tanh(h.matmul(w[k])); });
template <class F>
[[nodiscard]] auto checkpoint(F f) {
  return [f = std::move(f)](const auto&... args) {
    using Result = decltype(detail::call_with(f, {}, args...));
    const auto flat_f = [&](detail::Flat x) {
      return detail::flat(detail::call_with(f, std::move(x), args...));
    };
    return detail::call_checkpointed(detail::arrays_among(args...), flat_f).template take<Result>();
  };
}

/// `f`, with a derivative of your own. `forward` takes the same arguments, and gives a pair of
/// `f`'s result and residuals of any type. `backward(residuals, cotangent)` gives a cotangent for
/// each array among the arguments. It is traced during the call, so it cannot read the cotangent's
/// values.
///
///     auto clipped = custom_vjp([](const Array& x) { return x; },
///                               [](const Array& x) { return std::pair(x, 0.5); },
///                               [](double most, const Array& g) { return clip(g, -most, most); });
template <class F, class Forward, class Backward>
[[nodiscard]] auto custom_vjp(F f, Forward forward, Backward backward) {
  return [f = std::move(f), forward = std::move(forward),
          backward = std::move(backward)](const auto&... args) {
    using Result = decltype(detail::call_with(f, {}, args...));
    const auto flat_f = [&](detail::Flat x) {
      return detail::flat(detail::call_with(f, std::move(x), args...));
    };
    const auto linearise = [&](detail::Flat x) {
      auto both = detail::call_with(forward, std::move(x), args...);
      const auto back = [&backward, residuals = std::move(std::get<1>(both))](detail::Flat g) {
        return detail::flat(backward(residuals, g.take<Result>()));
      };
      return detail::Linearised(detail::flat<Result>(std::move(std::get<0>(both))), back);
    };
    return detail::call_custom_vjp(detail::arrays_among(args...), flat_f, linearise)
        .template take<Result>();
  };
}

}  // namespace weft
