// Between Python's objects and the library's arguments and results.
//
// Functions of the module take their arguments by position. python/weft/ gives them their keywords.
#pragma once

#include <nanobind/nanobind.h>

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <weft/weft.hpp>

namespace weft::python {

namespace nb = nanobind;

/// What a Python `Array` holds.
struct Variable {
  explicit Variable(Array first) : value(std::move(first)) {}

  /// Whether another library can write to its memory.
  bool is_exposed() const { return is_borrowed || !exports.expired(); }
  /// A value that no such write will change.
  Array snapshot() const { return is_exposed() ? value.copy() : value; }
  /// After a new value has been assigned.
  void end_sharing() { is_borrowed = false, exports.reset(); }

  Array value;
  bool is_borrowed = false;
  std::weak_ptr<void> exports;  ///< alive while a DLPack tensor of it is
};

/// Null for any other object.
Variable* variable_in(nb::handle object);

// Whatever `asarray` takes will do for these.
Array array_from(nb::handle object);
Operand operand_from(nb::handle object);

DType dtype_from(nb::handle object);
Shape shape_from(nb::handle object);
std::int64_t integer_from(nb::handle object);
std::vector<Index> subscript_from(nb::handle key);
Index index_from(nb::handle object);

/// The line of the user's Python that is running.
detail::CallSite call_site();

struct IndicesArgument {
  operator detail::Indices() const { return {array, call_site()}; }
  Array array;
};

template <class T>
auto from(nb::handle x) {
  if constexpr (std::same_as<T, Array>) {
    return array_from(x);
  } else if constexpr (std::same_as<T, Operand>) {
    return operand_from(x);
  } else if constexpr (std::same_as<T, DType>) {
    return dtype_from(x);
  } else if constexpr (std::same_as<T, Shape>) {
    return shape_from(x);
  } else if constexpr (std::same_as<T, Index>) {
    return index_from(x);
  } else if constexpr (std::same_as<T, Axes>) {
    return x.is_none() ? Axes() : Axes(shape_from(x));
  } else if constexpr (std::same_as<T, Axis> || std::same_as<T, Length>) {
    return x.is_none() ? T() : T(integer_from(x));
  } else if constexpr (std::same_as<T, detail::Indices>) {
    return IndicesArgument{array_from(x)};
  } else if constexpr (std::same_as<T, detail::Int> || detail::Integer<T>) {
    return static_cast<T>(integer_from(x));
  } else if constexpr (std::is_enum_v<T> || std::same_as<T, bool>) {
    return static_cast<T>(nb::cast<int>(nb::int_(x)));
  } else if constexpr (std::same_as<T, double>) {
    return nb::cast<double>(nb::float_(x));
  } else if constexpr (std::same_as<T, std::string> || std::same_as<T, std::string_view>) {
    return std::string(nb::str(x).c_str());
  } else if constexpr (std::same_as<T, std::filesystem::path>) {
    return T(nb::bytes(nb::module_::import_("os").attr("fsencode")(x)).c_str());
  } else if constexpr (std::same_as<T, nb::handle>) {
    return x;
  } else if constexpr (detail::Optional<T>) {
    return x.is_none() ? T() : T(from<typename T::value_type>(x));
  } else if constexpr (detail::TupleLike<T>) {
    return T(from<typename T::first_type>(x[nb::int_(0)]),
             from<typename T::second_type>(x[nb::int_(1)]));
  } else if constexpr (detail::Sequence<T>) {
    T all;
    for (const nb::handle item : x) all.push_back(from<typename T::value_type>(item));
    return all;
  } else {
    if (!nb::isinstance<T>(x))
      throw nb::type_error(("an argument cannot be " + std::string(nb::repr(x).c_str())).c_str());
    return nb::cast<T>(x);
  }
}

nb::object to_python(Array x);
nb::object to_python(const Arrays& arrays);
nb::object to_python(const Shape& shape);
nb::object to_python(const std::string& text);

/// A struct or a pair of arrays becomes a list.
template <class T>
nb::object to_python(const T& value) {
  if constexpr (std::derived_from<T, nb::handle>) {
    return nb::borrow(value);
  } else if constexpr (detail::HoldsArrays<T>) {
    return to_python(detail::flat(value).arrays());
  } else {
    return nb::cast(value);
  }
}

template <class>
using Object = nb::handle;

template <class>
auto or_none() {
  return nb::arg().none();
}

/// Adds a function to a module or a class. Those of one type share their code.
template <class Result, class... Parameters>
void define(auto& scope, const char* name, Result (*f)(Parameters...)) {
  const auto call = [f](Object<Parameters>... x) {
    if constexpr (std::is_void_v<Result>) {
      f(from<std::remove_cvref_t<Parameters>>(x)...);
    } else {
      return to_python(f(from<std::remove_cvref_t<Parameters>>(x)...));
    }
  };
  // Naming no argument makes the quickest call, but one that refuses None.
  if constexpr (((std::same_as<Parameters, const Array&> || std::same_as<Parameters, Operand>) &&
                 ...)) {
    scope.def(name, call);
  } else {
    scope.def(name, call, or_none<Parameters>()...);
  }
}

/// Lets other Python threads run for as long as it lives. It also lets Ctrl-C stop a staged loop.
class WithoutGil {
 public:
  WithoutGil();
  WithoutGil(const WithoutGil&) = delete;
  WithoutGil& operator=(const WithoutGil&) = delete;
  ~WithoutGil() noexcept(false);

 private:
  void* state_;
};

/// Throws the library's own exception if that is what became this one.
void rethrow_original(const nb::python_error& error);

// The parts of the module.
void add_interpreter(nb::module_& module);
void add_array(nb::module_& module);
void add_sharing(nb::module_& module);
void add_functions(nb::module_& module);
void add_transforms(nb::module_& module);

}  // namespace weft::python
