// What a file that defines a primitive or a routine needs.
//
// The definition is one class with two bases: ir::Rules, or engine::Routine, for the passes and the
// devices, and transforms::Derivatives. A rule that is left out leaves the class abstract, and a
// primitive with no definition leaves the library unlinked.
#pragma once

#include <initializer_list>
#include <span>
#include <vector>

#include "engine/operands/promote.hpp"
#include "engine/operands/views.hpp"
#include "engine/transforms/autodiff/derivatives.hpp"
#include "ir/fusion/lower.hpp"
#include "ir/plan/plan.hpp"

namespace weft::primitive {

struct Definition {
  const ir::Rules& rules;
  const transforms::Derivatives& derivatives;
};

template <class T>
inline constexpr T instance{};

template <class T>
constexpr Definition define() {
  return {instance<T>, instance<T>};
}

#define WEFT_ROW(name, storage) extern const Definition name##_rules;
WEFT_PRIMITIVES(WEFT_ROW)
#undef WEFT_ROW

/// The rows of engine/routines/table.cpp.
std::span<const Definition* const> routines();

/// What a node is, apart from its operands. As an aggregate it would be cleared first, all of it.
struct Form {
  template <class Words = std::initializer_list<std::int64_t>>
  Form(ir::Primitive kind, DType dtype, const Shape& shape, const Words& attributes = {},
       Op op = Op::cast, Combine combine = Combine::add)
      : kind(kind), dtype(dtype), op(op), combine(combine), shape(shape), attributes(attributes) {}

  ir::Primitive kind;
  DType dtype;
  Op op;
  Combine combine;
  const Shape& shape;
  detail::Attributes attributes;
};

/// Adds a node to the pending graph, or gives an empty array if its shape has no elements.
Array make(Form&& form, std::initializer_list<const Array*> operands,
           std::span<const Array> more = {});
/// The same for two operands that are given up, which spares their counts a change.
Array make(Form&& form, Array&& a, Array&& b);

/// The results of a routine, which have these types. No input may be empty, unless there is one
/// result and that is.
Arrays call(const Definition& routine, Arrays inputs, const std::vector<ir::Call::Type>& results,
            const std::vector<std::int64_t>& parameters = {});

}  // namespace weft::primitive

/// The names in which rules are written.
namespace weft::rules {

using namespace ops;
using namespace transforms;
using ir::Code;
using ir::Combine;
using ir::Dim;
using ir::Fault;
using ir::Lowering;
using ir::Point;
using ir::Primitive;
using ir::ValueId;

}  // namespace weft::rules
