// Exports a function and imports it again.
#pragma once

#include "tests/engine/probes.hpp"
#include "tests/scratch_folder.hpp"

namespace weft::test {

/// The file has no kernels, which tests/deployment/test_export.py tests.
template <class F>
std::string exported_bytes(F f, const Arrays& examples, std::vector<FreeAxis> free_axes = {}) {
  const ScratchFolder folder;
  export_function(folder / "f.weft", f, examples, {{}, std::move(free_axes)});
  return read_file(folder / "f.weft");
}

inline ImportedFunction imported(const std::string& bytes) {
  return import_function(std::as_bytes(std::span(bytes)));
}

inline void check_same(const Arrays& results, const Arrays& expected) {
  REQUIRE(results.size() == expected.size());
  for (std::size_t k = 0; k < results.size(); ++k) {
    CAPTURE(k);
    CHECK(identical(results[k], expected[k]));
  }
}

}  // namespace weft::test
