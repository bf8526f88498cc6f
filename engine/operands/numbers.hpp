// Weak numbers: C++ numbers, and the 0-d arrays that arithmetic on them alone gives.
//
// They are computed on the host. While `compile` traces, one stands for an argument or for a
// formula of arguments, and has the value that it has in the call at hand. Whatever is decided by
// that value goes through `holds`, and the trace then serves only the calls for which the answer is
// the same.
#pragma once

#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "engine/graph/weak.hpp"
#include "engine/operands/convert.hpp"

namespace weft::transforms {
class NumberSteps;
}

namespace weft::ops {

/// The same values, to be promoted as a weak number is.
Array weakly_typed(const Array& x);

/// False for an operand that is not weak.
bool holds(const Operand& x, const std::function<bool(Number)>& test);

/// A weak operand's value, for where a shape depends on it. Each value gets a trace of its own.
Number pin(const Operand& weak);

/// The weak number that `formula` makes of two.
Array derive(const Operand& a, const Operand& b,
             const std::function<Number(Number, Number)>& formula);

/// Has a trace around a compiled call, if its arguments have one, go through the call's own steps.
/// Gives each of the call's numbers as a weak operand.
std::vector<Operand> follow(const transforms::NumberSteps& steps,
                            std::span<const Operand> arguments, std::span<const Number> numbers);

/// A weak operand as an ordinary 0-d array.
Array converted(const Operand& weak, DType dtype);

/// Whether the node has one value everywhere, which is known without evaluating and passes the
/// test.
bool is_number_that(detail::Node& node, const std::function<bool(Number)>& test);

/// `op` on weak operands in `dtype`, if the host computes that. An op of one takes it twice.
std::optional<Array> on_numbers(ir::Op op, DType dtype, const Operand& a, const Operand& b);

}  // namespace weft::ops
