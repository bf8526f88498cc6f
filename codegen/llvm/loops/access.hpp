// Loads and stores, in the cheapest form that their strides allow.
#pragma once

#include <functional>
#include <span>

#include "codegen/llvm/loops/scope.hpp"

namespace weft::codegen {

Value emit_load(Scope& scope, const ir::Value& load);

/// Computes and stores every output of a point, or of a vector of points.
void emit_stores(Scope& scope);
/// The same for some of the effects, whose `values` are at hand.
void store_values(Scope& scope, std::span<const ir::Effect> effects, std::span<const Value> values);
void store_one(Scope& scope, const ir::Effect& effect, Value value);

/// Read and write the active lanes from this address on.
Value load_lanes(const Scope& scope, Pointer from);
void store_lanes(const Scope& scope, Pointer to, Value value);

/// `base[index]` for each lane.
Value gather(Pointer base, Value index);

/// A copy of the value on the stack, for a loop to pick lanes from.
Pointer spill(Value value);
/// Vectors with the first lane of each field, then the second of each, and so on.
std::vector<Value> interleaved(std::vector<Value> fields);

/// Calls `body` with the active lanes of the vectors, one lane after the other.
void for_each_lane(const Scope& scope, std::span<const Value> vectors,
                   const std::function<void(std::span<const Value>)>& body);

}  // namespace weft::codegen
