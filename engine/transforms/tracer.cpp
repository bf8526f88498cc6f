#include "engine/transforms/tracer.hpp"

#include <algorithm>

#include "engine/handle.hpp"
#include "engine/ops/promote.hpp"

namespace weft::transforms {

using detail::Access;

std::vector<Operand> Tracer::stand_ins(std::span<const Operand> arguments) {
  std::vector<Operand> result;
  for (const Operand& argument : arguments) {
    const DType dtype = ops::dtype_of(argument);
    const bool weak = ops::is_weak(argument);
    const Array x =
        weak ? primitive::number(0, dtype) : primitive::stand_in(Access::array(argument));
    // An empty array is known in full from its shape.
    if (x.size() > 0) watch(Handle::node(x), shared_from_this());
    stand_ins_.push_back(&Handle::node(x));
    result.push_back(weak ? Access::traced_number(x) : x);
  }
  return result;
}

int Tracer::argument_of(const Node& node) const {
  const auto found = std::ranges::find(stand_ins_, &node);
  return found == stand_ins_.end() ? -1 : static_cast<int>(found - stand_ins_.begin());
}

void Tracer::require_fit(const Node& number, const char* operation, DType dtype) {
  const int argument = argument_of(number);
  const std::lock_guard lock(mutex_);
  const auto same = [&](const Fit& fit) { return fit.argument == argument && fit.dtype == dtype; };
  if (std::ranges::none_of(fits_, same)) fits_.push_back({argument, operation, dtype});
}

void require_fit_at_call(const char* operation, const Array& stand_in, DType dtype) {
  const Node& node = Handle::node(stand_in);
  auto& tracer = static_cast<Tracer&>(*node.watchers->front());
  if (tracer.is_open()) tracer.require_fit(node, operation, dtype);
}

}  // namespace weft::transforms
