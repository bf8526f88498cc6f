#include "tests/codegen/harness.hpp"

#include <cstring>
#include <utility>

#include "codegen/cpu/math_library.hpp"
#include "codegen/llvm/compile.hpp"
#include "codegen/llvm/math/elementwise.hpp"
#include "runtime/system/cpu.hpp"

namespace weft::test {
namespace {

using codegen::Builder;
using codegen::Value;
using Packed = std::vector<std::uint8_t>;

constexpr std::size_t max_lanes = 64;

// An ElementwiseMap's addresses.
constexpr int length_position = 0;
constexpr int library_position = 1;
constexpr int first_operand_position = 2;

Packed pack(const Column& column, DType dtype, std::size_t length) {
  const std::size_t size = itemsize(dtype);
  Packed bytes(length * size);
  for (std::size_t i = 0; i < column.size(); ++i) std::memcpy(&bytes[i * size], &column[i], size);
  return bytes;
}

Column unpack(const Packed& bytes, DType dtype, std::size_t length) {
  const std::size_t size = itemsize(dtype);
  Column column(length);
  for (std::size_t i = 0; i < length; ++i) std::memcpy(&column[i], &bytes[i * size], size);
  return column;
}

}  // namespace

bool can_run(CpuTarget target) { return runtime::machine_target().includes(target); }

Function::Function(CpuTarget target, const std::function<void(Builder&)>& emit) {
  Builder builder(target);
  emit(builder);
  code_ = std::make_unique<runtime::Code>(compile(builder));
}

codegen::Pointer address_at(Builder& builder, int position, DType dtype) {
  return (builder.argument().as(uint64) + position).load_pointer(dtype);
}

ElementwiseMap::ElementwiseMap(CpuTarget target, ir::Op op, DType from, DType to,
                               std::vector<int> lane_counts)
    : target_(target),
      op_(op),
      from_(from),
      to_(to),
      lane_counts_(std::move(lane_counts)),
      function_(target, [this](Builder& builder) { emit(builder); }) {}

DType ElementwiseMap::operand_dtype(int position) const {
  return op_ == ir::Op::select && position == 0 ? bool_ : from_;
}

void ElementwiseMap::emit(Builder& builder) const {
  const Value length = address_at(builder, length_position, int64).load();
  const codegen::Pointer library = address_at(builder, library_position, uint8);
  int position = first_operand_position;
  std::vector<codegen::Pointer> inputs;
  for (int k = 0; k < info(op_).operands; ++k) {
    inputs.push_back(address_at(builder, position++, operand_dtype(k)));
  }
  for (const int lanes : lane_counts_) {
    const codegen::Pointer output = address_at(builder, position++, to_);
    builder.loop(0, length, lanes, [&](Value i) {
      std::vector<Value> operands;
      for (const codegen::Pointer& input : inputs) operands.push_back((input + i).load(lanes));
      (output + i).store(emit_elementwise(op_, to_, operands, library));
    });
  }
}

std::vector<Column> ElementwiseMap::operator()(std::span<const Column> operands) const {
  const std::size_t length = operands.front().size();
  const std::size_t padded = (length + max_lanes - 1) / max_lanes * max_lanes;
  std::vector<Packed> buffers;
  for (int k = 0; k < info(op_).operands; ++k) {
    buffers.push_back(pack(operands[k], operand_dtype(k), padded));
  }
  buffers.resize(operands.size() + lane_counts_.size(), pack({}, to_, padded));

  std::vector<const void*> addresses{&padded, codegen::math_table({target_})};
  for (const Packed& buffer : buffers) addresses.push_back(buffer.data());
  function_(addresses);

  std::vector<Column> results;
  for (const Packed& buffer : std::span(buffers).subspan(operands.size())) {
    results.push_back(unpack(buffer, to_, length));
  }
  return results;
}

}  // namespace weft::test
