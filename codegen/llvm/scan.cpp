#include "codegen/llvm/scan.hpp"

#include <array>

#include <weft/error.hpp>

namespace weft::codegen {
namespace {

constexpr int lanes = ir::Order::scan_lanes;

DType carry_dtype(const ir::Value& scan) {
  return scan.order.is_long ? ir::wide_dtype(scan.combine, scan.dtype) : scan.dtype;
}

// Three steps, of which only the last crosses the halves of a register. Picks from 8 up are
// the identity.
Value prefix(const Frame& frame, ir::Combine combine, Value x) {
  constexpr std::array<std::array<int, lanes>, 3> steps{
      {{11, 0, 1, 2, 15, 4, 5, 6}, {10, 11, 0, 1, 14, 15, 4, 5}, {8, 9, 10, 11, 3, 3, 3, 3}}};
  const Value nothing = splat(identity(frame, combine, x.type.dtype), lanes);
  for (const auto& picks : steps) x = join(frame, combine, shuffle(x, nothing, picks), x);
  return x;
}

Value scan_along_lanes(Scope& scope, const ir::Value& scan, const Cells& carry) {
  const Frame& frame = scope.frame();
  Value x = splat(scope.get(scan.operands[0]), scope.lanes().width);
  if (scope.lanes().active)
    x = select(scope.lanes().active, x, identity(frame, scan.combine, scan.dtype));
  std::vector<Value> runs;
  for (int first = 0; first < x.type.lanes; first += lanes) {
    const Value run = prefix(frame, scan.combine, slice(x, first, lanes));
    const Value before = carry.get({});
    runs.push_back(join(frame, scan.combine, convert(before, scan.dtype), run));
    carry.set(
        {}, join(frame, scan.combine, before, convert(extract(run, lanes - 1), before.type.dtype)));
  }
  return concatenate(runs);
}

}  // namespace

void begin_scans(Scope& scope, int axis, std::span<const ir::ValueId> targets,
                 const Columns& columns) {
  const std::vector<bool> missing = scope.missing(targets);
  for (ir::ValueId id = 0; id < scope.kernel().size(); ++id) {
    const ir::Value& scan = scope.kernel()[id];
    if (!missing[id] || scan.code != ir::Code::scan || scan.slot != axis) continue;
    const Cells carry = columns.cells(carry_dtype(scan));
    const Value start = identity(scope.frame(), scan.combine, carry_dtype(scan));
    columns.each([&](Column column) { carry.set(column, start); });
    scope.cells.insert_or_assign(id, carry);
  }
}

Value emit_scan(Scope& scope, ir::ValueId id) {
  const ir::Value& scan = scope.kernel()[id];
  const Cells& carry = scope.cells.at(id);
  if ((scope.lanes().axis == scan.slot) != (scan.order.lanes > 1)) {
    throw InternalError("a scan was scheduled against its order");
  }
  if (scan.order.lanes > 1) return scan_along_lanes(scope, scan, carry);
  const Value x = convert(scope.get(scan.operands[0]), carry.type().dtype);
  const Value total = join(scope.frame(), scan.combine, carry.get(scope.column), x);
  carry.set(scope.column, total);
  return convert(total, scan.dtype);
}

ScanTiles::ScanTiles(Frame& frame) : frame_(frame) {
  for (ir::ValueId id = 0; id < frame.kernel.size(); ++id) {
    if (frame.kernel[id].code != ir::Code::scan) continue;
    scans_.push_back(id);
    lines_.push_back(frame.take_lines(1, carry_dtype(frame.kernel[id])));
  }
}

Pointer ScanTiles::kept(const Scope& scope, const Columns& columns, std::size_t scan,
                        Column column) const {
  return lines_[scan] + columns.offset(scope, frame_.kernel.grid - 1, column);
}

void ScanTiles::keep_totals(const Scope& scope, const Columns& columns) const {
  columns.each([&](Column column) {
    for (std::size_t k = 0; k < scans_.size(); ++k) {
      kept(scope, columns, k, column).store(scope.cells.at(scans_[k]).get(column));
    }
  });
}

void ScanTiles::pass_carries() const {
  const int axis = frame_.kernel.grid - 1;
  const Value points = padded_points(frame_, axis), is_first = frame_.span(axis).begin == 0;
  frame_.builder.loop(0, points, [&](Value point) {
    for (std::size_t k = 0; k < scans_.size(); ++k) {
      const ir::Combine combine = frame_.kernel[scans_[k]].combine;
      const Pointer mine = lines_[k] + point;
      const Pointer running = (frame_.shared + points * (8 * k)).as(mine.dtype) + point;
      const Value before = select(is_first, identity(frame_, combine, mine.dtype), running.load());
      running.store(join(frame_, combine, before, mine.load()));
      mine.store(before);
    }
  });
}

void ScanTiles::resume(const Scope& scope, const Columns& columns) const {
  columns.each([&](Column column) {
    for (std::size_t k = 0; k < scans_.size(); ++k) {
      scope.cells.at(scans_[k]).set(column, kept(scope, columns, k, column).load(columns.width()));
    }
  });
}

}  // namespace weft::codegen
