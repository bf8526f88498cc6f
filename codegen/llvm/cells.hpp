// Accumulators, wherever they live.
#pragma once

#include <optional>

#include "codegen/llvm/frame.hpp"
#include "ir/ops.hpp"

namespace weft::codegen {

/// One accumulator in a register, or one for each column of a tile, in scratch. Either may come in
/// several slots. `column` is null for the first kind, and `slot` where there is only one.
class Cells {
 public:
  Cells(Frame& frame, Type type, bool in_columns, int slots = 1);

  Value get(Value column, Value slot = {}) const;
  void set(Value column, Value value, Value slot = {}) const;
  Type type() const { return type_; }

 private:
  Pointer address(Value column, Value slot) const;

  Type type_;
  std::optional<Variable> register_;
  Pointer memory_;
  Value slot_bytes_;
};

/// The value that changes nothing under `combine`, as a scalar.
Value identity(const Frame& frame, ir::Combine combine, DType dtype);

/// Joins two values of one dtype under `add`, `multiply`, `min`, `max` or `assign`.
Value join(const Frame& frame, ir::Combine combine, Value earlier, Value later);

}  // namespace weft::codegen
