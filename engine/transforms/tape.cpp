#include "engine/transforms/tape.hpp"

#include <mutex>
#include <utility>
#include <vector>

#include <weft/creation.hpp>

#include "engine/transforms/derivatives.hpp"
#include "engine/transforms/watcher.hpp"

namespace weft::transforms {

class Tape::History final : public Watcher {
 public:
  History() : Watcher(false) {}

  bool follow(Node& node) override {
    if (!ir::is_float(node.dtype) || primitive::stops_gradients(node)) return false;
    Operation operation{{node.kind,
                         node.dtype,
                         {node.shape.begin(), node.shape.end()},
                         {},
                         node.attributes,
                         node.op,
                         node.combine},
                        {},
                        Handle::adopt(Handle::retain(node))};
    for (Node* operand : node.operands.all())
      operation.operands.push_back(Handle::adopt(Handle::retain(*operand)));
    const std::lock_guard lock(mutex_);
    if (is_open()) operations_.push_back(std::move(operation));
    return is_open();
  }

  /// The nodes refer to their history and it to them, so it has to be emptied to be freed.
  std::vector<Operation> take() {
    const std::lock_guard lock(mutex_);
    close();
    return std::exchange(operations_, {});
  }

 private:
  std::mutex mutex_;
  std::vector<Operation> operations_;
};

Tape::Tape() : history_(std::make_shared<History>()) {}

Tape::~Tape() { history_->take(); }

Array Tape::variable(const Array& x) {
  Array fresh = primitive::alias(x);
  watch(Handle::node(fresh), history_);
  return fresh;
}

Arrays Tape::pull_back(std::span<const Array> outputs, std::span<const Array> cotangents,
                       std::span<const Array> variables) {
  std::vector<Operation> operations = history_->take();
  Cotangents sums(*history_);
  for (std::size_t k = 0; k < outputs.size(); ++k) {
    if (sums.wants(outputs[k])) sums.add(outputs[k], cotangents[k]);
  }
  // Each operation is dropped once it is done with, or its arrays would look held to the passes.
  for (; !operations.empty(); operations.pop_back()) {
    const Operation& operation = operations.back();
    if (const std::optional<Array> g = sums.take(operation.result)) {
      differentiate(operation, *g, sums);
    }
  }
  Arrays results;
  for (const Array& x : variables) {
    std::optional<Array> sum = sums.take(x);
    results.push_back(sum ? std::move(*sum) : zeros_like(x));
  }
  return results;
}

}  // namespace weft::transforms
