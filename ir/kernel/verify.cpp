#include "ir/kernel/verify.hpp"

#include <algorithm>
#include <string>

#include <weft/error.hpp>

#include "ir/kernel/print.hpp"

namespace weft::ir {
namespace {

bool within(int slot, std::size_t count) { return slot >= 0 && slot < static_cast<int>(count); }

Fault check_value(const Kernel& kernel, ValueId id) {
  const Value& value = kernel[id];
  for (const ValueId input : value.inputs()) {
    if (!within(input, id)) return "comes before an operand";
  }
  if (value.guard != none && kernel[value.guard].dtype != bool_)
    return "has a guard that is not bool";
  if ((value.axes & ~kernel.path(deepest(value.axes))) != 0) return "depends on unrelated axes";
  for (const Size size : value.sizes) {
    if (!size.bound() && !within(size.argument, kernel.sizes)) return "names an unknown size";
  }
  std::vector<DType> dtypes;
  for (const ValueId operand : value.operands) dtypes.push_back(kernel[operand].dtype);
  switch (value.code) {
    case Code::number: return within(value.slot, kernel.numbers) ? nullptr : "is unknown";
    case Code::check: return within(value.slot, kernel.checks) ? nullptr : "is unknown";
    case Code::elementwise:
      if (is_half(dtypes.back()) && !takes_halves(value.op)) return "works in a 16-bit float";
      return check_types(value.op, value.dtype, dtypes);
    case Code::choose: return check_types(Op::select, value.dtype, dtypes);
    case Code::load:
      if (!within(value.slot, kernel.buffers.size())) return "reads an unknown buffer";
      return kernel.buffers[value.slot] == value.dtype && dtypes[0] == int64
                 ? nullptr
                 : "has the wrong dtype";
    case Code::scan:
      if (value.slot != kernel.scan_axis()) return "is a scan along a second axis";
      if (value.slot < kernel.grid - 1) return "is a scan along an outer axis of the grid";
      [[fallthrough]];
    case Code::reduce:
      if (value.split && reads_outer_reduction(kernel, id))
        return "repeats a reduction in each chunk";
      return within(value.slot, kernel.axes.size()) ? nullptr : "has no axis";
    default: return nullptr;
  }
}

Fault check_effect(const Kernel& kernel, const Effect& effect) {
  if (effect.action == Action::carry)
    return kernel[effect.value].dtype == kernel[effect.index].dtype ? nullptr
                                                                    : "has the wrong dtype";
  if (effect.action != kernel.action() && !kernel.is_loop()) return "is of a second kind";
  if (!within(effect.buffer, kernel.buffers.size())) return "writes an unknown buffer";
  for (const ValueId input : effect.inputs()) {
    if (!within(input, kernel.values.size())) return "uses an unknown value";
    if (deepest(kernel[input].axes) >= kernel.grid && !kernel.is_loop())
      return "depends on an axis outside the grid";
  }
  const DType dtype = effect.action == Action::pack ? bool_ : kernel.buffers[effect.buffer];
  return kernel[effect.value].dtype == dtype ? nullptr : "has the wrong dtype";
}

void raise_if(Fault fault, const char* what, std::ptrdiff_t which, const Kernel& kernel) {
  if (fault == nullptr) return;
  throw InternalError(std::string(what) + std::to_string(which) + " " + fault + ", in\n" +
                      print(kernel));
}

}  // namespace

void verify(const Kernel& kernel) {
  for (ValueId id = 0; id < kernel.size(); ++id) {
    raise_if(check_value(kernel, id), "value %", id, kernel);
  }
  for (std::ptrdiff_t k = 0; k < std::ssize(kernel.effects); ++k) {
    raise_if(check_effect(kernel, kernel.effects[k]), "effect ", k, kernel);
  }
}

}  // namespace weft::ir
