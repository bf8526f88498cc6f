// Runs random programs against the oracle. They run in child processes, so that a crash or a hang
// is a failure like any other, and can be shrunk.
#include <doctest/doctest.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>

#include "tests/child_process.hpp"
#include "tests/fuzz/program.hpp"
#include "tests/fuzz/text.hpp"

namespace weft::fuzz {
namespace {

constexpr int rounds = 2;
constexpr unsigned most_seconds = 300;

struct Seeds {
  std::uint64_t first = 0, end = 250;
};

Seeds chosen_seeds() {
  Seeds seeds;
  if (const char* range = std::getenv("WEFT_FUZZ_SEEDS")) {
    REQUIRE_MESSAGE(std::sscanf(range, "%lu:%lu", &seeds.first, &seeds.end) == 2,
                    "WEFT_FUZZ_SEEDS must be FIRST:END");
  }
  return seeds;
}

/// In a child process, whose crash doctest does not report as its own.
bool holds_apart(const std::function<bool()>& body) {
  return test::holds_in_child([&] {
    for (const int crash : {SIGSEGV, SIGABRT, SIGILL, SIGFPE}) std::signal(crash, SIG_DFL);
    return body();
  });
}

/// Runs seeds in one process, so that each meets the plans and kernels that the others left. Gives
/// the first that fails, or the end.
std::uint64_t first_failure(Seeds seeds) {
  std::FILE* const passed = std::tmpfile();  // grows by a byte for each seed
  holds_apart([&] {
    for (std::uint64_t seed = seeds.first; seed < seeds.end; ++seed) {
      alarm(most_seconds);
      for (int round = 0; round < rounds; ++round) {
        const std::string fault = first_fault(generate(seed, round));
        if (fault.empty()) continue;
        std::fprintf(stderr, "seed %lu, round %d: %s\n", seed, round, fault.c_str());
        return false;
      }
      if (write(fileno(passed), ".", 1) != 1) return false;
    }
    return true;
  });
  const off_t count = lseek(fileno(passed), 0, SEEK_END);
  std::fclose(passed);
  return seeds.first + count;
}

bool fails(const Program& program) {
  return !holds_apart([&] { return first_fault(program).empty(); });
}

/// Prints the seed's failure in its smallest form. False if it does not fail in a new process.
bool print_shrunk(std::uint64_t seed) {
  return holds_apart([&] {
    alarm(0);
    for (int round = 0; round < rounds; ++round) {
      const Program program = generate(seed, round);
      if (!fails(program)) continue;
      const Program small = shrink(program, fails);
      const auto folder = std::filesystem::temp_directory_path() / text("weft-fuzz-", seed);
      std::fprintf(stderr, "// seed %lu\n%s", seed, to_cpp(small, folder).c_str());
      const auto say = [&] { return std::fprintf(stderr, "// %s\n", first_fault(small).c_str()); };
      if (!holds_apart(say)) std::fputs("// crashes or hangs\n", stderr);
      return true;
    }
    return false;
  });
}

TEST_CASE("random programs agree with the oracle") {
  Seeds seeds = chosen_seeds();
  for (; seeds.first < seeds.end; ++seeds.first) {
    seeds.first = first_failure(seeds);
    CHECK(seeds.first == seeds.end);
    if (seeds.first < seeds.end && !print_shrunk(seeds.first)) {
      MESSAGE("that seed fails only after other programs, or crashes in a call that is run alone");
    }
  }
}

}  // namespace
}  // namespace weft::fuzz
