#include "engine/export/samples.hpp"

#include <algorithm>

#include <weft/interpreter.hpp>

#include "engine/eval/evaluate.hpp"
#include "engine/export/call.hpp"
#include "engine/graph/choices.hpp"
#include "engine/graph/fail.hpp"

namespace weft::exported {
namespace {

using detail::Handle;

/// The trace's body, with a node for every output.
Body body_of(const transforms::Trace& trace, const Arrays& arguments) {
  Body body = trace.body;
  body.outputs.clear();
  for (const auto& [index, number, argument, fixed] : trace.outputs) {
    if (index != ir::none) {
      body.outputs.push_back(trace.body.outputs[index]);
      continue;
    }
    const detail::Node& x = Handle::node(argument != ir::none ? arguments[argument] : fixed);
    body.outputs.push_back(
        body.graph.add({argument != ir::none ? ir::Primitive::input : ir::Primitive::number,
                        x.dtype, ir::dims(x.shape)}));
    body.sources.push_back({argument});
    body.numbers.push_back(x.bits);
  }
  return body;
}

/// Appends all of the body but its numbers.
void list_structure(const Body& body, std::vector<std::int64_t>& words) {
  const auto add = [&](auto... parts) { (words.push_back(static_cast<std::int64_t>(parts)), ...); };
  add(body.graph.size(), body.outputs.size(), body.captures);
  words.insert(words.end(), body.outputs.begin(), body.outputs.end());
  for (ir::NodeId id = 0; id < body.graph.size(); ++id) {
    const ir::Node& node = body.graph[id];
    const auto& [argument, capture, place, site, inner] = body.sources[id];
    if (node.kind == ir::Primitive::transfer)
      ops::fail<DeviceError>("export_function", "the function moves an array to another device");
    add(node.kind, node.dtype, node.op, node.combine, node.rank(), node.attributes.size(),
        node.operands.size(), argument, capture);
    words.insert(words.end(), node.operands.begin(), node.operands.end());
    if (node.kind == ir::Primitive::check)
      add(runtime::Digest::of(site.operation).low, site.axis, site.line, site.kind, site.is_signed);
    if (inner) list_structure(*inner, words);
  }
}

}  // namespace

Samples::Samples(Contents& contents, const Function& f, const Sizes& example, int place)
    : contents_(contents), f_(f), place_(place) {
  const Sample& sample = samples_[example] = trace_at(example);
  contents.results =
      sample.skeleton->form.body.outputs.size() - sample.skeleton->form.lengths.size();
}

const Sample& Samples::at(const Sizes& sizes) {
  const auto [entry, is_new] = samples_.try_emplace(sizes);
  Sample& sample = entry->second;
  if (!is_new) return sample;
  try {
    sample = trace_at(sizes);
    const Form& form = sample.skeleton->form;
    if (form.body.outputs.size() - form.lengths.size() != contents_.results)
      throw ValueError("it gives another number of results");
  } catch (const detail::Interrupted&) {
    throw;
  } catch (const OutOfMemory&) {
    throw;
  } catch (const Error& error) {
    sample = {.refusal =
                  fmt::format("at {}: {}", describe(contents_.names, {sizes, sizes}), error.what()),
              .is_too_large = dynamic_cast<const engine::TooLarge*>(&error) != nullptr};
  }
  return sample;
}

Sample Samples::trace_at(const Sizes& sizes) {
  const Arrays arguments = arguments_at(contents_, sizes, place_);
  const transforms::Trace trace = trace_of(f_, arguments);
  if (trace.is_followed)
    ops::fail<TraceError>("export_function",
                          "the function uses an array that a transform around it follows");
  Skeleton skeleton{{.lengths = trace.lengths}, {}};
  Sample sample;
  skeleton.form.body =
      with_numbers(body_of(trace, arguments), [&](std::int64_t number, DType dtype) {
        skeleton.dtypes.push_back(dtype);
        return sample.numbers.emplace_back(number);
      });
  std::vector<std::int64_t> structure;
  list_structure(skeleton.form.body, structure);
  for (const Array& x : trace.captures)
    structure.push_back(skeleton.form.constants.emplace_back(constant_for(x)));
  for (const auto& [result, axis] : trace.lengths)
    structure.insert(structure.end(), {static_cast<std::int64_t>(result), axis});
  sample.skeleton = &skeletons_
                         .try_emplace(runtime::Digest::of(std::as_bytes(std::span(structure))),
                                      std::move(skeleton))
                         .first->second;
  return sample;
}

int Samples::constant_for(const Array& capture) {
  const auto is_it = [&](const Array& x) { return Handle::held(x) == Handle::held(capture); };
  if (const auto found = std::ranges::find_if(captures_, is_it); found != captures_.end())
    return static_cast<int>(found - captures_.begin());
  const std::shared_ptr elements = engine::elements(capture);
  const std::span bytes(elements->data(), capture.size() * itemsize(capture.dtype()));
  const auto [entry, is_new] = constants_.try_emplace(
      runtime::Digest::of(fmt::format("{} {} {}", capture.dtype(), capture.shape(),
                                      runtime::Digest::of(bytes).hex())),
      static_cast<int>(captures_.size()));
  if (is_new) {
    captures_.push_back(capture);
    contents_.constants.push_back(capture.to(Device::cpu()));
  }
  return entry->second;
}

}  // namespace weft::exported
