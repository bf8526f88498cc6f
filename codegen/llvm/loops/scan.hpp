// Scans: a carry that passes from each step of a loop to the next.
#pragma once

#include <map>
#include <span>
#include <vector>

#include "codegen/llvm/loops/tile.hpp"

namespace weft::codegen {

/// Gives a fresh carry to each scan along `axis` that the targets need, before a loop over it.
void begin_scans(Scope& scope, int axis, std::span<const ir::ValueId> targets,
                 const Columns& columns);

/// Advances the scan by one step or one vector. Each step of its loop does this exactly once.
Value emit_scan(Scope& scope, ir::ValueId id);

/// The three phases of a tile (see Stage). The first scans the tile from nothing, to keep its
/// totals; the second trades those for the totals of all earlier tiles; the third joins those to
/// the first's results, or scans the tile again while its inputs are still in the cache.
class ScanTiles {
 public:
  explicit ScanTiles(Frame& frame);

  std::span<const ir::ValueId> scans() const { return scans_; }
  void start(Scope& scope, const Columns& columns) const;
  void keep_totals(const Scope& scope, const Columns& columns) const;
  void pass_carries() const;
  void resume(Scope& scope, const Columns& columns) const;

 private:
  Pointer kept(const Scope& scope, const Columns& columns, std::size_t scan, Column column) const;

  Frame& frame_;
  std::vector<ir::ValueId> scans_;
  std::vector<Pointer> carry_rows_;
  std::map<ir::ValueId, Pointer> results_;  ///< see `keeps_tile`
};

}  // namespace weft::codegen
