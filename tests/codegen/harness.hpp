// Builds functions, compiles them for a target, and calls them.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "codegen/llvm/builder/builder.hpp"
#include "ir/graph/ops.hpp"
#include "runtime/system/code.hpp"

namespace weft::test {

/// One value of any dtype, in the low bits.
using Bits = std::uint64_t;
using Column = std::vector<Bits>;

/// Every target is compiled and linked, but only those that this machine has are run.
bool can_run(CpuTarget target);

/// A compiled function, whose argument is a list of addresses.
class Function {
 public:
  Function(CpuTarget target, const std::function<void(codegen::Builder&)>& emit);
  void operator()(std::vector<const void*> addresses) const { (*code_)(addresses.data()); }

 private:
  std::unique_ptr<runtime::Code> code_;
};

/// Inside a Function, the address at `position` in its list.
codegen::Pointer address_at(codegen::Builder& builder, int position, DType dtype);

/// An op applied to whole columns, once for each of several vector lengths.
class ElementwiseMap {
 public:
  ElementwiseMap(CpuTarget target, ir::Op op, DType from, DType to, std::vector<int> lane_counts);
  /// Gives a column for each vector length.
  std::vector<Column> operator()(std::span<const Column> operands) const;

 private:
  void emit(codegen::Builder& builder) const;
  DType operand_dtype(int position) const;

  CpuTarget target_;
  ir::Op op_;
  DType from_, to_;
  std::vector<int> lane_counts_;
  Function function_;
};

}  // namespace weft::test
