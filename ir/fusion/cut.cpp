#include "ir/fusion/cut.hpp"

namespace weft::ir {

std::string_view describe(Cut cut) {
  switch (cut) {
    case Cut::fused: return "fused";
    case Cut::wanted: return "it is a result";
    case Cut::needs_memory: return "it is built in memory";
    case Cut::operand_in_memory: return "a sort, a search or a matrix product reads it from memory";
    case Cut::reads_target: return "it reads what a scatter updates in place";
    case Cut::too_large: return "the kernel would be too large";
    case Cut::repeated_fold: return "a reduction or scan would be repeated";
    case Cut::costly: return "it is costly and read many times";
    case Cut::shared: return "it is costly and several kernels read it";
    case Cut::few_results: return "a long reduction with few results needs all threads to itself";
    case Cut::small_result:
      return "it is a small reduction of much, and faster in loops of its own";
    case Cut::out_of_order: return "it is not read in the order in which it is computed";
    case Cut::second_scan: return "the kernel has a scan or reduction that runs another way";
    case Cut::inside_selection: return "a scatter or a mask selection reads it";
    case Cut::unfused: return "each primitive runs by itself";
  }
  return {};
}

}  // namespace weft::ir
