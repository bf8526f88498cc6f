// include/weft.h. No exception leaves these functions.
#include <weft.h>

#include <algorithm>
#include <array>
#include <new>

#include <weft/creation.hpp>
#include <weft/engine.hpp>
#include <weft/exported.hpp>

#include "engine/eval/evaluate.hpp"
#include "engine/graph/fail.hpp"
#include "engine/graph/place.hpp"
#include "engine/operands/shapes.hpp"

struct weft_function {  // NOLINT(readability-identifier-naming)
  weft::ImportedFunction call;
};

namespace weft::c_api {
namespace {

static_assert(WEFT_COMPLEX128 == static_cast<int>(complex128) && WEFT_MAX_RANK == detail::max_rank);

/// It needs no memory, and no destructor.
thread_local constinit std::array<char, 2048> last_message{};

weft_status status_of(const std::exception& error) {
  const auto is = [&]<class E>(const E* /*kind*/) {
    return dynamic_cast<const E*>(&error) != nullptr;
  };
#define WEFT_STATUS(Kind, status) \
  if (is(static_cast<const Kind*>(nullptr))) return status
  WEFT_STATUS(ShapeError, WEFT_SHAPE_ERROR);
  WEFT_STATUS(DTypeError, WEFT_DTYPE_ERROR);
  WEFT_STATUS(IndexError, WEFT_INDEX_ERROR);
  WEFT_STATUS(LinAlgError, WEFT_LINALG_ERROR);
  WEFT_STATUS(ValueError, WEFT_VALUE_ERROR);
  WEFT_STATUS(MissingLibrary, WEFT_MISSING_LIBRARY);
  WEFT_STATUS(CompileError, WEFT_COMPILE_ERROR);
  WEFT_STATUS(DeviceError, WEFT_DEVICE_ERROR);
  WEFT_STATUS(OutOfMemory, WEFT_OUT_OF_MEMORY);
  WEFT_STATUS(std::bad_alloc, WEFT_OUT_OF_MEMORY);
  WEFT_STATUS(IOError, WEFT_IO_ERROR);
#undef WEFT_STATUS
  return WEFT_INTERNAL_ERROR;
}

weft_status guarded(const auto& body) noexcept try {
  body();
  return WEFT_OK;
} catch (const std::exception& error) {
  *fmt::format_to_n(last_message.data(), last_message.size() - 1, "{}", error.what()).out = 0;
  return status_of(error);
}

template <class T>
T& non_null(T* pointer, const char* what) {
  if (pointer == nullptr) throw ValueError(fmt::format("{} is NULL", what));
  return *pointer;
}

template <class T>
std::span<T> list(T* first, std::size_t count, const char* what) {
  return {count > 0 ? &non_null(first, what) : first, count};
}

std::span<weft_array> results_for(const ImportedFunction& f, weft_array* first, std::size_t count) {
  if (count != f.result_count())
    throw ValueError(
        fmt::format("there is room for {} results, but the function is {}", count, f.signature()));
  return list(first, count, "the list of results");
}

ArrayType type_of(const weft_array& x) {
  if (x.dtype < 0 || x.dtype > WEFT_COMPLEX128)
    throw DTypeError(fmt::format("{} is no weft_dtype", x.dtype));
  if (x.rank < 0 || x.rank > WEFT_MAX_RANK) throw ShapeError(fmt::format("{} is no rank", x.rank));
  return {static_cast<DType>(x.dtype), std::span(x.shape, x.rank)};
}

void set_type(weft_array& x, const ArrayType& type) {
  x.dtype = static_cast<int>(type.dtype);
  x.rank = static_cast<int>(type.shape.size());
  std::ranges::copy(type.shape, x.shape);
}

Device device_of(const weft_array& x) {
  if (x.device < 0) throw DeviceError(fmt::format("{} is no device", x.device));
  return x.device == WEFT_CPU ? Device::cpu() : Device::cuda(x.device - WEFT_CUDA_DEVICE);
}

std::size_t bytes_of(const Array& x) { return x.size() * itemsize(x.dtype()); }

void require_room(const weft_array& memory, const Array& x, const char* what, std::size_t k) {
  const std::size_t room = memory.data != nullptr ? memory.bytes : 0;
  if (room < bytes_of(x))
    throw ShapeError(fmt::format("{} {} is {} of shape {}, which takes {} bytes, but it has {}",
                                 what, k, x.dtype(), x.shape(), bytes_of(x), room));
}

void call(const ImportedFunction& f, std::span<const weft_array> arguments,
          std::span<weft_array> results) {
  Arrays given;
  for (const weft_array& x : arguments) {
    const auto [dtype, shape] = type_of(x);
    given.push_back(borrow(device_of(x), static_cast<const void*>(x.data), shape, dtype));
    require_room(x, given.back(), "argument", given.size() - 1);
  }
  const Arrays made = f(given);
  eval(made);
  for (std::size_t k = 0; k < made.size(); ++k) {
    require_room(results[k], made[k], "result", k);
    const int place = engine::checked_place(device_of(results[k]));
    if (place != runtime::on_host && made[k].size() > 0)
      engine::admit("weft_call",
                    {static_cast<const std::byte*>(results[k].data), bytes_of(made[k])}, place);
  }
  for (std::size_t k = 0; k < made.size(); ++k) {
    set_type(results[k], {made[k].dtype(), made[k].shape()});
    if (made[k].size() > 0)
      engine::evaluate_into(made[k], results[k].data, engine::checked_place(device_of(results[k])));
  }
}

}  // namespace
}  // namespace weft::c_api

namespace api = weft::c_api;

const char* weft_error_message() { return api::last_message.data(); }

size_t weft_bytes_needed(const weft_array* array) {
  std::size_t bytes = 0;
  api::guarded([&] {
    const auto [dtype, shape] = api::type_of(api::non_null(array, "the array"));
    bytes = weft::ops::checked_size("weft_bytes_needed", shape) * weft::itemsize(dtype);
  });
  return bytes;
}

weft_status weft_import_function(const char* path, weft_function** function) {
  return api::guarded([&] {
    api::non_null(function, "the place for the function") = nullptr;
    *function = new weft_function{weft::import_function(&api::non_null(path, "the path"))};
  });
}

weft_status weft_import_function_bytes(const void* bytes, size_t count, weft_function** function) {
  return api::guarded([&] {
    api::non_null(function, "the place for the function") = nullptr;
    *function = new weft_function{
        weft::import_function(api::list(static_cast<const std::byte*>(bytes), count, "the file"))};
  });
}

void weft_free_function(weft_function* function) { delete function; }

const char* weft_signature(const weft_function* function) {
  return function != nullptr ? function->call.signature().c_str() : "";
}

size_t weft_argument_count(const weft_function* function) {
  return function != nullptr ? function->call.argument_count() : 0;
}

size_t weft_result_count(const weft_function* function) {
  return function != nullptr ? function->call.result_count() : 0;
}

weft_status weft_describe_argument(const weft_function* function, size_t index, weft_array* type) {
  return api::guarded([&] {
    const std::vector types = api::non_null(function, "the function").call.argument_types();
    if (index >= types.size())
      throw weft::IndexError(fmt::format("there is no argument {}: the function is {}", index,
                                         function->call.signature()));
    api::set_type(api::non_null(type, "the type"), types[index]);
  });
}

weft_status weft_describe_results(const weft_function* function, const weft_array* arguments,
                                  size_t argument_count, weft_array* results, size_t result_count) {
  return api::guarded([&] {
    const weft::ImportedFunction& f = api::non_null(function, "the function").call;
    weft_array* next = api::results_for(f, results, result_count).data();
    std::vector<weft::ArrayType> given;
    for (const weft_array& x : api::list(arguments, argument_count, "the list of arguments"))
      given.push_back(api::type_of(x));
    for (const weft::ArrayType& type : f.result_types(given)) {
      api::set_type(*next, type);
      next->bytes = weft_bytes_needed(next), ++next;
    }
  });
}

weft_status weft_call(const weft_function* function, const weft_array* arguments,
                      size_t argument_count, weft_array* results, size_t result_count) {
  return api::guarded([&] {
    const weft::ImportedFunction& f = api::non_null(function, "the function").call;
    api::call(f, api::list(arguments, argument_count, "the list of arguments"),
              api::results_for(f, results, result_count));
  });
}

weft_status weft_set_threads(int count) {
  return api::guarded([&] { weft::set_threads(count); });
}
