// What differentiation asks of a primitive. Each one's answers are in engine/primitives/.
//
// They are written with forward operations, so derivatives fuse, and have derivatives themselves.
#pragma once

#include <memory>
#include <span>

#include "engine/transforms/autodiff/cotangents.hpp"
#include "engine/transforms/batching.hpp"

namespace weft::transforms {

/// A node as it was when it was made. In a backward pass, an array that its Dependence says is not
/// read is a blank, with only the shape and the dtype.
struct Operation {
  const Array& result() const { return results.front(); }

  ir::Node form;  ///< without operands
  std::shared_ptr<const Body> body;
  /// Whether the derivative multiplies by what may not be finite, and so may turn a 0 into NaN.
  bool scales;
  Arrays operands{}, results{};
};

/// The operation of a new node, without its arrays.
Operation operation_of(Node& node);

/// How results depend on float operands, and so which arrays a tape has to keep.
enum class Dependence : std::uint8_t {
  linear,        ///< in all of them together
  bilinear,      ///< in each of two
  through_body,  ///< whose derivative reads as many operands as the second attribute says
  stepwise,      ///< through a loop, whose derivative reads all operands and its count of steps
  piecewise,     ///< linear, but their values choose the piece
  curved,
};

Dependence dependence_of(ir::Combine combine);

class Derivatives : public Batching {
 public:
  virtual Dependence dependence(const ir::Node& form) const = 0;
  /// Sets the results' tangents, given the operands', of which there is at least one.
  virtual void push_forward(const Operation& operation, Differentials tangents,
                            std::span<MaybeDifferential> results) const = 0;
  /// Adds to the cotangents of the operands that `sums` wants, given the results'.
  virtual void pull_back(const Operation& operation, Differentials cotangents,
                         Cotangents& sums) const = 0;

 protected:
  ~Derivatives() = default;
};

const Derivatives& derivatives_of(const ir::Node& form);

/// The same two rules for a primitive with one result.
class OneResult : public Derivatives {
 public:
  virtual MaybeDifferential jvp(const Operation& operation, Differentials tangents) const = 0;
  virtual void vjp(const Operation& operation, const Differential& g, Cotangents& sums) const = 0;

  void push_forward(const Operation& operation, Differentials tangents,
                    std::span<MaybeDifferential> results) const final {
    results[0] = jvp(operation, tangents);
  }
  void pull_back(const Operation& operation, Differentials cotangents,
                 Cotangents& sums) const final {
    vjp(operation, *cotangents[0], sums);
  }

 protected:
  ~OneResult() = default;
};

/// For one that only moves the elements of its first operand, and so is its own forward rule.
class Moves : public OneResult {
 public:
  Dependence dependence(const ir::Node& /*form*/) const final { return Dependence::linear; }
  MaybeDifferential jvp(const Operation& operation, Differentials tangents) const override;

 protected:
  ~Moves() = default;
};

/// For one that does not take floats to floats.
class NoDerivative : public OneResult {
 public:
  Dependence dependence(const ir::Node& /*form*/) const final { return Dependence::linear; }
  MaybeDifferential jvp(const Operation& /*operation*/, Differentials /*tangents*/) const final {
    return {};
  }
  void vjp(const Operation& /*operation*/, const Differential& /*g*/,
           Cotangents& /*sums*/) const final {}

 protected:
  ~NoDerivative() = default;
};

/// Where `x` is the least or greatest value, `extreme`, that was found among it and others.
Array attains(const Array& x, const Array& extreme);

}  // namespace weft::transforms
