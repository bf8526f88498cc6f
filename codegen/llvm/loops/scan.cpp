#include "codegen/llvm/loops/scan.hpp"

#include <array>

#include <weft/error.hpp>

namespace weft::codegen {
namespace {

constexpr int lanes = ir::Order::scan_lanes;

DType carry_dtype(const ir::Value& scan) { return ir::wide_dtype(scan.combine, scan.dtype); }

// Sklansky's network: in each group, the second half takes the last result of the first. Pick 8 is
// the identity.
Value prefix(const Frame& frame, ir::Combine combine, Value x) {
  constexpr std::array<std::array<int, lanes>, 3> steps{
      {{8, 0, 8, 2, 8, 4, 8, 6}, {8, 8, 1, 1, 8, 8, 5, 5}, {8, 8, 8, 8, 3, 3, 3, 3}}};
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
    const Value run =
        prefix(frame, scan.combine, convert(slice(x, first, lanes), carry_dtype(scan)));
    const Value before = carry.get({});
    runs.push_back(join(frame, scan.combine, before, run));
    carry.set({}, join(frame, scan.combine, before, splat(extract(run, lanes - 1), lanes)));
  }
  return concatenate(runs);
}

Value scan_one_step(Scope& scope, const ir::Value& scan, const Cells& carry) {
  const Value x = convert(scope.get(scan.operands[0]), carry_dtype(scan));
  const Value total = join(scope.frame(), scan.combine, carry.get(scope.column), x);
  carry.set(scope.column, total);
  return total;
}

}  // namespace

void begin_scans(Scope& scope, int axis, std::span<const ir::ValueId> targets,
                 const Columns& columns) {
  const std::vector<bool> missing = scope.missing(targets);
  for (ir::ValueId id = 0; id < scope.kernel().size(); ++id) {
    const ir::Value& scan = scope.kernel()[id];
    if (!missing[id] || scan.code != ir::Code::scan || scan.slot != axis) continue;
    // Along lanes it is kept in every lane, which saves moving it in and out of them.
    const Cells carry = scan.order.lanes > 1
                            ? Cells(scope.frame(), {carry_dtype(scan), lanes}, false)
                            : columns.cells(carry_dtype(scan));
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
  const auto earlier = scope.earlier_tiles.find(id);
  const bool resumes = earlier != scope.earlier_tiles.end();
  const auto row = scope.tile_results.find(id);
  Value total;
  if (resumes && row != scope.tile_results.end()) {
    total = (row->second + scope.position(scan.slot)).load(scope.lanes().width);
  } else {
    total = (scan.order.lanes > 1 ? scan_along_lanes : scan_one_step)(scope, scan, carry);
    if (row != scope.tile_results.end()) (row->second + scope.position(scan.slot)).store(total);
  }
  if (resumes) total = join(scope.frame(), scan.combine, earlier->second.get(scope.column), total);
  return convert(total, scan.dtype);
}

ScanTiles::ScanTiles(Frame& frame) : frame_(frame) {
  for (ir::ValueId id = 0; id < frame.kernel.size(); ++id) {
    if (frame.kernel[id].code != ir::Code::scan) continue;
    scans_.push_back(id);
    carry_rows_.push_back(frame.take_scratch(1, carry_dtype(frame.kernel[id])));
    if (keeps_tile(frame.kernel[id]))
      results_[id] = frame.take_scratch(1, carry_dtype(frame.kernel[id]));
  }
}

Pointer ScanTiles::kept(const Scope& scope, const Columns& columns, std::size_t scan,
                        Column column) const {
  return carry_rows_[scan] + columns.offset(scope, frame_.kernel.grid - 1, column);
}

void ScanTiles::start(Scope& scope, const Columns& columns) const {
  const int axis = frame_.kernel.grid - 1;
  for (const auto& [id, scratch] : results_) {
    const Value row = columns.offset(scope, axis, {}) * frame_.size(frame_.kernel[id].sizes[0]);
    scope.tile_results.insert_or_assign(id, scratch + (row - frame_.span(axis).begin));
  }
}

void ScanTiles::keep_totals(const Scope& scope, const Columns& columns) const {
  columns.each([&](Column column) {
    for (std::size_t k = 0; k < scans_.size(); ++k) {
      const Value totals = scope.cells.at(scans_[k]).get(column);
      kept(scope, columns, k, column).store(slice(totals, 0, columns.width()));
    }
  });
}

void ScanTiles::pass_carries() const {
  const int axis = frame_.kernel.grid - 1;
  const Value points = padded_points(frame_, axis), is_first = frame_.span(axis).begin == 0;
  frame_.builder.loop(0, points, [&](Value point) {
    for (std::size_t k = 0; k < scans_.size(); ++k) {
      const ir::Combine combine = frame_.kernel[scans_[k]].combine;
      const Pointer mine = carry_rows_[k] + point;
      const Pointer running = (frame_.shared + points * (8 * k)).as(mine.dtype) + point;
      const Value before = select(is_first, identity(frame_, combine, mine.dtype), running.load());
      running.store(join(frame_, combine, before, mine.load()));
      mine.store(before);
    }
  });
}

void ScanTiles::resume(Scope& scope, const Columns& columns) const {
  start(scope, columns);
  for (std::size_t k = 0; k < scans_.size(); ++k) {
    const ir::Value& scan = frame_.kernel[scans_[k]];
    // Where nothing rounds, the carry itself can start from there.
    const Cells first =
        ir::rounds(scan.combine, scan.dtype)
            ? scope.earlier_tiles.insert_or_assign(scans_[k], columns.cells(carry_dtype(scan)))
                  .first->second
            : scope.cells.at(scans_[k]);
    columns.each([&](Column column) {
      first.set(column, kept(scope, columns, k, column).load(columns.width()));
    });
  }
}

}  // namespace weft::codegen
