#include "engine/io/npy.hpp"

#include <algorithm>
#include <memory>

#include <fmt/format.h>
#include <weft/io.hpp>

#include "engine/eval/evaluate.hpp"
#include "engine/graph/place.hpp"
#include "engine/graph/primitives.hpp"
#include "engine/io/npy_header.hpp"
#include "runtime/system/file.hpp"

namespace weft {
namespace io {
namespace {

template <int size>
void swap_bytes(std::span<std::byte> data) {
  for (auto item = data.begin(); item != data.end(); item += size) std::reverse(item, item + size);
}

/// Puts elements in the form that kernels rely on: little-endian, and bools as 0 or 1.
void normalise(std::span<std::byte> data, const NpyHeader& header) {
  if (header.dtype == bool_) {
    for (std::byte& flag : data) flag = std::min(flag, std::byte{1});
  }
  if (!header.big_endian) return;
  const int size = itemsize(detail::real_dtype(header.dtype));
  if (size == 2) swap_bytes<2>(data);
  if (size == 4) swap_bytes<4>(data);
  if (size == 8) swap_bytes<8>(data);
}

}  // namespace

Array read_npy(std::uint64_t size, const std::function<void(std::span<std::byte>)>& read) {
  std::string start;
  const auto read_up_to = [&](std::uint64_t end) {
    const std::size_t known = start.size();
    start.resize(std::min(end, size));
    read(std::as_writable_bytes(std::span(start).subspan(known)));
  };
  read_up_to(npy_prefix_bytes);
  read_up_to(npy_header_bytes(start));
  NpyHeader header = parse_npy_header(start);

  if (header.data_bytes() > size - start.size()) {
    throw IOError(fmt::format("cut short: {} of shape {} takes {} bytes, but {} follow the header",
                              detail::name_of(header.dtype), detail::to_string(header.shape),
                              header.data_bytes(), size - start.size()));
  }
  auto buffer = std::make_shared<runtime::Buffer>(header.data_bytes());
  const std::span data(buffer->data(), buffer->bytes());
  read(data);
  normalise(data, header);
  buffer = engine::moved_to(std::move(buffer), engine::default_place());

  if (!header.fortran_order) return primitive::input(std::move(buffer), header.shape, header.dtype);
  std::ranges::reverse(std::span(header.shape.data(), header.shape.size()));
  return primitive::input(std::move(buffer), header.shape, header.dtype).transpose();
}

NpyBytes::NpyBytes(const Array& x, std::string_view operation) {
  if (x.dtype() == bfloat16) {
    throw DTypeError(
        fmt::format("{}: NumPy's files cannot hold bfloat16; use save_safetensors, or "
                    "astype(float32), which keeps every value",
                    operation));
  }
  header = format_npy_header(x.dtype(), x.shape());
  buffer = engine::elements(x);
  elements = {buffer->data(), buffer->bytes()};
}

}  // namespace io

Array load_npy(const std::filesystem::path& path) {
  return runtime::naming_errors("load_npy: cannot read", path, [&] {
    runtime::InputFile file(path);
    return io::read_npy(file.size(), [&](std::span<std::byte> bytes) { file.read(bytes); });
  });
}

void save_npy(const std::filesystem::path& path, const Array& x) {
  const auto bytes = detail::allocating("save_npy", [&] { return io::NpyBytes(x, "save_npy"); });
  runtime::naming_errors("save_npy: cannot write", path, [&] {
    runtime::DraftFile file(path);
    file.write(std::as_bytes(std::span(bytes.header)));
    file.write(bytes.elements);
    file.commit();
  });
}

}  // namespace weft
