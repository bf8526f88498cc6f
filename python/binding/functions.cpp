// The library's functions, under their own names.
#include <weft/interpreter.hpp>
#include "python/binding/convert.hpp"

namespace weft::python {
namespace {

using X = const Array&;
using detail::Indices;
using detail::Int;

#define WEFT_DEFINE(name) define(module, #name, name)
/// For a name that has several overloads.
#define WEFT_DEFINE_AS(name, ...) define(module, #name, static_cast<Array (*)(__VA_ARGS__)>(name))

detail::Number number_from(nb::handle x) {
  if (const Variable* array = variable_in(x)) detail::require_no_derivative(array->value);
  if (nb::hasattr(x, "item")) return number_from(x.attr("item")());
  if (!PyLong_Check(x.ptr())) return from<double>(x);
  const Array whole = detail::as_array(operand_from(x));
  return whole.dtype() == uint64 ? detail::Number(whole.item<std::uint64_t>())
                                 : whole.item<std::int64_t>();
}

void add_elementwise(nb::module_& module) {
  const std::initializer_list<std::pair<const char*, Array (*)(X)>> unary{
      {"negative", operator- },
       {"bitwise_invert", operator~},
        {"positive", [](X x) { return x; }},
#define WEFT_ROW(name) {#name, name}
        WEFT_ROW(abs),
        WEFT_ROW(sign),
        WEFT_ROW(square),
        WEFT_ROW(reciprocal),
        WEFT_ROW(floor),
        WEFT_ROW(ceil),
        WEFT_ROW(trunc),
        WEFT_ROW(round),
        WEFT_ROW(sqrt),
        WEFT_ROW(rsqrt),
        WEFT_ROW(exp),
        WEFT_ROW(expm1),
        WEFT_ROW(log),
        WEFT_ROW(log1p),
        WEFT_ROW(log2),
        WEFT_ROW(log10),
        WEFT_ROW(sin),
        WEFT_ROW(cos),
        WEFT_ROW(tan),
        WEFT_ROW(asin),
        WEFT_ROW(acos),
        WEFT_ROW(atan),
        WEFT_ROW(sinh),
        WEFT_ROW(cosh),
        WEFT_ROW(tanh),
        WEFT_ROW(asinh),
        WEFT_ROW(acosh),
        WEFT_ROW(atanh),
        WEFT_ROW(erf),
        WEFT_ROW(sigmoid),
        WEFT_ROW(real),
        WEFT_ROW(imag),
        WEFT_ROW(conj),
        WEFT_ROW(angle),
        WEFT_ROW(isnan),
        WEFT_ROW(isinf),
        WEFT_ROW(isfinite),
        WEFT_ROW(signbit),
        WEFT_ROW(logical_not),
        WEFT_ROW(stop_gradient),
        WEFT_ROW(matrix_transpose)};
  const std::initializer_list<std::pair<const char*, Array (*)(Operand, Operand)>> binary{
      {"add", operator+ },
       {"subtract", operator- },
        {"multiply", operator* },
         {"divide", operator/ },
          {"remainder", operator% },
           {"bitwise_and", operator& },
            {"bitwise_or", operator| },
             {"bitwise_xor", operator^ },
              {"bitwise_left_shift", operator<< },
               {"bitwise_right_shift", operator>> },
                {"equal", operator== },
                 {"not_equal", operator!= },
                  {"less", operator<},
                   {"less_equal", operator<= },
                    {"greater", operator> },
                     {"greater_equal", operator>= }, WEFT_ROW(floor_divide), WEFT_ROW(pow),
                      WEFT_ROW(minimum), WEFT_ROW(maximum), WEFT_ROW(atan2), WEFT_ROW(hypot),
                      WEFT_ROW(copysign), WEFT_ROW(logaddexp), WEFT_ROW(nextafter),
                      WEFT_ROW(logical_and), WEFT_ROW(logical_or), WEFT_ROW(logical_xor),
                      WEFT_ROW(make_complex)};
#undef WEFT_ROW
  for (const auto& [name, f] : unary) define(module, name, f);
  for (const auto& [name, f] : binary) define(module, name, f);
  WEFT_DEFINE(astype), WEFT_DEFINE(where), WEFT_DEFINE(isclose), WEFT_DEFINE(clip),
      WEFT_DEFINE(outer);
}

void add_creation(nb::module_& module) {
  WEFT_DEFINE(full), WEFT_DEFINE(linspace), WEFT_DEFINE(result_type),
      WEFT_DEFINE_AS(eye, Int, Int, Int, DType);
  define(module, "as_array", detail::as_array);
  define(
      module, "arange",
      +[](nb::handle start, nb::handle stop, nb::handle step, std::optional<DType> dtype) {
        return detail::arange(number_from(start), number_from(stop), number_from(step), dtype);
      });
  define(
      module, "finfo", +[](DType dtype) {
        const auto [bits, eps, max, min, smallest_normal] = finfo(dtype);
        return nb::make_tuple(bits, eps, max, min, smallest_normal);
      });
  define(
      module, "iinfo", +[](DType dtype) {
        return nb::make_tuple(iinfo(dtype).bits, iinfo(dtype).max, iinfo(dtype).min);
      });

  define(module, "key", +[](nb::handle seed) { return random::key(number_from(seed).bits); });
  define(module, "split_key", random::split);
  define(
      module, "integers", +[](X key, Int low, Int high, const Shape& shape, DType dtype) {
        return random::integers(key, low.value, high.value, shape, dtype);
      });
  using namespace random;
  WEFT_DEFINE(fold_in), WEFT_DEFINE(uniform), WEFT_DEFINE(normal), WEFT_DEFINE(bernoulli),
      WEFT_DEFINE(permutation);
}

void add_movement(nb::module_& module) {
  WEFT_DEFINE(reshape), WEFT_DEFINE(transpose), WEFT_DEFINE(squeeze), WEFT_DEFINE(moveaxis),
      WEFT_DEFINE(expand_dims), WEFT_DEFINE(flip);
  WEFT_DEFINE(broadcast_to), WEFT_DEFINE(broadcast_shapes), WEFT_DEFINE(broadcast_arrays),
      WEFT_DEFINE(meshgrid);
  WEFT_DEFINE(concatenate), WEFT_DEFINE(stack), WEFT_DEFINE(unstack), WEFT_DEFINE(tile),
      WEFT_DEFINE(tril);
  WEFT_DEFINE(triu), WEFT_DEFINE(diag), WEFT_DEFINE(sliding_window_view), WEFT_DEFINE(take);
  WEFT_DEFINE(take_along_axis), WEFT_DEFINE(insert), WEFT_DEFINE(erase), WEFT_DEFINE(nonzero),
      WEFT_DEFINE(bincount);
  WEFT_DEFINE_AS(index_add, X, Int, Indices, Operand, Operand);
  define(module, "roll", +[](X x, Int shift, Axis axis) { return roll(x, shift.value, axis); });
  define(
      module, "repeat", +[](X x, Operand counts, Axis axis) {
        return repeat(x, std::move(counts), axis, {}, call_site());
      });
  define(
      module, "pad",
      +[](X x, const std::vector<std::pair<std::int64_t, std::int64_t>>& widths, Pad mode,
          Operand value) { return pad(x, widths, mode, std::move(value)); });
}

void add_reductions(nb::module_& module) {
  WEFT_DEFINE(sum), WEFT_DEFINE(prod), WEFT_DEFINE(mean), WEFT_DEFINE(var),
      define(module, "std", weft::std);
  WEFT_DEFINE(logsumexp), WEFT_DEFINE(any), WEFT_DEFINE(all), WEFT_DEFINE(argmin),
      WEFT_DEFINE(argmax);
  WEFT_DEFINE_AS(min, X, const Axes&, KeepDims), WEFT_DEFINE_AS(max, X, const Axes&, KeepDims);
  WEFT_DEFINE(softmax), WEFT_DEFINE(cumsum), WEFT_DEFINE(cumprod), WEFT_DEFINE(cumulative_sum),
      WEFT_DEFINE(cumulative_prod), WEFT_DEFINE(diff);
  WEFT_DEFINE(sort), WEFT_DEFINE(argsort), WEFT_DEFINE(searchsorted), WEFT_DEFINE(unique_all),
      WEFT_DEFINE(isin);
  WEFT_DEFINE(unique_counts), WEFT_DEFINE(unique_inverse), WEFT_DEFINE(top_k), WEFT_DEFINE(median);
  WEFT_DEFINE(quantile), WEFT_DEFINE(segment_sum), WEFT_DEFINE(interp), WEFT_DEFINE(convolve);
}

void add_linalg(nb::module_& module) {
  WEFT_DEFINE(matmul), WEFT_DEFINE(tensordot), WEFT_DEFINE(vecdot),
      WEFT_DEFINE_AS(einsum, std::string_view, const Arrays&);
  using namespace linalg;
  WEFT_DEFINE(solve), WEFT_DEFINE(solve_triangular), WEFT_DEFINE(inv), WEFT_DEFINE(lstsq),
      WEFT_DEFINE(pinv);
  WEFT_DEFINE(cholesky), WEFT_DEFINE(qr), WEFT_DEFINE(eigh), WEFT_DEFINE(eigvalsh),
      WEFT_DEFINE(svd);
  WEFT_DEFINE(svdvals), WEFT_DEFINE(det), WEFT_DEFINE(slogdet), WEFT_DEFINE(matrix_rank),
      WEFT_DEFINE(vector_norm);
  WEFT_DEFINE(matrix_power), WEFT_DEFINE(cross), define(module, "diagonal", linalg::diagonal);
  define(
      module, "matrix_norm", +[](X a, nb::handle order, KeepDims keep) {
        return nb::isinstance<nb::str>(order)
                   ? matrix_norm(a, from<std::string>(order).c_str(), keep)
                   : matrix_norm(a, from<double>(order), keep);
      });
}

void add_fft(nb::module_& module) {
  using namespace fft;
  define(module, "fft", fft::fft), WEFT_DEFINE(ifft), WEFT_DEFINE(rfft), WEFT_DEFINE(irfft),
      WEFT_DEFINE(hfft);
  WEFT_DEFINE(ihfft), WEFT_DEFINE(fftn), WEFT_DEFINE(ifftn), WEFT_DEFINE(rfftn),
      WEFT_DEFINE(irfftn);
  WEFT_DEFINE(fftfreq), WEFT_DEFINE(rfftfreq), WEFT_DEFINE(fftshift), WEFT_DEFINE(ifftshift);
}

void add_engine(nb::module_& module) {
  WEFT_DEFINE(explain), WEFT_DEFINE(set_threads), WEFT_DEFINE(default_device),
      WEFT_DEFINE(load_npy), WEFT_DEFINE(save_npy);
  module.def("cuda_device_count", cuda_device_count);
  define(module, "eval", +[](const Arrays& arrays) { eval(arrays); });
  define(module, "to_device", +[](X x, Device device) { return x.to(device); });
  define(
      module, "on_device", +[](Device device, nb::handle make) {
        const ScopedDevice scope(device);
        return make();
      });
}

#undef WEFT_DEFINE
#undef WEFT_DEFINE_AS

}  // namespace

void add_functions(nb::module_& module) {
  add_elementwise(module), add_creation(module), add_movement(module), add_reductions(module);
  add_linalg(module), add_fft(module), add_engine(module);
}

}  // namespace weft::python
