// An .npz file is a zip archive of .npy files.
#include <algorithm>
#include <array>
#include <memory>
#include <new>
#include <variant>
#include <vector>

#include <fmt/format.h>
#include <weft/io.hpp>

#include "engine/eval/evaluate.hpp"
#include "engine/io/libzip.hpp"
#include "engine/io/npy.hpp"
#include "engine/io/npy_header.hpp"
#include "runtime/system/file.hpp"

namespace weft {
namespace io {
namespace {

constexpr std::string_view member_suffix = ".npy";

using Archive = std::unique_ptr<zip_t, decltype(Libzip::zip_discard)>;

[[noreturn]] void raise(zip_error_t* error) {
  if (libzip().zip_error_code_zip(error) == ZIP_ER_MEMORY) throw std::bad_alloc();
  throw IOError(libzip().zip_error_strerror(error));
}

[[noreturn]] void raise_error_of(const Archive& archive) {
  raise(libzip().zip_get_error(archive.get()));
}

Archive open_archive(const std::filesystem::path& path, int flags) {
  int code = 0;
  Archive archive(libzip().zip_open(path.c_str(), flags, &code), libzip().zip_discard);
  if (archive) return archive;
  // The table of contents is at the end, so an archive that is cut short does not look like one.
  constexpr int truncated = 35;  // ZIP_ER_TRUNCATED_ZIP, which headers before libzip 1.11 lack
  if (code == ZIP_ER_NOZIP) throw IOError("not a zip archive, or cut short");
  if (code == ZIP_ER_INCONS || code == truncated) throw IOError("damaged, or cut short");
  zip_error_t error;
  libzip().zip_error_init_with_code(&error, code);
  const std::unique_ptr<zip_error_t, decltype(Libzip::zip_error_fini)> held(
      &error, libzip().zip_error_fini);
  raise(&error);
}

/// The bytes of one member, in order.
class MemberStream {
 public:
  MemberStream(const Archive& archive, const zip_stat_t& entry)
      : file_(libzip().zip_fopen_index(archive.get(), entry.index, 0), libzip().zip_fclose),
        left_(entry.size) {
    if (!file_) raise_error_of(archive);
  }

  void read(std::span<std::byte> bytes) {
    while (!bytes.empty()) {
      const std::size_t count = read_some(bytes);
      if (count == 0) throw IOError("cut short: it is smaller than the archive claims");
      bytes = bytes.subspan(count);
      left_ -= count;
    }
  }

  /// Reads on past the end, which is when libzip compares the checksum.
  void finish() {
    std::vector<std::byte> unused(std::clamp<std::uint64_t>(left_, 1, piece));
    while (left_ > 0) read(std::span(unused).first(std::min<std::uint64_t>(left_, piece)));
    if (read_some(unused) > 0) throw IOError("it is larger than the archive claims");
  }

 private:
  /// Small enough to be in the cache still when libzip sums it.
  static constexpr std::size_t piece = 256 << 10;

  std::size_t read_some(std::span<std::byte> bytes) {
    const auto count = libzip().zip_fread(file_.get(), bytes.data(), std::min(bytes.size(), piece));
    if (count < 0) raise(libzip().zip_file_get_error(file_.get()));
    return count;
  }

  std::unique_ptr<zip_file_t, decltype(Libzip::zip_fclose)> file_;
  std::uint64_t left_;
};

/// An array, or why Weft has none for a member that is intact.
using Member = std::variant<Array, Unsupported>;

Member read_member(const Archive& archive, const zip_stat_t& entry, std::uint64_t archive_bytes) {
  // A member's size is only a claim. One that the archive's own size does not make likely is
  // proved, by inflating the member into nothing, before any memory is given to it.
  const std::uint64_t likely_ratio = entry.comp_method == ZIP_CM_STORE ? 1 : 8;
  if (entry.size / likely_ratio > std::min<std::uint64_t>(entry.comp_size, archive_bytes)) {
    MemberStream(archive, entry).finish();
  }
  MemberStream stream(archive, entry);
  Member member;
  try {
    if (entry.size == 0) throw Unsupported("it is empty");
    member = read_npy(entry.size, [&](std::span<std::byte> bytes) { stream.read(bytes); });
  } catch (const Unsupported& cause) {
    member = cause;
  }
  stream.finish();  // only the checksum tells a damaged header from another dtype's
  return member;
}

Npz read_archive(const std::filesystem::path& path) {
  const std::uint64_t archive_bytes = runtime::InputFile(path).size();
  if (archive_bytes == 0) throw IOError("the file is empty");
  const Archive archive = open_archive(path, ZIP_RDONLY);

  Npz arrays;
  const zip_int64_t members = libzip().zip_get_num_entries(archive.get(), 0);
  for (zip_int64_t index = 0; index < members; ++index) {
    zip_stat_t entry;
    if (libzip().zip_stat_index(archive.get(), index, 0, &entry) != 0) raise_error_of(archive);
    std::string name = entry.name;
    if (name.ends_with('/')) continue;  // a folder
    if (name.ends_with(member_suffix)) name.resize(name.size() - member_suffix.size());
    const Member member = runtime::naming_errors(
        "member", entry.name, [&] { return read_member(archive, entry, archive_bytes); });
    if (const auto* x = std::get_if<Array>(&member)) {
      arrays.insert_or_assign(name, *x);
    } else {
      // Of two .npy files with one name, the last counts.
      if (name != entry.name) arrays.erase(name);
      arrays.unsupported[name] = fmt::format("'{}': member '{}': {}", path.string(), entry.name,
                                             std::get<Unsupported>(member).what());
    }
  }
  return arrays;
}

/// Stored, not deflated, as by `np.savez`. libzip reads `bytes` when the archive is closed.
void add_member(const Archive& archive, std::string name, const NpyBytes& bytes) {
  name += member_suffix;
  if (name.find('\0') != std::string::npos || name.size() > 0xffff) {
    throw IOError("an array's name is too long for a zip archive, or holds a NUL");
  }
  const auto fragment = [](std::span<const std::byte> part) {
    return zip_buffer_fragment_t{
        reinterpret_cast<zip_uint8_t*>(const_cast<std::byte*>(part.data())), part.size()};
  };
  const std::array parts{fragment(std::as_bytes(std::span(bytes.header))),
                         fragment(bytes.elements)};
  zip_source_t* source = libzip().zip_source_buffer_fragment(archive.get(), parts.data(),
                                                             bytes.elements.empty() ? 1 : 2, 0);
  const zip_int64_t index =
      source ? libzip().zip_file_add(archive.get(), name.c_str(), source, 0) : -1;
  if (index < 0) libzip().zip_source_free(source);  // otherwise the archive owns it
  if (index < 0 || libzip().zip_set_file_compression(archive.get(), index, ZIP_CM_STORE, 0) != 0) {
    raise_error_of(archive);
  }
}

void write_archive(const std::filesystem::path& path,
                   const std::map<std::string, NpyBytes>& members) {
  runtime::DraftFile file(path);
  if (members.empty()) {
    // libzip deletes an archive with no members, where NumPy writes the closing record alone.
    constexpr std::array<char, 22> empty_archive{'P', 'K', 5, 6};
    file.write(std::as_bytes(std::span(empty_archive)));
  } else {
    Archive archive = open_archive(file.path(), ZIP_CREATE | ZIP_TRUNCATE);
    for (const auto& [name, bytes] : members) add_member(archive, name, bytes);
    if (libzip().zip_close(archive.get()) != 0) raise_error_of(archive);
    std::ignore = archive.release();  // closing freed it
  }
  file.commit();
}

}  // namespace
}  // namespace io

void Npz::require_supported(const std::string& name) const {
  const auto member = unsupported.find(name);
  if (member != unsupported.end() && !contains(name)) {
    throw IOError("load_npz: cannot read " + member->second);
  }
}

void detail::require_all_members(const Npz& arrays) {
  for (const auto& [name, cause] : arrays.unsupported) {
    if (arrays.contains(name)) continue;
    throw IOError(fmt::format(
        "save_npz: a member that was not loaded would be lost ({}); erase it from `unsupported` "
        "to save without it",
        cause));
  }
}

Npz load_npz(const std::filesystem::path& path) {
  return runtime::naming_errors("load_npz: cannot read", path,
                                [&] { return io::read_archive(path); });
}

void save_npz(const std::filesystem::path& path, const std::map<std::string, Array>& arrays) {
  detail::allocating("save_npz", [&] {
    Arrays together;
    for (const auto& [name, x] : arrays) together.push_back(x);
    engine::evaluate(together);

    std::map<std::string, io::NpyBytes> members;
    for (const auto& [name, x] : arrays) members.try_emplace(name, x, "save_npz");
    runtime::naming_errors("save_npz: cannot write", path,
                           [&] { io::write_archive(path, members); });
  });
}

}  // namespace weft
