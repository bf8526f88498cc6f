#include "engine/export/call.hpp"

#include <algorithm>

#include <fmt/ranges.h>

#include "engine/graph/fail.hpp"
#include "engine/graph/place.hpp"

namespace weft::exported {
namespace {

template <class E>
[[noreturn]] void refuse_call(const Contents& contents, const std::string& cause) {
  ops::fail<E>("imported function", "{}. It is {}", cause, contents.signature);
}

const Piece* piece_at(const Contents& contents, const Sizes& sizes) {
  const auto piece = std::ranges::find_if(
      contents.pieces, [&](const Piece& x) { return x.box.holds(sizes, contents.names.size()); });
  return piece != contents.pieces.end() ? &*piece : nullptr;
}

const Piece& piece_for(const Contents& contents, const Sizes& sizes) {
  const Piece* piece = piece_at(contents, sizes);
  if (piece != nullptr && piece->refusal.empty()) return *piece;
  const std::string given = describe(contents.names, Box{sizes, sizes});
  if (piece != nullptr)
    refuse_call<ShapeError>(
        contents, fmt::format("it does not take {}; when it was exported it said, {}", given,
                              piece->refusal));
  if (contents.pieces.empty()) throw IOError("it has no graph");
  Box all{contents.pieces.front().box.least};
  for (const Piece& x : contents.pieces) {
    for (int k = 0; k < most_names; ++k) {
      all.least[k] = std::min(all.least[k], x.box.least[k]);
      all.most[k] = std::max(all.most[k], x.box.most[k]);
    }
  }
  refuse_call<ShapeError>(contents, fmt::format("it was exported for {}, not for {}",
                                                describe(contents.names, all), given));
}

/// Kernels trust an input's type.
Arrays inputs_for(const Body& body, const Arrays& captures, const Arrays& arguments) {
  for (ir::NodeId id = 0; id < body.graph.size(); ++id) {
    const auto [argument, capture] = std::pair(body.sources[id].argument, body.sources[id].capture);
    if (argument == ir::none && capture == ir::none) continue;
    const Arrays& given = capture != ir::none ? captures : arguments;
    const std::size_t k = std::max(argument, capture);
    if (k >= given.size() || given[k].dtype() != body.graph[id].dtype ||
        given[k].shape() != Shape(ir::pinned(body.graph[id].shape)))
      throw IOError("its graph does not match its arguments or constants");
  }
  Arrays inputs = captures;
  inputs.insert(inputs.end(), arguments.begin(), arguments.end());
  return inputs;
}

}  // namespace

std::string describe(const std::vector<std::string>& names, const ArrayType& type) {
  std::vector<std::string> extents;
  for (const std::int64_t n : type.shape) {
    extents.push_back(n >= 0                               ? std::to_string(n)
                      : free_extent(n) < std::ssize(names) ? names[free_extent(n)]
                                                           : "?");
  }
  return fmt::format("{}[{}]", type.dtype, fmt::join(extents, ", "));
}

Sizes sizes_of(const Contents& contents, const std::vector<ArrayType>& arguments) {
  if (arguments.size() != contents.arguments.size())
    refuse_call<ValueError>(contents, fmt::format("it takes {} arguments, not {}",
                                                  contents.arguments.size(), arguments.size()));
  std::array<std::optional<std::int64_t>, most_names> found;
  for (std::size_t k = 0; k < arguments.size(); ++k) {
    const ArrayType &given = arguments[k], &wanted = contents.arguments[k];
    const auto mismatch = [&](const std::string& more = "") {
      return fmt::format("argument {} is {}, but must be {}{}", k, describe({}, given),
                         describe(contents.names, wanted), more);
    };
    if (given.dtype != wanted.dtype) refuse_call<DTypeError>(contents, mismatch());
    if (given.shape.size() != wanted.shape.size()) refuse_call<ShapeError>(contents, mismatch());
    for (std::size_t axis = 0; axis < given.shape.size(); ++axis) {
      const std::int64_t n = given.shape[axis], name = free_extent(wanted.shape[axis]);
      if (n < 0 || (name < 0 && n != wanted.shape[axis]))
        refuse_call<ShapeError>(contents, mismatch());
      if (name < 0) continue;
      if (const std::int64_t earlier = found[name].value_or(n); n != earlier)
        refuse_call<ShapeError>(
            contents, mismatch(fmt::format(" with {} = {}", contents.names[name], earlier)));
      found[name] = n;
    }
  }
  return {found[0].value_or(0), found[1].value_or(0), found[2].value_or(0)};
}

bool takes(const Contents& contents, const Sizes& sizes) {
  const Piece* piece = piece_at(contents, sizes);
  return piece != nullptr && piece->refusal.empty();
}

std::vector<ArrayType> types_of(const Arrays& arrays) {
  std::vector<ArrayType> types;
  types.reserve(arrays.size());
  for (const Array& x : arrays) types.push_back({x.dtype(), x.shape()});
  return types;
}

Arrays arguments_at(const Contents& contents, const Sizes& sizes, int place) {
  Arrays arguments;
  for (auto [dtype, shape] : contents.arguments) {
    for (std::int64_t& n : shape) n = n < 0 ? sizes[free_extent(n)] : n;
    arguments.push_back(primitive::placed(primitive::number(0, dtype, shape), place));
  }
  return arguments;
}

int place_of(const Arrays& arguments) {
  int place = engine::anywhere;
  for (const Array& x : arguments) place = engine::shared(place, engine::place_of(x));
  return engine::resolved(place);
}

Arrays build(const Contents& contents, const Arrays& constants, const Arrays& arguments) {
  const Sizes sizes = sizes_of(contents, types_of(arguments));
  const int place = place_of(arguments);
  const Form form = parse_form(piece_for(contents, sizes).form);
  const Body body = form.at(sizes, place);
  const auto is_bad = [&](const auto& length) {
    return length.first >= contents.results ||
           static_cast<std::size_t>(length.second) >= detail::max_rank;
  };
  if (body.outputs.size() != contents.results + form.lengths.size() ||
      std::ranges::any_of(form.lengths, is_bad))
    throw IOError("its graph has the wrong results");
  Arrays captures;
  for (const std::size_t k : form.constants) {
    if (k < constants.size()) captures.push_back(constants[k]);
  }
  if (captures.size() != body.captures) throw IOError("its graph has the wrong constants");
  Arrays results;
  for (const Array& y : transforms::instantiate(body, inputs_for(body, captures, arguments)))
    results.push_back(primitive::placed(y, place));
  transforms::cut_to_lengths(results, form.lengths);
  return results;
}

detail::FlatFunction flattened(const Function& f) {
  return [&f](const detail::Flat& arguments) { return detail::flat(f(arguments.arrays())); };
}

transforms::Trace trace_of(const Function& f, const Arrays& arguments) {
  return transforms::trace(detail::flat(arguments), flattened(f));
}

std::vector<ArrayType> result_types(const Contents& contents, const Function& f,
                                    const Sizes& sizes) {
  std::vector<ArrayType> types;
  const auto note_types = [&](const Arrays& arguments) {
    for (const Array& y : f(arguments)) types.push_back({y.dtype(), engine::shape_of(y)});
    return Arrays();
  };
  trace_of(note_types, arguments_at(contents, sizes, runtime::on_host));
  return types;
}

}  // namespace weft::exported
