// For libFuzzer. Whatever happens to the cache's files, an entry is what was stored or a miss, and
// can be stored again.
#include <cstdlib>

#include "runtime/cache/disk_cache.hpp"
#include "tests/scratch_folder.hpp"

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  using namespace weft;
  static const test::ScratchFolder folder;
  const runtime::Digest key = runtime::Digest::of("key");
  const std::vector image(40, std::byte{7});
  runtime::DiskCache cache(folder.path(), 1 << 20);
  cache.store(key, image);
  if (cache.load(key) != image) std::abort();

  // The input gives each file's new length, and the bits to flip in it.
  for (const auto& file : std::filesystem::directory_iterator(folder.path())) {
    std::string bytes = test::read_file(file);
    bytes.resize(size);
    for (std::size_t k = 0; k < size; ++k) bytes[k] = static_cast<char>(bytes[k] ^ data[k]);
    test::write_file(file, bytes);
  }
  if (cache.load(key).value_or(image) != image) std::abort();
  return 0;
}
