// Accumulators, wherever they live.
#pragma once

#include <optional>

#include "codegen/llvm/loops/frame.hpp"
#include "ir/graph/ops.hpp"

namespace weft::codegen {

/// Some neighbouring columns of a tile. The offset is null where there is no tile.
struct Column {
  Value offset{};
  int lanes = 1;
};

/// One accumulator in a register, or one for each column of a tile, in scratch. Either may come in
/// several slots. `slot` is null where there is only one.
class Cells {
 public:
  Cells(Frame& frame, Type type, bool in_columns, int slots = 1);

  Value get(Column column, Value slot = {}) const;
  void set(Column column, Value value, Value slot = {}) const;
  Type type() const { return type_; }

 private:
  int lanes(Column column) const { return column.offset ? column.lanes : type_.lanes; }
  Pointer address(Column column, Value slot) const;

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
