// The derivative of each primitive, written with forward operations.
//
// There are only reverse rules. Each is linear in the cotangent `g` and made of operations that
// have rules themselves, which gives every higher order, and forward mode as the reverse of
// reverse.
#pragma once

#include <cstddef>
#include <optional>
#include <span>

#include "engine/transforms/autodiff/cotangents.hpp"
#include "ir/graph/graph.hpp"

namespace weft::transforms {

/// A node as it was when it was made. An array that its derivative does not read is a blank, with
/// only the shape and the dtype.
struct Operation {
  ir::Node form;  ///< without operands
  Arrays operands;
  Array result;
  bool scales = false;  ///< see `multiplies_by_slope`
};

/// Whether the derivative reads an operand of this dtype. Of two operands, `other_varies` says
/// whether the other one depends on a variable.
bool reads_operand(const ir::Node& form, DType operand, bool other_varies);
bool reads_result(const ir::Node& form);

/// Whether the derivative multiplies by what may not be finite, and so may turn a 0 into NaN.
bool multiplies_by_slope(const ir::Node& form, std::span<Node* const> operands);

/// Given the cotangent of the result, these add to those of the operands.
void differentiate(const Operation& operation, const Cotangent& g, Cotangents& sums);
void differentiate_composite(const Operation& operation, const Cotangent& g, Cotangents& sums);

/// `g` times an elementwise operation's slope in one operand, or nothing where that is always 0.
std::optional<Cotangent> times_slope(const Operation& operation, std::size_t operand,
                                     const Cotangent& g);

/// The slope in one input of a composite that is itself an elementwise op's slope.
Array slope_of_slope(const Operation& operation, std::size_t input);

/// Where `x` is the least or greatest value, `extreme`, that was found among it and others.
Array attains(const Array& x, const Array& extreme);

}  // namespace weft::transforms
