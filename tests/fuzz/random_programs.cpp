// Runs random programs against the oracle. They run in child processes, so that a crash or a hang
// is a failure like any other, and can be shrunk.
#include <doctest/doctest.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <map>

#include <weft/engine.hpp>

#include "target/host.hpp"
#include "tests/child_process.hpp"
#include "tests/fuzz/program.hpp"
#include "tests/fuzz/text.hpp"

namespace weft::fuzz {
namespace {

constexpr int rounds = 2;
constexpr unsigned most_seconds = 300;

const std::string oldest(host::oldest_target.name);
const std::string widest_but_avx512(host::detect_target() == x86_64_v4 ? x86_64_v3.name : "native");

/// A seed is run under the settings at its remainder, less those that the environment has already.
const std::vector<std::map<std::string, std::string>> settings{
    {},
    {{"WEFT_GUARD", "back"}},
    {{"WEFT_GUARD", "front"}},
    {{"WEFT_GUARD", "back"}, {"WEFT_BLAS", "0"}, {"WEFT_TARGET", widest_but_avx512}},
    {{"WEFT_GUARD", "back"}, {"WEFT_SPECIALISE", "0"}},
    {{"WEFT_GUARD", "back"}, {"WEFT_TARGET", oldest}},
    {{"WEFT_GUARD", "front"}, {"WEFT_TARGET", oldest}, {"WEFT_SPECIALISE", "0"}},
    {{"WEFT_GUARD", "back"}, {"WEFT_FUSE", "0"}},
    {{"WEFT_GUARD", "back"}},
    {},
};

struct Seeds {
  std::uint64_t first = 0, end = 600, step = 1;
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
/// the first that fails, or one past the end.
std::uint64_t first_failure(Seeds seeds) {
  std::FILE* const passed = std::tmpfile();  // grows by a byte for each seed
  holds_apart([&] {
    for (std::uint64_t seed = seeds.first; seed < seeds.end; seed += seeds.step) {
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
  return seeds.first + count * seeds.step;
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
      std::fprintf(stderr, "// seed %lu", seed);
      for (const auto& [name, value] : settings[seed % settings.size()])
        std::fprintf(stderr, ", %s=%s", name.c_str(), std::getenv(name.c_str()));
      std::fprintf(stderr, "\n%s", to_cpp(small, folder).c_str());
      const auto say = [&] { return std::fprintf(stderr, "// %s\n", first_fault(small).c_str()); };
      if (!holds_apart(say)) std::fputs("// crashes or hangs\n", stderr);
      return true;
    }
    return false;
  });
}

void run_seeds(Seeds seeds) {
  set_deterministic(true);
  for (; (seeds.first = first_failure(seeds)) < seeds.end; seeds.first += seeds.step) {
    FAIL_CHECK("seed " << seeds.first << " fails");
    if (!print_shrunk(seeds.first)) {
      MESSAGE("that seed fails only after other programs, or crashes in a call that is run alone");
    }
  }
}

/// A process reads its settings once, so this program is started again for each set of them.
bool passes_from(std::uint64_t first) {
  return holds_apart([&] {
    alarm(0);
    for (const auto& [name, value] : settings[first % settings.size()])
      setenv(name.c_str(), value.c_str(), 0);
    setenv("WEFT_FUZZ_WORKER", text(first).c_str(), 1);
    setenv("WEFT_TEST_CACHE_DIR", std::getenv("WEFT_CACHE_DIR"), 1);
    const std::filesystem::path self = std::filesystem::read_symlink("/proc/self/exe");
    execl("/bin/sh", "sh", "-c", R"(exec $WEFT_TEST_EMULATOR "$0" "$@")", self.c_str(), "--minimal",
          "--test-case=random programs*", nullptr);
    return false;
  });
}

TEST_CASE("random programs agree with the oracle") {
  const Seeds seeds = chosen_seeds();
  if (const char* first = std::getenv("WEFT_FUZZ_WORKER")) {
    return run_seeds({std::stoull(first), seeds.end, settings.size()});
  }
  const std::uint64_t workers = std::min<std::uint64_t>(settings.size(), seeds.end - seeds.first);
  for (std::uint64_t k = 0; k < workers; ++k) CHECK(passes_from(seeds.first + k));
}

}  // namespace
}  // namespace weft::fuzz
