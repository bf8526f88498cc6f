// Arrays from and to other libraries' memory.
#include <dlpack/dlpack.h>

#include <weft/interpreter.hpp>

#include "python/binding/convert.hpp"

namespace weft::python {
namespace {

/// The start of a DLManagedTensorVersioned, which old headers lack.
struct VersionedStart {
  std::uint32_t major, minor;
  void* manager_ctx;
  void (*deleter)(VersionedStart* self);
  std::uint64_t flags;
};

constexpr std::uint64_t is_copied_flag = 2;

template <class Tensor>
struct Capsule;
template <>
struct Capsule<DLManagedTensor> {
  static constexpr const char *name = "dltensor", *used = "used_dltensor";

  using Fields = DLManagedTensor;
};
template <>
struct Capsule<DLManagedTensorVersioned> {
  static constexpr const char *name = "dltensor_versioned", *used = "used_dltensor_versioned";
  using Fields = VersionedStart;
};

/// A capsule of the tensor, which keeps `token` until its deleter is called.
template <class Tensor>
nb::object capsule_of(Tensor* tensor, std::shared_ptr<void> token) {
  using Kind = Capsule<Tensor>;
  using Fields = typename Kind::Fields;
  struct Held {
    Fields before;
    std::shared_ptr<void> token;
  };
  auto* const fields = reinterpret_cast<Fields*>(tensor);
  fields->manager_ctx = new Held{*fields, std::move(token)};
  fields->deleter = [](Fields* self) {
    const std::unique_ptr<Held> held(static_cast<Held*>(self->manager_ctx));
    *self = held->before;
    self->deleter(self);
  };
  return nb::steal(PyCapsule_New(tensor, Kind::name, [](PyObject* capsule) {
    if (PyCapsule_IsValid(capsule, Kind::name) == 0) return;
    auto* const unused = static_cast<Fields*>(PyCapsule_GetPointer(capsule, Kind::name));
    unused->deleter(unused);
  }));
}

/// A receiver that may write, as PyTorch does whatever the tensor's flag says, must not reach other
/// arrays or pending values. So `x` gets memory of its own first, and is copied at each later use.
nb::object share(Variable& x, bool is_versioned, bool may_write, bool is_copy) {
  detail::require_no_derivative(x.value);
  std::shared_ptr<void> token;
  if (may_write && !x.is_borrowed && !(token = x.exports.lock())) {
    x.value.eval();
    if (!detail::holds_memory_alone(x.value)) x.value = x.value.copy();
    x.exports = token = std::make_shared<char>();
  }
  if (!is_versioned) return capsule_of(to_dlpack(x.value), token);
  DLManagedTensorVersioned* const tensor = to_dlpack_versioned(x.value);
  if (is_copy)
    reinterpret_cast<VersionedStart*>(tensor)->flags = is_copied_flag;  // and not read-only
  return capsule_of(tensor, token);
}

template <class Tensor>
nb::object take_over(nb::handle capsule) {
  auto* const tensor =
      static_cast<Tensor*>(PyCapsule_GetPointer(capsule.ptr(), Capsule<Tensor>::name));
  if (tensor == nullptr) throw nb::python_error();
  nb::object result = to_python(from_dlpack(tensor));
  PyCapsule_SetName(capsule.ptr(), Capsule<Tensor>::used);
  variable_in(result)->is_borrowed = true;
  return result;
}

/// A copy of a C-contiguous buffer that holds such elements.
Array copy_buffer(nb::handle source, DType dtype, const Shape& shape) {
  Py_buffer view;
  if (PyObject_GetBuffer(source.ptr(), &view, PyBUF_SIMPLE) != 0) throw nb::python_error();
  const std::unique_ptr<Py_buffer, void (*)(Py_buffer*)> release(&view, PyBuffer_Release);
  return detail::copy_elements(
      {view.buf, static_cast<std::size_t>(view.len / itemsize(dtype)), dtype}, shape, {},
      detail::Overflow::wrap);
}

}  // namespace

void add_sharing(nb::module_& module) {
  module.def("share", share);
  module.def("take_over", [](nb::handle capsule) {
    return PyCapsule_IsValid(capsule.ptr(), Capsule<DLManagedTensor>::name) != 0
               ? take_over<DLManagedTensor>(capsule)
               : take_over<DLManagedTensorVersioned>(capsule);
  });
  define(module, "copy_buffer", copy_buffer);
}

}  // namespace weft::python
