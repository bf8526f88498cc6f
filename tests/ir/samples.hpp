// A small graph and a small kernel, both well formed.
#pragma once

#include "engine/graph/primitives.hpp"
#include "ir/kernel/kernel.hpp"
#include "ir/passes/inspect.hpp"

namespace weft::ir {

inline Graph sample_graph() {
  using enum Primitive;
  return {primitive::rules_of,
          {
              {input, float32, {3, 4}},
              {view, float32, {4, 3}, {0}, {1, 1, 0, 1, 0, 0}},
              {elementwise, float32, {4, 3}, {1, 1}, {}, Op::add},
              {reduce, float32, {4}, {2}, {0b10}},
              {input, int32, {2}},
              {check, int64, {2}, {4}, {4, 4}},
              {gather, float32, {2}, {3, 5}},
              {scatter, float32, {4}, {3, 6, 5}, {2}, Op::cast, Combine::max},
              {reshape, float32, {2, 2}, {7}, {}, Op::cast, Combine::add, {.output = true}},
          }};
}

/// The sums of the squares of rows of 8.
inline Kernel sample_kernel() {
  Kernel kernel;
  kernel.axes = {{{0, 0}}, {{8}, 0, Length::tiny}};
  kernel.grid = 1;
  kernel.buffers = {float32, float32};
  kernel.sizes = 1;
  kernel.values = {
      {.code = Code::axis, .slot = 0, .axes = 0b01},
      {.code = Code::axis, .slot = 1, .axes = 0b10, .narrow = true},
      {.code = Code::affine, .operands = {0, 1}, .sizes = {{8}, {1}, {0}}, .axes = 0b11},
      {.code = Code::load, .dtype = float32, .operands = {2}, .slot = 1, .axes = 0b11},
      {.code = Code::elementwise,
       .dtype = float32,
       .operands = {3, 3},
       .op = Op::multiply,
       .axes = 0b11},
      {.code = Code::reduce, .dtype = float32, .operands = {4}, .slot = 1, .axes = 0b01},
  };
  kernel.effects = {{.buffer = 0, .value = 5, .index = 0}};
  return kernel;
}

}  // namespace weft::ir
