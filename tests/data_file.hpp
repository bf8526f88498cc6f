// The files that tests read.
#pragma once

#include <cstdlib>
#include <filesystem>

namespace weft::test {

/// A path under tests/: in the source tree, or under WEFT_TESTS_DIR for tests that have been moved.
inline std::filesystem::path data_file(const std::filesystem::path& name) {
  const char* moved = std::getenv("WEFT_TESTS_DIR");
  return (moved != nullptr ? moved : WEFT_TESTS_DIR) / name;
}

inline const std::filesystem::path fixtures = data_file("io/fixtures");

}  // namespace weft::test
