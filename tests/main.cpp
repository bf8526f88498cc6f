// The entry point of both test programs.
#define DOCTEST_CONFIG_IMPLEMENT
#include <doctest/doctest.h>

#include <cstdlib>

#include "scratch_folder.hpp"

int main(int argc, char** argv) {
  // The tests never touch the user's kernel cache. WEFT_TEST_CACHE_DIR keeps one between runs.
  const weft::test::ScratchFolder scratch;
  const char* kept = std::getenv("WEFT_TEST_CACHE_DIR");
  setenv("WEFT_CACHE_DIR", kept ? kept : scratch.path().c_str(), 1);
  return doctest::Context(argc, argv).run();
}
