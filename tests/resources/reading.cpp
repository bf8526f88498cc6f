// Reading, printing, loading and saving raise OutOfMemory, whichever allocation fails. Each case
// runs in a child, since others here need a process in which the engine has not started.
#include <doctest/doctest.h>

#include <ranges>
#include <sstream>

#include <weft/weft.hpp>

#include "tests/child_process.hpp"
#include "tests/resources/shortage.hpp"
#include "tests/scratch_folder.hpp"

namespace weft::test {
namespace {

bool runs_out(const std::function<void()>& action) {
  try {
    action();
  } catch (const OutOfMemory&) {
    return true;
  }
  return false;
}

TEST_CASE("a copy or a text that does not fit is OutOfMemory") {
  const auto does_not_fit = [](void (*action)(const Array&)) {
    return holds_in_child([&] {
      // No axis is long enough to be summarised.
      const Array x = array(std::vector<std::int8_t>(1 << 26), std::vector(13, 4));
      const AddressLimit limit(1 << 20);
      return runs_out([&] { action(x); });
    });
  };
  CHECK(does_not_fit([](const Array& x) { std::ignore = x.to_vector<double>(); }));
  CHECK(does_not_fit([](const Array& x) { std::ignore = fmt::to_string(x); }));
  CHECK(does_not_fit([](const Array& x) { std::ostringstream() << x; }));
  CHECK(does_not_fit([](const Array&) { std::ignore = array(std::views::iota(0, 1 << 30)); }));
  CHECK(does_not_fit([](const Array&) { std::ignore = array(std::views::iota(0L, 1L << 62)); }));
}

TEST_CASE("any allocation of a read, a print, a load or a save may fail") {
  const ScratchFolder scratch;
  const std::filesystem::path npy = scratch / "x.npy", npz = scratch / "x.npz";
  const auto survives = [&](const std::function<void(const Npz&)>& action) {
    return holds_in_child([&] {
      const Npz arrays{{"x", array(std::vector(900, 1.5))}};
      save_npy(npy, arrays.at("x"));
      save_npz(npz, arrays);
      const std::function<void()> attempt = [&] { action(arrays); };
      int failures = 0;
      for (const bool lasting : {false, true}) {
        for (std::int64_t first = 0; first == 0 || Shortage::has_struck(); ++first) {
          const Shortage shortage(first, lasting);
          failures += runs_out(attempt) ? 1 : 0;
        }
      }
      return failures > 0;
    });
  };
  CHECK(survives([](const Npz& arrays) { std::ignore = arrays.at("x").to_vector<bool>(); }));
  CHECK(
      survives([](const Npz& arrays) { std::ignore = fmt::formatted_size("{}", arrays.at("x")); }));
  CHECK(survives([&](const Npz&) { std::ignore = load_npy(npy); }));
  CHECK(survives([&](const Npz&) { std::ignore = load_npz(npz); }));
  CHECK(survives([&](const Npz& arrays) { save_npy(npy, arrays.at("x")); }));
  CHECK(survives([&](const Npz& arrays) { save_npz(npz, arrays); }));
}

}  // namespace
}  // namespace weft::test
