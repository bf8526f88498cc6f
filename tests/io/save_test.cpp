#include <sys/resource.h>
#include <sys/stat.h>

#include <csignal>
#include <functional>
#include <string>
#include <vector>

#include <doctest/doctest.h>
#include <weft/weft.hpp>

#include "tests/child_process.hpp"
#include "tests/data_file.hpp"
#include "tests/scratch_folder.hpp"

namespace {

using weft::test::fixtures;

namespace wf = weft;
namespace fs = std::filesystem;
using wf::test::read_file;

void check_same(const wf::Array& actual, const wf::Array& expected) {
  CHECK(actual.dtype() == expected.dtype());
  CHECK(actual.shape() == expected.shape());
  CHECK(actual.to_vector<double>() == expected.to_vector<double>());
}

/// Runs `check` with save_npy, then with save_npz.
void for_both_formats(
    const std::function<void(void (*)(const fs::path&, const wf::Array&))>& check) {
  check(wf::save_npy);
  check([](const fs::path& path, const wf::Array& x) { wf::save_npz(path, {{"x", x}}); });
}

TEST_CASE("save_npy writes the bytes that NumPy does") {
  const wf::test::ScratchFolder scratch;
  wf::save_npy(scratch / "x.npy", wf::arange(24).astype(wf::float32).reshape({2, 3, 4}));
  CHECK(read_file(scratch / "x.npy") == read_file(fixtures / "version1.npy"));
}

TEST_CASE("what is saved loads again") {
  const wf::test::ScratchFolder scratch;
  for (const char* name : {"dtypes.npz", "stored.npz", "none.npz"}) {
    const auto arrays = wf::load_npz(fixtures / name);
    wf::save_npz(scratch / "all.npz", arrays);
    const auto loaded = wf::load_npz(scratch / "all.npz");
    CHECK(loaded.size() == arrays.size());
    for (const auto& [key, x] : arrays) {
      check_same(loaded.at(key), x);
      wf::save_npy(scratch / "one.npy", x);
      check_same(wf::load_npy(scratch / "one.npy"), x);
    }
  }
}

TEST_CASE("saving a loaded archive loses no member unless told to") {
  const wf::test::ScratchFolder scratch;
  wf::Npz arrays = wf::load_npz(fixtures / "mixed.npz");
  CHECK_THROWS_WITH_AS(wf::save_npz(scratch / "x.npz", arrays), doctest::Contains("'dates.npy'"),
                       wf::IOError);
  CHECK(fs::is_empty(scratch.path()));

  std::erase_if(arrays.unsupported, [](const auto& member) { return member.first != "z"; });
  arrays.insert_or_assign("z", wf::array({7}));
  wf::save_npz(scratch / "x.npz", arrays);
  CHECK(wf::load_npz(scratch / "x.npz").size() == 3);
  wf::save_npz(scratch / "x.npz", {});
  CHECK(wf::load_npz(scratch / "x.npz").empty());
}

TEST_CASE("a save that fails leaves the old file, and nothing else") {
  const wf::ScopedDevice on_cpu(wf::Device::cpu());  // a forked child cannot use a GPU
  for_both_formats([](auto save) {
    const wf::test::ScratchFolder scratch;
    const fs::path path = scratch / "kept";
    wf::test::write_file(path, "precious");

    const wf::Array large = wf::array(std::vector<double>(100'000)).eval();
    CHECK(wf::test::holds_in_child([&] {
      std::signal(SIGXFSZ, SIG_IGN);
      const rlimit full_disk{4096, 4096};
      try {
        if (setrlimit(RLIMIT_FSIZE, &full_disk) == 0) save(path, large);
      } catch (const wf::IOError& error) {
        return std::string(error.what()).find(path) != std::string::npos;
      }
      return false;
    }));
    CHECK_THROWS_AS(save(path, large[wf::array({100'000})]), wf::IndexError);
    CHECK_THROWS_WITH_AS(save(path, wf::zeros({2}, wf::bfloat16)), doctest::Contains("astype"),
                         wf::DTypeError);
    CHECK_THROWS_AS(wf::save_npz(path, {{std::string("a\0b", 3), large}}), wf::IOError);

    CHECK(read_file(path) == "precious");
    CHECK(std::distance(fs::directory_iterator(scratch.path()), {}) == 1);
  });
}

TEST_CASE("saving keeps links and permissions, and replaces only regular files") {
  for_both_formats([](auto save) {
    const wf::test::ScratchFolder scratch;
    const wf::Array x = wf::array({1, 2, 3});
    constexpr auto permissions = static_cast<fs::perms>(0660);
    wf::test::write_file(scratch / "file", "old");
    fs::permissions(scratch / "file", permissions);
    fs::create_symlink("file", scratch / "link");
    save(scratch / "link", x);
    CHECK(fs::is_symlink(scratch / "link"));
    CHECK(fs::file_size(scratch / "file") > 128);
    CHECK(fs::status(scratch / "file").permissions() == permissions);

    REQUIRE(mkfifo((scratch / "pipe").c_str(), 0600) == 0);
    fs::create_symlink("loop", scratch / "loop");
    for (const char* name : {"pipe", "loop", "missing/x", ""}) {
      CHECK_THROWS_AS(save(scratch / name, x), wf::IOError);
    }
    CHECK(fs::is_fifo(scratch / "pipe"));
  });
}

}  // namespace
