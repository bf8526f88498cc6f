#include "ir/fusion/cut.hpp"

namespace weft::ir {

std::string_view describe(Cut cut) {
  switch (cut) {
    case Cut::fused: return "fused";
    case Cut::output: return "an output";
    case Cut::needs_memory: return "written in memory, not computed element by element";
    case Cut::operand_in_memory: return "read from memory by a routine, a loop or a search";
    case Cut::limits_loop: return "gives the length of another kernel's loop";
    case Cut::reads_target: return "reads an array that is updated in place";
    case Cut::too_large: return "the fused kernel would be too large";
    case Cut::repeated_fold: return "fusing would repeat a reduction or scan";
    case Cut::costly: return "costly, and read many times";
    case Cut::shared: return "costly, and read by several kernels";
    case Cut::strided: return "its reader would take it across its rows";
    case Cut::slow_in_scan: return "costly, and a scan would have fewer lanes or threads for it";
    case Cut::few_results: return "a long reduction with few results, to be split among threads";
    case Cut::small_result: return "a reduction of a large array, faster as a kernel of its own";
    case Cut::out_of_order: return "not read in the order in which it is computed";
    case Cut::second_scan: return "its reader scans or reduces in another order";
    case Cut::inside_selection: return "read by a scatter or a mask selection";
    case Cut::unfused: return "fusion is off";
  }
  return {};
}

}  // namespace weft::ir
