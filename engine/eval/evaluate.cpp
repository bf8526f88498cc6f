#include "engine/eval/evaluate.hpp"

#include <array>
#include <cstring>
#include <new>
#include <vector>

#include <weft/engine.hpp>

#include "engine/eval/evaluation.hpp"
#include "engine/eval/pending_checks.hpp"
#include "engine/graph/loans.hpp"
#include "engine/graph/place.hpp"
#include "runtime/cuda/gpu.hpp"

namespace weft {
namespace {

using detail::Handle;
using detail::Node;

void raise_failure(const Node& node) try {
  if (node.evaluated.load(std::memory_order_acquire) && node.failure) engine::raise(node.failure);
} catch (const std::bad_alloc&) {
  detail::raise_out_of_memory("eval");
}

void evaluate_one(Node& node) {
  if (!node.evaluated.load(std::memory_order_acquire)) engine::compute(std::array{&node});
  raise_failure(node);
}

/// On a GPU, a node counts as evaluated once its kernels are queued.
void wait_for(const Node& node) {
  if (node.evaluated.load(std::memory_order_acquire) && node.buffer->device() != runtime::on_host)
    runtime::cuda::gpu(node.buffer->device()).wait();
}

/// Copies a buffer into memory that may overlap it, and waits.
void deliver(std::shared_ptr<runtime::Buffer> source, void* destination, int device) {
  if (source->data() != destination)
    engine::spare_readers({static_cast<std::byte*>(destination), source->bytes()});
  if (device == runtime::on_host) return read(*source, destination);
  runtime::cuda::Gpu& gpu = runtime::cuda::gpu(device);
  if (source->data() != destination) {
    if (source->borrowed() || source->device() != device) source = duplicate(*source, device);
    gpu.copy(static_cast<std::byte*>(destination), source->data(), source->bytes());
  }
  gpu.wait();
}

std::vector<Node*> roots_of(std::span<const Array> arrays) try {
  std::vector<Node*> roots;
  for (const Array& x : arrays) {
    if (!Handle::node(x).loan) roots.push_back(&Handle::node(x));
  }
  return roots;
} catch (const std::bad_alloc&) {
  detail::raise_out_of_memory("eval");
}

}  // namespace

void engine::evaluate(std::span<const Array> arrays) {
  const std::vector<Node*> roots = roots_of(arrays);
  compute(roots);
  for (const Node* root : roots) raise_failure(*root);
}

std::shared_ptr<runtime::Buffer> engine::stored(const Array& x) {
  if (is_strided_loan(Handle::node(x))) return stored(primitive::copy(x));
  evaluate_one(Handle::node(x));
  return Handle::node(x).buffer;
}

std::shared_ptr<const runtime::Buffer> engine::elements(const Array& x) {
  return moved_to(stored(x), runtime::on_host);
}

std::int64_t engine::word_at(const Array& x, std::int64_t offset) {
  const runtime::Buffer& buffer = *stored(x);  // which `x` keeps
  std::int64_t word = 0;
  if (buffer.device() == runtime::on_host) {
    std::memcpy(&word, buffer.data() + offset, sizeof word);
  } else {
    runtime::cuda::gpu(buffer.device()).download(&word, buffer.data() + offset, sizeof word);
  }
  return word;
}

void engine::evaluate_into(const Array& x, void* destination, int device) try {
  Node& node = Handle::node(x);
  // A GPU updates a narrow element by way of the word around it, which may not be the caller's.
  const bool is_safe = device == runtime::on_host || itemsize(x.dtype()) >= 4;
  if (!node.evaluated.load(std::memory_order_acquire) && resolved(node.place) == device &&
      is_safe) {
    // The copy is what ends up in the caller's memory, so that no array that lives on does.
    const Array copy = primitive::copy(x);
    if (compute_into(Handle::node(copy), static_cast<std::byte*>(destination)))
      return deliver(stored(copy), destination, device);
  }
  // Overwriting what `x` borrows must not change `x`, so here it is stored first.
  deliver(stored(x), destination, device);
} catch (const std::bad_alloc&) {
  detail::raise_out_of_memory("eval");
}

Array Array::eval() const {
  if (!Handle::node(*this).loan) evaluate_one(Handle::node(*this));
  wait_for(Handle::node(*this));
  return *this;
}

void eval(const Arrays& arrays) {
  engine::evaluate(arrays);
  for (const Array& x : arrays) wait_for(Handle::node(x));
}

std::string explain(const Arrays& arrays) {
  return ir::explain(engine::plan_for(roots_of(arrays)));
}

std::string to_dot(const Arrays& arrays) { return ir::to_dot(engine::plan_for(roots_of(arrays))); }

}  // namespace weft
