// A routine with two results, added as docs/architecture.md says.
#include "tests/primitives/sincos.hpp"

#include <cmath>

#include <weft/elementwise.hpp>

#include "engine/backend/routine.hpp"
#include "engine/primitives/definition.hpp"

namespace weft {
namespace {

using namespace rules;

constexpr const char* source = R"(
struct Arguments { const double* x; double *sine, *cosine; char* scratch; long long count; };
extern "C" __global__ void both(Arguments a) {
  const long long i = blockIdx.x * 256LL + threadIdx.x;
  if (i < a.count) a.sine[i] = sin(a.x[i]), a.cosine[i] = cos(a.x[i]);
})";

struct SinCos final : engine::Routine, Derivatives {
  std::string label(const ir::Node& /*node*/) const override { return "sincos"; }

  engine::CpuWork on_cpu(const ir::Call& call, int /*threads*/) const override {
    return {[count = ir::product(call.buffers[0].shape)](engine::CallBuffers buffers, std::byte*) {
      const auto doubles = [&](int k) { return reinterpret_cast<double*>(buffers[k]); };
      for (std::int64_t i = 0; i < count; ++i)
        ::sincos(doubles(0)[i], doubles(1) + i, doubles(2) + i);
    }};
  }

  engine::GpuWork on_gpu(const ir::Call& call) const override {
    const std::int64_t count = ir::product(call.buffers[0].shape);
    const auto blocks = static_cast<std::uint32_t>(ir::divide_up(count, 256));
    return {source, {{{"both", blocks, 256, {count}}}}};
  }

  Dependence dependence(const ir::Node& /*form*/) const override { return Dependence::curved; }

  void push_forward(const Operation& operation, Differentials tangents,
                    std::span<MaybeDifferential> results) const override {
    const Differential& t = *tangents[0];
    results[0] = t.with(t.amounts * operation.results[1]);
    results[1] = t.with(t.amounts * -operation.results[0]);
  }

  void pull_back(const Operation& operation, Differentials cotangents,
                 Cotangents& sums) const override {
    const Array& x = operation.operands[0];
    if (const auto& g = cotangents[0]) sums.add(x, g->with(g->amounts * operation.results[1]));
    if (const auto& g = cotangents[1]) sums.add(x, g->with(g->amounts * -operation.results[0]));
  }
};

}  // namespace

namespace primitive {

extern const Definition sincos_routine = define<SinCos>();
extern const Definition fourier_routine, lapack_routine, matmul_routine, sort_routine;

// In place of engine/routines/table.cpp.
std::span<const Definition* const> routines() {
  static constexpr std::array table{&fourier_routine, &lapack_routine, &matmul_routine,
                                    &sort_routine, &sincos_routine};
  return table;
}

}  // namespace primitive

Arrays sincos(const Array& x) {
  const ir::Call::Type type{float64, x.shape()};
  return primitive::call(primitive::sincos_routine, {astype(x, float64)}, {type, type});
}

}  // namespace weft
