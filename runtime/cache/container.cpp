#include "runtime/cache/container.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include <fmt/format.h>
#include <weft/error.hpp>

#include "runtime/cache/digest.hpp"
#include "runtime/system/file.hpp"

namespace weft::runtime {
namespace {

struct ContainerHeader {
  std::array<char, 8> magic;
  Digest checksum;
  std::uint64_t size, version;
};

Digest checksum_of_container(std::span<const std::byte> file) {
  return Digest::of(file.subspan(offsetof(ContainerHeader, size)));
}

void require_magic(std::span<const std::byte> bytes, FileKind kind) {
  const std::size_t known = std::min(bytes.size(), kind.magic.size());
  if (!std::ranges::equal(bytes.first(known), std::as_bytes(std::span(kind.magic)).first(known)))
    throw IOError(fmt::format("it is not {}", kind.name));
}

}  // namespace

ContainerWriter::ContainerWriter() : bytes_(sizeof(ContainerHeader)) {}

void ContainerWriter::append(std::span<const std::byte> more) {
  bytes_.resize(bytes_.size() + more.size());
  std::ranges::copy(more, bytes_.end() - std::ssize(more));
}

std::vector<std::byte> ContainerWriter::finish(FileKind kind, std::uint64_t version) && {
  ContainerHeader header{{}, {}, bytes_.size(), version};
  std::ranges::copy(kind.magic, header.magic.begin());
  std::memcpy(bytes_.data(), &header, sizeof header);
  header.checksum = checksum_of_container(bytes_);
  std::memcpy(bytes_.data(), &header, sizeof header);
  return std::move(bytes_);
}

ContainerReader::ContainerReader(std::span<const std::byte> file, FileKind kind) : rest_(file) {
  require_magic(file, kind);
  const auto header = value<ContainerHeader>();
  if (header.size > file.size())
    throw IOError(fmt::format("it is cut short, at {} of {} bytes", file.size(), header.size));
  if (header.checksum != checksum_of_container(file))
    throw IOError("it has been altered: its checksum does not match");
  version_ = header.version;
}

std::string ContainerReader::text() {
  const std::span bytes = string();
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

std::span<const std::byte> ContainerReader::take(std::uint64_t count) {
  if (count > rest_.size()) throw IOError("it is cut short");
  return std::exchange(rest_, rest_.subspan(count)).first(count);
}

std::vector<std::byte> read_container(const std::filesystem::path& path, FileKind kind) {
  InputFile file(path);
  std::vector<std::byte> bytes(std::min<std::uint64_t>(file.size(), kind.magic.size()));
  file.read(bytes);
  require_magic(bytes, kind);
  const std::size_t start = bytes.size();
  bytes.resize(file.size());
  file.read(std::span(bytes).subspan(start));
  return bytes;
}

}  // namespace weft::runtime
