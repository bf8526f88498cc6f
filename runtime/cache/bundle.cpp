// A bundle is a header and a body. Numbers are 64-bit and little-endian, and a string of bytes is
// its length and then itself.
//
//     header  "WEFTBNDL", the checksum of all that follows, the file's size, the format's version
//     body    the build, the number of targets, and for each:
//               its name, the number of kernels, and for each: its key, its image
//
// The header stays the same in every version.
#include "runtime/cache/bundle.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <utility>

#include <fmt/format.h>
#include <weft/error.hpp>

namespace weft::runtime {
namespace {

using Bytes = std::span<const std::byte>;

constexpr std::array<char, 8> magic{'W', 'E', 'F', 'T', 'B', 'N', 'D', 'L'};
constexpr std::uint64_t format_version = 1;

struct Header {
  std::array<char, 8> magic;
  Digest checksum;
  std::uint64_t size, version;
};

Digest checksum_of(Bytes file) { return Digest::of(file.subspan(offsetof(Header, size))); }

class Writer {
 public:
  void value(const auto& x) { append(std::as_bytes(std::span(&x, 1))); }
  void string(const auto& text) {
    value(std::uint64_t{text.size()});
    append(std::as_bytes(std::span(text)));
  }

  std::vector<std::byte> bytes;

 private:
  void append(Bytes more) {
    bytes.resize(bytes.size() + more.size());
    std::ranges::copy(more, bytes.end() - std::ssize(more));
  }
};

class Reader {
 public:
  explicit Reader(Bytes bytes) : rest_(bytes) {}

  template <class T = std::uint64_t>
  T value() {
    T result;
    std::memcpy(&result, take(sizeof result).data(), sizeof result);
    return result;
  }
  Bytes string() { return take(value()); }
  std::string text() {
    const Bytes bytes = string();
    return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
  }

 private:
  Bytes take(std::uint64_t count) {
    if (count > rest_.size()) throw IOError("it is cut short");
    return std::exchange(rest_, rest_.subspan(count)).first(count);
  }

  Bytes rest_;
};

}  // namespace

std::vector<std::byte> serialise(const Bundle& bundle) {
  Writer out;
  out.value(Header{});
  out.string(bundle.build);
  out.value(std::uint64_t{bundle.targets.size()});
  for (const auto& [name, images] : bundle.targets) {
    out.string(name);
    out.value(std::uint64_t{images.size()});
    std::vector<Digest> keys;
    for (const auto& [key, image] : images) keys.push_back(key);
    std::ranges::sort(keys, {}, [](const Digest& key) { return std::pair(key.high, key.low); });
    for (const Digest& key : keys) {
      out.value(key);
      out.string(images.at(key));
    }
  }
  Header header{magic, {}, out.bytes.size(), format_version};
  std::memcpy(out.bytes.data(), &header, sizeof header);
  header.checksum = checksum_of(out.bytes);
  std::memcpy(out.bytes.data(), &header, sizeof header);
  return std::move(out.bytes);
}

void require_bundle_magic(Bytes bytes) {
  const std::size_t known = std::min(bytes.size(), magic.size());
  if (!std::ranges::equal(bytes.first(known), std::as_bytes(std::span(magic)).first(known))) {
    throw IOError("it is not a Weft bundle");
  }
}

std::optional<Bundle> parse_bundle(Bytes bytes) {
  require_bundle_magic(bytes);
  Reader in(bytes);
  const auto header = in.value<Header>();
  if (header.size > bytes.size()) {
    throw IOError(fmt::format("it is cut short, at {} of {} bytes", bytes.size(), header.size));
  }
  if (header.checksum != checksum_of(bytes)) {
    throw IOError("it has been altered: its checksum does not match");
  }
  if (header.version != format_version) return std::nullopt;

  Bundle bundle{in.text(), {}};
  for (std::uint64_t targets = in.value(); targets > 0; --targets) {
    Bundle::Images& images = bundle.targets[in.text()];
    for (std::uint64_t kernels = in.value(); kernels > 0; --kernels) {
      const auto key = in.value<Digest>();
      const Bytes image = in.string();
      images.try_emplace(key, image.begin(), image.end());
    }
  }
  return bundle;
}

}  // namespace weft::runtime
