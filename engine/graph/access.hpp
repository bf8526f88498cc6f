// The private parts of the argument types, for the code that implements the operations.
#pragma once

#include <tuple>
#include <utility>

#include <weft/array.hpp>

namespace weft::detail {

struct Access {
  /// A GPU's number, or -1 for the CPU.
  static int ordinal(Device device) { return device.ordinal_; }
  static Device device(int ordinal) {
    Device device;
    device.ordinal_ = ordinal;
    return device;
  }

  /// Null for an array, even a weak one.
  static const Number* number(const Operand& operand) {
    return operand.is_number_ ? &operand.number_ : nullptr;
  }
  static const Array& array(const Operand& operand) { return operand.array_; }
  static Array take_array(Operand&& operand) { return std::move(operand.array_); }

  /// Null for every axis.
  static const Shape* listed(const Axes& axes) { return axes.every_ ? nullptr : &axes.listed_; }

  /// Null unless the index is a `T`: a Number, Slice, NewAxis, Ellipsis or Array.
  template <class T>
  static const T* entry(const Index& index) {
    return std::get_if<T>(&index.entry_);
  }
  static const ArraySlice* array_slice(const Index& index) {
    const auto* range = entry<std::shared_ptr<const ArraySlice>>(index);
    return range != nullptr ? range->get() : nullptr;
  }
  static CallSite site(const Index& index) { return index.site_; }

  static auto parts(const At& at) {
    return std::tie(at.array_, at.indices_, at.site_, at.bounds_, at.unique_);
  }
};

}  // namespace weft::detail
