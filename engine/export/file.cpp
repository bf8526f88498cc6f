#include "engine/export/file.hpp"

#include <cstring>
#include <mutex>
#include <set>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "engine/eval/evaluate.hpp"
#include "engine/graph/primitives.hpp"

namespace weft::exported {
namespace {

using nlohmann::json;
using Site = primitive::CheckSite;

constexpr std::uint64_t format_version = 1;
constexpr int most_json_depth = 400;
constexpr std::int64_t most_size = detail::max_elements;

constexpr std::array<std::string_view, 6> check_names{
    "index", "run_time_index", "lengths_differ", "bad_value", "does_not_fit", "bad_matrix"};

std::string_view name_in_file(DType x) { return detail::name_of(x); }
std::string_view name_in_file(ir::Primitive x) { return name_of(x); }
std::string_view name_in_file(ir::Op x) { return ir::info(x).name; }
std::string_view name_in_file(ir::Combine x) { return name_of(x); }
std::string_view name_in_file(Site::Kind x) { return check_names[static_cast<int>(x)]; }
std::string_view name_in_file(Formula::Step x) { return Formula::step_names[static_cast<int>(x)]; }

/// The enumerator, up to `last`, that has this name.
template <class Enum>
Enum named(const json& name, Enum last) {
  const auto& text = name.get_ref<const std::string&>();
  for (int k = 0; k <= static_cast<int>(last); ++k) {
    if (name_in_file(static_cast<Enum>(k)) == text) return static_cast<Enum>(k);
  }
  throw IOError(fmt::format("it names {}, which this release does not know", name.dump()));
}

/// A node keeps a check's strings for as long as it likes.
const char* lasting(const json& text) {
  static auto& texts = *new std::set<std::string>;
  static constinit std::mutex mutex;
  const std::scoped_lock lock(mutex);
  return texts.insert(text.get<std::string>()).first->c_str();
}

std::int64_t integer_in(const json& number) {
  if (!number.is_number_integer()) throw IOError("it has something else where an integer belongs");
  return number.get<std::int64_t>();
}

/// An absent list is empty.
template <class T = std::int64_t>
std::vector<T> integers_in(const json& object, const char* key) {
  std::vector<T> numbers;
  if (const auto list = object.find(key); list != object.end()) {
    for (const json& number : *list) numbers.push_back(detail::saturate<T>(integer_in(number)));
  }
  return numbers;
}

int index_in(const json& object, const char* key) {
  return object.contains(key) ? detail::saturate<int>(integer_in(object[key])) : ir::none;
}

Sizes sizes_in(const json& object, const char* key, std::int64_t most = most_size) {
  const std::vector list = integers_in(object, key);
  if (list.size() > most_names ||
      std::ranges::any_of(list, [&](auto n) { return n < 0 || n > most; }))
    throw IOError(fmt::format("its \"{}\" is out of range", key));
  Sizes sizes{};
  std::ranges::copy(list, sizes.begin());
  return sizes;
}

Box box_in(const json& piece, std::size_t names) {
  Box box{sizes_in(piece, "least"), sizes_in(piece, "most")};
  if (names > 1) box.ties = sizes_in(piece, "ties", most_names - 1);
  if (!std::ranges::equal(box.ties, no_ties, std::less_equal())) throw IOError("it has bad ties");
  return box;
}

json list_of(std::span<const std::int64_t> numbers) {
  return std::vector(numbers.begin(), numbers.end());
}

json json_of(const ArrayType& type) {
  return {{"dtype", name_in_file(type.dtype)}, {"shape", list_of(type.shape)}};
}

ArrayType type_in(const json& object, std::int64_t least_extent) {
  const std::vector shape = integers_in(object, "shape");
  const auto is_bad = [&](std::int64_t n) { return n < least_extent || n > most_size; };
  if (shape.size() > detail::max_rank || std::ranges::any_of(shape, is_bad))
    throw IOError("it has a bad shape");
  return {named(object.at("dtype"), complex128), shape};
}

json json_of(const Body& body) {
  json nodes = json::array();
  for (ir::NodeId id = 0; id < body.graph.size(); ++id) {
    const ir::Node& node = body.graph[id];
    const auto& [argument, capture, place, site, inner] = body.sources[id];
    json& out = nodes.emplace_back(json_of({node.dtype, ir::pinned(node.shape)}));
    out["kind"] = name_in_file(node.kind);
    if (!node.operands.empty())
      out["operands"] =
          list_of(std::vector<std::int64_t>(node.operands.begin(), node.operands.end()));
    if (!node.attributes.empty()) out["attributes"] = list_of(ir::pinned(node.attributes));
    if (node.op != ir::Op::cast) out["op"] = name_in_file(node.op);
    if (node.combine != ir::Combine::add) out["combine"] = name_in_file(node.combine);
    if (body.numbers[id] != 0) out["bits"] = static_cast<std::int64_t>(body.numbers[id]);
    if (argument != ir::none) out["argument"] = argument;
    if (capture != ir::none) out["capture"] = capture;
    if (inner) out["body"] = json_of(*inner);
    if (node.kind != ir::Primitive::check) continue;
    json& check = out["check"] = {{"kind", name_in_file(site.kind)},
                                  {"text", site.operation},
                                  {"axis", site.axis},
                                  {"extent", site.extent},
                                  {"signed", site.is_signed}};
    if (site.file != nullptr)
      check["file"] = std::filesystem::path(site.file).filename().string(),
      check["line"] = site.line;
  }
  return {{"nodes", std::move(nodes)},
          {"outputs", list_of(std::vector<std::int64_t>(body.outputs.begin(), body.outputs.end()))},
          {"captures", body.captures}};
}

Site site_in(const json& check) {
  const Site site{
      lasting(check.at("text")),      index_in(check, "axis"),
      integer_in(check.at("extent")), check.contains("file") ? lasting(check["file"]) : nullptr,
      index_in(check, "line"),        named(check.at("kind"), Site::Kind::bad_matrix),
      check.at("signed").get<bool>()};
  std::string rest = site.operation;
  if (const std::size_t hole = rest.find("{}"); hole != std::string::npos) rest.erase(hole, 2);
  if (site.kind == Site::Kind::bad_matrix && rest.find_first_of("{}") != std::string::npos)
    throw IOError("it has a malformed message");
  return site;
}

Body body_in(const json& graph) {
  Body body;
  for (const json& in : graph.at("nodes")) {
    ir::Node& node = body.graph[body.graph.add(
        {named(in.at("kind"), ir::Primitive::result), named(in.at("dtype"), complex128),
         ir::dims(integers_in(in, "shape")), integers_in<int>(in, "operands"),
         ir::dims(integers_in(in, "attributes"))})];
    if (in.contains("op")) node.op = named(in["op"], ir::Op::less_equal);
    if (in.contains("combine")) node.combine = named(in["combine"], ir::Combine::assign);
    body.numbers.push_back(in.contains("bits") ? integer_in(in["bits"]) : 0);
    Body::Source& source =
        body.sources.emplace_back(Body::Source{index_in(in, "argument"), index_in(in, "capture")});
    if (node.kind == ir::Primitive::check) source.site = site_in(in.at("check"));
    if (in.contains("body")) source.body = std::make_shared<const Body>(body_in(in["body"]));
  }
  body.outputs = integers_in<int>(graph, "outputs");
  body.captures = std::max(index_in(graph, "captures"), 0);
  return body;
}

json json_of(std::size_t number, const Formula& formula) {
  json out{{"number", number}, {"terms", json::array()}};
  for (const auto& [coefficient, degrees] : formula.whole.terms)
    out["terms"].push_back({{"coefficient", coefficient}, {"degrees", list_of(degrees)}});
  for (const Formula::Step step : formula.steps) out["steps"].push_back(name_in_file(step));
  if (!formula.steps.empty()) out["constant"] = std::bit_cast<std::int64_t>(formula.constant);
  return out;
}

Formula formula_in(const json& in) {
  Formula formula;
  for (const json& term : in.at("terms"))
    formula.whole.terms.push_back(
        {integer_in(term.at("coefficient")), sizes_in(term, "degrees", most_degree)});
  if (!in.contains("steps")) return formula;
  for (const json& step : in["steps"]) formula.steps.push_back(named(step, Formula::Step::under));
  formula.constant = std::bit_cast<double>(integer_in(in.at("constant")));
  return formula;
}

std::string text_of(const json& value) {
  return value.dump(-1, ' ', false, json::error_handler_t::replace);
}

/// Gives what `read` makes of the text's JSON.
auto read_json(const std::string& text, auto read) try {
  const auto screen = [](int depth, json::parse_event_t /*event*/, const json& /*parsed*/) {
    if (depth > most_json_depth) throw IOError("it is nested too deeply");
    return true;
  };
  return read(json::parse(text.data(), text.data() + text.size(), screen));
} catch (const json::exception& error) {
  throw IOError(fmt::format("it is malformed: {}", error.what()));
}

Array constant_in(const ArrayType& type, std::span<const std::byte> bytes) {
  std::uint64_t wanted = itemsize(type.dtype), bound = 1;
  for (const std::uint64_t extent : type.shape) {
    wanted *= extent;
    if (__builtin_mul_overflow(bound, std::max<std::uint64_t>(extent, 1), &bound) ||
        bound > most_size)
      throw IOError("it has a bad shape");
  }
  if (wanted != bytes.size()) throw IOError("a constant has the wrong length");
  auto buffer = std::make_shared<runtime::Buffer>(bytes.size());
  std::ranges::copy(bytes, buffer->data());
  return primitive::input(std::move(buffer), type.shape, type.dtype);
}

}  // namespace

std::vector<std::byte> serialise(const Contents& contents) {
  json head{{"signature", contents.signature}, {"results", contents.results}};
  for (const char* list : {"names", "arguments", "pieces", "constants"}) head[list] = json::array();
  for (const std::string& name : contents.names) head["names"].push_back(name);
  for (const ArrayType& type : contents.arguments) head["arguments"].push_back(json_of(type));
  for (const auto& [box, form, refusal] : contents.pieces)
    head["pieces"].push_back({{"least", list_of(box.least)},
                              {"most", list_of(box.most)},
                              {"ties", list_of(box.ties)},
                              {"refusal", refusal}});
  for (const Array& x : contents.constants)
    head["constants"].push_back(json_of({x.dtype(), x.shape()}));

  runtime::ContainerWriter out;
  out.string(text_of(head));
  for (const Piece& piece : contents.pieces) out.string(piece.form);
  for (const Array& x : contents.constants)
    out.string(std::span(engine::elements(x)->data(), x.size() * itemsize(x.dtype())));
  out.string(contents.bundle);
  return std::move(out).finish(file_kind, format_version);
}

Contents parse(std::span<const std::byte> file) {
  runtime::ContainerReader in(file, file_kind);
  if (in.version() != format_version) {
    throw IOError(fmt::format("it is in format {}, and this release of Weft reads only format {}",
                              in.version(), format_version));
  }
  return read_json(in.text(), [&](const json& head) {
    Contents contents{head.at("signature").get<std::string>()};
    for (const json& name : head.at("names")) contents.names.push_back(name.get<std::string>());
    if (contents.names.size() > most_names) throw IOError("it has too many free sizes");
    for (const json& type : head.at("arguments"))
      contents.arguments.push_back(type_in(type, -std::ssize(contents.names)));
    contents.results = std::max(index_in(head, "results"), 0);
    for (const json& piece : head.at("pieces"))
      contents.pieces.push_back({box_in(piece, contents.names.size()), in.text(),
                                 piece.at("refusal").get<std::string>()});
    for (const json& type : head.at("constants"))
      contents.constants.push_back(constant_in(type_in(type, 0), in.string()));
    contents.bundle = in.string();
    return contents;
  });
}

std::string serialise(const Form& form) {
  json out{{"graph", json_of(form.body)}, {"origin", list_of(form.origin)}};
  for (const char* list : {"constants", "lengths", "formulas"}) out[list] = json::array();
  for (const int constant : form.constants) out["constants"].push_back(constant);
  for (const auto& [result, axis] : form.lengths)
    out["lengths"].push_back({{"result", result}, {"axis", axis}});
  for (const auto& [number, formula] : form.formulas)
    out["formulas"].push_back(json_of(number, formula));
  return text_of(out);
}

Form parse_form(const std::string& text) {
  return read_json(text, [](const json& in) {
    Form form{
        body_in(in.at("graph")), integers_in<int>(in, "constants"), {}, sizes_in(in, "origin")};
    for (const json& length : in.at("lengths"))
      form.lengths.emplace_back(index_in(length, "result"), index_in(length, "axis"));
    for (const json& formula : in.at("formulas"))
      form.formulas[index_in(formula, "number")] = formula_in(formula);
    return form;
  });
}

}  // namespace weft::exported
