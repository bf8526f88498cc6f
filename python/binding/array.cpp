// The classes: arrays, their dtypes and devices, and their operators.
#include <complex>
#include <weft/interpreter.hpp>

#include "python/binding/convert.hpp"

namespace weft::python {
namespace {

using Binary = Array (*)(Operand, Operand);
using ArrayClass = nb::class_<Variable>;

/// Whether an operator is ours to do. If not, Python asks the other operand.
bool is_operand(nb::handle x) {
  return variable_in(x) != nullptr || PyFloat_Check(x.ptr()) || PyLong_Check(x.ptr()) ||
         PyComplex_Check(x.ptr()) || PyList_Check(x.ptr()) || PyTuple_Check(x.ptr()) ||
         nb::hasattr(x, "__array__");
}

/// An integer of any size goes with floats.
Operand operand_beside(const Variable& x, nb::handle other) {
  const bool is_whole = PyLong_CheckExact(other.ptr()) && detail::is_inexact(x.value.dtype());
  if (int overflow = 0;
      is_whole && (PyLong_AsLongLongAndOverflow(other.ptr(), &overflow), overflow != 0))
    return from<double>(other);
  return operand_from(other);
}

void add_operator(ArrayClass& type, const std::string& name, Binary f, bool is_comparison = false) {
  type.def(("__" + name + "__").c_str(),
           [f](const Variable& x, nb::handle y) {
             return is_operand(y) ? to_python(f(x.snapshot(), operand_beside(x, y)))
                                  : nb::not_implemented();
           },
           nb::is_operator());
  if (is_comparison) return;
  type.def(("__r" + name + "__").c_str(), [f](const Variable& x, nb::handle y) {
    return is_operand(y) ? to_python(f(operand_beside(x, y), x.snapshot())) : nb::not_implemented();
  });
  type.def(("__i" + name + "__").c_str(),
           [f, name = "__i" + name + "__"](nb::pointer_and_handle<Variable> self,
                                           nb::handle y) -> nb::object {
             if (!is_operand(y)) return nb::not_implemented();
             Variable& x = *self.p;
             detail::assign_in_place(name.c_str(), x.value, f(x.snapshot(), operand_beside(x, y)));
             x.end_sharing();
             return nb::borrow(self.h);
           });
}

void add_operators(ArrayClass& type) {
  add_operator(type, "add", operator+), add_operator(type, "sub", operator-);
  add_operator(type, "mul", operator*), add_operator(type, "truediv", operator/);
  add_operator(type, "floordiv", floor_divide), add_operator(type, "mod", operator%);
  add_operator(type, "pow", pow), add_operator(type, "and", operator&);
  add_operator(type, "or", operator|), add_operator(type, "xor", operator^);
  add_operator(type, "lshift", operator<<), add_operator(type, "rshift", operator>>);
  add_operator(type, "matmul", [](Operand a, Operand b) {
    return matmul(detail::as_array(a), detail::as_array(b));
  });
  add_operator(type, "eq", operator==, true), add_operator(type, "ne", operator!=, true);
  add_operator(type, "lt", operator<, true), add_operator(type, "le", operator<=, true);
  add_operator(type, "gt", operator>, true), add_operator(type, "ge", operator>=, true);
  using Unary = Array (*)(const Array&);
  define(type, "__neg__", Unary(operator-)), define(type, "__invert__", Unary(operator~));
  define(type, "__abs__", Unary(abs)), define(type, "__pos__", +[](const Array& x) { return x; });
}

nb::object item_of(const Variable& x) {
  const DType dtype = x.value.dtype();
  if (dtype == bool_) return nb::bool_(x.value.item<bool>());
  if (detail::is_signed(dtype)) return nb::int_(x.value.item<std::int64_t>());
  if (detail::is_unsigned(dtype)) return nb::int_(x.value.item<std::uint64_t>());
  if (detail::is_float(dtype)) return nb::float_(x.value.item<double>());
  const auto z = x.value.item<std::complex<double>>();
  return nb::steal(PyComplex_FromDoubles(z.real(), z.imag()));
}

nb::object converted_item(const Variable& x) {
  detail::require_no_derivative(x.value);
  return item_of(x);
}

void set_item(nb::pointer_and_handle<Variable> self, nb::handle key, nb::handle values) {
  // Only the interpreter's stack refers to it.
  if (Py_REFCNT(self.h.ptr()) == 1) {
    throw nb::type_error(
        "this writes to a temporary array, so the write would be lost. Indexing gives new "
        "arrays, not views: write x[i, j] = v, not x[i][j] = v");
  }
  Variable& x = *self.p;
  x.value = x.snapshot().at(subscript_from(key), call_site()).set(operand_beside(x, values));
  x.end_sharing();
}

nb::object get_item(const Variable& x, nb::handle key) {
  const std::vector indices = subscript_from(key);
  const bool is_plain = PyLong_Check(key.ptr()) || PySlice_Check(key.ptr());
  const Array part = x.value.index(indices, is_plain ? detail::CallSite{nullptr, 0} : call_site());
  return to_python(x.is_exposed() ? part.copy() : part);
}

void add_at(nb::module_& module) {
  define(
      module, "at",
      +[](const Array& x, nb::handle key, Bounds mode, int action,
          const std::optional<Operand>& values) {
        const At at = x.at(subscript_from(key), call_site()).bounds(mode);
        constexpr std::array updates{&At::set, &At::add, &At::multiply, &At::min, &At::max};
        return values ? (at.*updates.at(action))(*values) : at.get();
      });
}

}  // namespace

void add_array(nb::module_& module) {
  nb::enum_<DType> dtypes(module, "DType");
  for (int k = 0; k <= static_cast<int>(complex128); ++k)
    dtypes.value(detail::name_of(static_cast<DType>(k)).data(), static_cast<DType>(k));

  nb::class_<Device>(module, "Device")
      .def_static("cpu", &Device::cpu)
      .def_static("cuda", &Device::cuda, nb::arg("ordinal") = 0)
      .def(
          "__eq__", [](Device a, Device b) { return a == b; }, nb::is_operator())
      .def("__hash__", [](Device x) { return std::hash<std::string>()(detail::to_string(x)) >> 1; })
      .def("__repr__", [](Device x) { return to_python(detail::to_string(x)); });

  ArrayClass type(module, "Array", nb::is_final(), nb::is_weak_referenceable());
  type.def_prop_ro("shape", [](const Variable& x) { return to_python(x.value.shape()); })
      .def_prop_ro("ndim", [](const Variable& x) { return x.value.ndim(); })
      .def_prop_ro("size", [](const Variable& x) { return x.value.size(); })
      .def_prop_ro("dtype", [](const Variable& x) { return x.value.dtype(); })
      .def_prop_ro("device", [](const Variable& x) { return x.value.device(); })
      .def("item", item_of)
      .def("__bool__", [](const Variable& x) { return nb::bool_(item_of(x)); })
      .def("__int__",
           [](const Variable& x) {
             nb::object whole = nb::steal(PyNumber_Long(item_of(x).ptr()));
             if (!whole) throw nb::python_error();
             return whole;
           })
      .def("__float__", [](const Variable& x) { return nb::float_(converted_item(x)); })
      .def("__complex__",
           [](const Variable& x) {
             return nb::handle(reinterpret_cast<PyObject*>(&PyComplex_Type))(converted_item(x));
           })
      .def("eval",
           [](nb::pointer_and_handle<Variable> x) { return x.p->value.eval(), nb::borrow(x.h); })
      .def("__str__", [](const Variable& x) { return to_python(detail::to_string(x.value)); })
      .def("__getitem__", get_item, nb::arg().none())
      .def("__setitem__", set_item, nb::arg().none(), nb::arg());
  add_operators(type);
  add_at(module);
}

}  // namespace weft::python
