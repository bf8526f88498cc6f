#include "python/binding/convert.hpp"

#include <complex>
#include <set>

namespace weft::python {
namespace {

nb::object from_package(const char* name) {
  return nb::module_::import_("weft._creation").attr(name);
}

Operand whole_number(nb::handle object) {
  int overflow = 0;
  const long long value = PyLong_AsLongLongAndOverflow(object.ptr(), &overflow);
  if (overflow == 0) return value;
  const unsigned long long large = PyLong_AsUnsignedLongLong(object.ptr());
  if (PyErr_Occurred() != nullptr) throw nb::python_error();
  return large;
}

Index slice_from(nb::handle object) {
  const auto& parts = *reinterpret_cast<PySliceObject*>(object.ptr());
  const auto is_array = [](PyObject* bound) { return variable_in(bound) != nullptr; };
  const detail::Int step = parts.step == Py_None ? 1 : integer_from(parts.step);
  if (!is_array(parts.start) && !is_array(parts.stop))
    return slice(from<Length>(parts.start), from<Length>(parts.stop), step);
  const auto known = [&](PyObject* bound) {
    return is_array(bound) ? Length() : from<Length>(bound);
  };
  const auto traced = [&](PyObject* bound) {
    return is_array(bound) ? std::optional(operand_from(bound)) : std::nullopt;
  };
  return {detail::array_slice({known(parts.start), known(parts.stop), step}, traced(parts.start),
                              traced(parts.stop)),
          call_site()};
}

}  // namespace

Variable* variable_in(nb::handle object) {
  static const auto* const type = reinterpret_cast<PyTypeObject*>(nb::type<Variable>().ptr());
  return Py_TYPE(object.ptr()) == type && nb::inst_ready(object) ? nb::inst_ptr<Variable>(object)
                                                                 : nullptr;
}

Array array_from(nb::handle object) {
  if (const Variable* x = variable_in(object)) return x->snapshot();
  return variable_in(from_package("asarray")(object))->snapshot();
}

// NumPy's scalars, of which float64 is a subclass of float, are arrays.
Operand operand_from(nb::handle object) {
  PyObject* const x = object.ptr();
  if (const Variable* variable = variable_in(object)) return variable->snapshot();
  if (PyFloat_CheckExact(x)) return PyFloat_AS_DOUBLE(x);
  if (PyBool_Check(x)) return x == Py_True;
  if (PyLong_Check(x)) return whole_number(object);
  if (PyComplex_CheckExact(x))
    return std::complex(PyComplex_RealAsDouble(x), PyComplex_ImagAsDouble(x));
  return array_from(object);
}

DType dtype_from(nb::handle object) {
  return nb::cast<DType>(nb::isinstance<DType>(object) ? nb::borrow(object)
                                                       : from_package("as_dtype")(object));
}

// One too large for int64 stays too large.
std::int64_t integer_from(nb::handle object) {
  const Py_ssize_t value = PyNumber_AsSsize_t(object.ptr(), nullptr);
  if (value == -1 && PyErr_Occurred() != nullptr) throw nb::python_error();
  return value;
}

Shape shape_from(nb::handle object) {
  const bool is_array = nb::hasattr(object, "ndim");
  if (is_array ? integer_from(object.attr("ndim")) == 0 : PyIndex_Check(object.ptr()) != 0)
    return integer_from(object);
  Shape shape;
  for (const nb::handle extent : object) shape.push_back(integer_from(extent));
  return shape;
}

Index index_from(nb::handle object) {
  PyObject* const x = object.ptr();
  constexpr detail::CallSite at_once{nullptr, 0};  // the traceback says where
  if (PyBool_Check(x)) return {x == Py_True, at_once};
  if (PySlice_Check(x)) return slice_from(object);
  if (x == Py_None) return newaxis;
  if (x == Py_Ellipsis) return ellipsis;
  if (PyLong_Check(x)) return {integer_from(object), at_once};
  // An empty list has no dtype of its own.
  const Array indices =
      PyList_Check(x) && PyList_GET_SIZE(x) == 0 ? zeros({0}, int64) : array_from(object);
  if (detail::is_inexact(indices.dtype()))
    throw IndexError(fmt::format(
        "an index is an integer, a slice, ..., None, or an array of integers or bools; not of {}",
        indices.dtype()));
  return {indices, call_site()};
}

std::vector<Index> subscript_from(nb::handle key) {
  if (!PyTuple_Check(key.ptr())) return {index_from(key)};
  std::vector<Index> indices;
  indices.reserve(PyTuple_GET_SIZE(key.ptr()));
  for (const nb::handle entry : nb::borrow<nb::tuple>(key)) indices.push_back(index_from(entry));
  return indices;
}

detail::CallSite call_site() {
  static auto& files = *new std::set<std::string, std::less<>>;  // guarded by the GIL
  nb::object frame = nb::borrow(reinterpret_cast<PyObject*>(PyEval_GetFrame()));
  for (; frame && !frame.is_none(); frame = frame.attr("f_back")) {
    auto* const raw = reinterpret_cast<PyFrameObject*>(frame.ptr());
    const nb::object globals = nb::steal(PyFrame_GetGlobals(raw));
    PyObject* const package = PyDict_GetItemString(globals.ptr(), "__package__");
    if (package != nullptr && PyUnicode_Check(package) &&
        PyUnicode_CompareWithASCIIString(package, "weft") == 0)
      continue;
    const nb::object code = nb::steal(reinterpret_cast<PyObject*>(PyFrame_GetCode(raw)));
    const nb::object name = nb::steal(
        PyUnicode_EncodeFSDefault(reinterpret_cast<PyCodeObject*>(code.ptr())->co_filename));
    if (!name) throw nb::python_error();
    return {files.emplace(PyBytes_AS_STRING(name.ptr())).first->c_str(),
            PyFrame_GetLineNumber(raw)};
  }
  return {nullptr, 0};
}

nb::object to_python(Array x) {
  static const nb::handle type = nb::type<Variable>();
  nb::object result = nb::inst_alloc(type);
  new (nb::inst_ptr<Variable>(result)) Variable(std::move(x));
  nb::inst_mark_ready(result);
  return result;
}

nb::object to_python(const Arrays& arrays) {
  nb::list list;
  for (const Array& x : arrays) list.append(to_python(x));
  return list;
}

nb::object to_python(const Shape& shape) {
  nb::object tuple = nb::steal(PyTuple_New(std::ssize(shape)));
  for (std::size_t k = 0; k < shape.size(); ++k)
    PyTuple_SET_ITEM(tuple.ptr(), k, nb::int_(shape[k]).release().ptr());
  return tuple;
}

nb::object to_python(const std::string& text) {
  return nb::steal(PyUnicode_DecodeUTF8(text.data(), std::ssize(text), "backslashreplace"));
}

}  // namespace weft::python
