// The safetensors format: the length of a JSON header, that header, and the arrays' bytes.
#include <algorithm>
#include <cstring>
#include <set>

#include <fmt/format.h>
#include <nlohmann/json.hpp>
#include <weft/creation.hpp>
#include <weft/io.hpp>

#include "engine/eval/evaluate.hpp"
#include "engine/graph/fail.hpp"
#include "engine/graph/place.hpp"
#include "engine/graph/primitives.hpp"
#include "runtime/system/file.hpp"

namespace weft {
namespace {

using nlohmann::json;
using Bytes = std::span<const std::byte>;

/// In the order of DType.
constexpr std::array<std::string_view, 14> dtype_names{"BOOL", "I8",  "I16", "I32", "I64",
                                                       "U8",   "U16", "U32", "U64", "F16",
                                                       "BF16", "F32", "F64", "C64"};
constexpr std::string_view metadata_key = "__metadata__";
/// The format's own limit.
constexpr std::uint64_t most_header_bytes = 100'000'000;

template <class... Args>
[[noreturn]] void refuse(fmt::format_string<const Args&...> message, const Args&... args) {
  throw IOError(fmt::format(message, args...));
}

json parse_header(Bytes text) {
  std::set<std::string> names;
  const auto screen = [&](int depth, json::parse_event_t event, const json& parsed) {
    if (depth > 3) refuse("its header is nested too deeply");
    if (depth == 1 && event == json::parse_event_t::key &&
        !names.insert(parsed.get<std::string>()).second)
      refuse("its header has {} twice", parsed.dump());
    return true;
  };
  const auto* start = reinterpret_cast<const char*>(text.data());
  json header = json::parse(start, start + text.size(), screen);
  if (!header.is_object()) refuse("its header is not a JSON object");
  return header;
}

std::vector<std::uint64_t> counts_in(const json& entry, const char* key, const std::string& name) {
  const json& list = entry.at(key);
  if (!list.is_array() || !std::ranges::all_of(list, &json::is_number_unsigned))
    refuse("the {} of '{}' is not a list of counts", key, name);
  return list.get<std::vector<std::uint64_t>>();
}

Array array_in(const json& entry, const std::string& name, Bytes data,
               const std::shared_ptr<const void>& owner) {
  const auto text = entry.at("dtype").get<std::string>();
  const auto found = std::ranges::find(dtype_names, text);
  if (found == dtype_names.end()) refuse("'{}' has the dtype {}, which Weft lacks", name, text);
  const auto dtype = static_cast<DType>(found - dtype_names.begin());
  const std::vector extents = counts_in(entry, "shape", name),
                    offsets = counts_in(entry, "data_offsets", name);
  std::uint64_t size = 1;
  for (const std::uint64_t extent : extents) {
    if (extents.size() > detail::max_rank ||
        __builtin_mul_overflow(size, std::max<std::uint64_t>(extent, 1), &size) ||
        size > detail::max_elements)
      refuse("'{}' has over 32 axes or 2^48 elements", name);
  }
  const std::uint64_t bytes = std::ranges::count(extents, 0) > 0 ? 0 : size * itemsize(dtype);
  if (offsets.size() != 2 || offsets[0] > offsets[1] || offsets[1] - offsets[0] != bytes)
    refuse("the offsets of '{}' do not span its {} bytes", name, bytes);
  if (offsets[1] > data.size())
    refuse("cut short: '{}' ends at byte {} of the data, but there are {}", name, offsets[1],
           data.size());

  const Bytes own = data.subspan(offsets[0], bytes);
  std::shared_ptr<runtime::Buffer> buffer;
  if (dtype == bool_ || bytes == 0 ||
      reinterpret_cast<std::uintptr_t>(own.data()) % itemsize(dtype) != 0) {
    buffer = std::make_shared<runtime::Buffer>(bytes);
    std::ranges::transform(own, buffer->data(), [&](std::byte x) {
      return dtype == bool_ ? std::min(x, std::byte{1}) : x;
    });
    return primitive::input(engine::moved_to(std::move(buffer), engine::default_place()), extents,
                            dtype);
  }
  const Array mapped = borrow(own.data(), extents, dtype, {}, owner);
  return engine::default_place() == runtime::on_host ? mapped : mapped.to(default_device());
}

Safetensors read_safetensors(const runtime::InputFile& file) try {
  std::uint64_t length = 0;
  if (file.size() < sizeof length) refuse("it has only {} bytes", file.size());
  const std::shared_ptr<const std::byte> mapping = file.map();
  std::memcpy(&length, mapping.get(), sizeof length);
  const Bytes rest(mapping.get() + sizeof length, file.size() - sizeof length);
  if (std::string_view(reinterpret_cast<const char*>(mapping.get()), file.size())
          .starts_with("version https://git-lfs"))
    refuse("it is a Git LFS pointer, and not the file itself; run git lfs pull");
  if (length > most_header_bytes)
    refuse("it is not a safetensors file: its header would take {} bytes", length);
  if (length > rest.size())
    refuse("cut short: its header takes {} bytes, but {} follow", length, rest.size());
  Safetensors result;
  const json header = parse_header(rest.first(length));
  for (const auto& [name, entry] : header.items()) {
    if (name != metadata_key) {
      result.arrays.emplace(name, array_in(entry, name, rest.subspan(length), mapping));
    } else if (!entry.is_null()) {
      entry.get_to(result.metadata);
    }
  }
  return result;
} catch (const json::exception& error) {
  refuse("its header is damaged: {}", std::string_view(error.what()).substr(0, 300));
}

}  // namespace

Safetensors load_safetensors(const std::filesystem::path& path) {
  return runtime::naming_errors("load_safetensors: cannot read", path,
                                [&] { return read_safetensors(runtime::InputFile(path)); });
}

void save_safetensors(const std::filesystem::path& path, const std::map<std::string, Array>& arrays,
                      const std::map<std::string, std::string>& metadata) {
  constexpr const char* operation = "save_safetensors";
  runtime::naming_errors("save_safetensors: cannot write", path, [&] {
    // The widest come first, so that each is aligned with no gap before it.
    std::vector<std::pair<std::string, Array>> sorted(arrays.begin(), arrays.end());
    std::ranges::stable_sort(sorted, std::greater(),
                             [](const auto& entry) { return itemsize(entry.second.dtype()); });
    json header = json::object();
    if (!metadata.empty()) header[std::string(metadata_key)] = metadata;
    std::int64_t end = 0;
    Arrays all;
    for (const auto& [name, x] : sorted) {
      if (name == metadata_key) ops::fail<ValueError>(operation, "the name '{}' is reserved", name);
      if (x.dtype() == complex128)
        ops::fail<DTypeError>(
            operation, "the format cannot hold '{}', which is complex128; use save_npz", name);
      const Shape shape = all.emplace_back(x).shape();
      const std::int64_t start = std::exchange(end, end + x.size() * itemsize(x.dtype()));
      header[name] = {{"dtype", dtype_names[static_cast<std::size_t>(x.dtype())]},
                      {"shape", std::vector(shape.begin(), shape.end())},
                      {"data_offsets", {start, end}}};
    }
    std::string text;
    try {
      text = header.dump();
    } catch (const json::type_error&) {
      ops::fail<ValueError>(operation, "a name or some metadata is not UTF-8");
    }
    text.resize((text.size() + 7) / 8 * 8, ' ');
    const std::uint64_t length = text.size();
    if (length > most_header_bytes)
      ops::fail<ValueError>(
          operation, "the header would take {} bytes, which is over the format's limit", length);
    engine::evaluate(all);
    runtime::DraftFile file(path);
    file.write(std::as_bytes(std::span(&length, 1)));
    file.write(std::as_bytes(std::span(text)));
    for (const Array& x : all) {
      const auto buffer = engine::elements(x);
      file.write({buffer->data(), buffer->bytes()});
    }
    file.commit();
  });
}

}  // namespace weft
