#include "runtime/cache/disk_cache.hpp"

#include <sys/resource.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <csignal>
#include <cstdio>
#include <thread>

#include <doctest/doctest.h>

#include "tests/child_process.hpp"
#include "tests/scratch_folder.hpp"

namespace weft::runtime {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

Digest key(int number) { return Digest::of(std::to_string(number)); }

std::vector<std::byte> image(int number) {
  return std::vector(100, static_cast<std::byte>(number));
}

struct ScratchCache {
  static constexpr int capacity = 16;  // entries, of one disk block each

  test::ScratchFolder scratch;
  fs::path folder = scratch / "made" / "on demand";
  DiskCache cache{folder, capacity * 4096};

  void store(int number) { cache.store(key(number), image(number)); }
  bool holds(int number) { return cache.load(key(number)) == image(number); }
  fs::path file(int number) const { return folder / (key(number).hex() + ".kernel"); }
  std::ptrdiff_t files() const { return std::distance(fs::directory_iterator(folder), {}); }

  /// In a child, uses the cache twice. It must miss, and warn once of `cause`.
  bool misses_and_warns(std::string_view cause) {
    const bool missed = test::holds_in_child([&] {
      if (!std::freopen((scratch / "stderr").c_str(), "w", stderr)) return false;
      for (int i = 0; i < 2; ++i) {
        const auto lock = cache.lock(key(1));
        store(1);
      }
      return !holds(1) && std::fflush(stderr) == 0;
    });
    const std::string warning = test::read_file(scratch / "stderr");
    return missed && std::ranges::count(warning, '\n') == 1 && warning.find(cause) != warning.npos;
  }
};

TEST_CASE("a digest is XXH3's") {
  CHECK(Digest::of("").hex() == "99aa06d3014798d86001c324468d497f");
  CHECK(Digest::of("a") != Digest::of("b"));
}

TEST_CASE_FIXTURE(ScratchCache, "entries outlive the cache object, and are private") {
  CHECK(!holds(1));
  CHECK(!fs::exists(folder));
  store(1);
  CHECK(DiskCache(folder, 1 << 20).load(key(1)) == image(1));
  CHECK(!holds(2));
  CHECK(fs::status(folder).permissions() == fs::perms::owner_all);
  CHECK(fs::status(file(1)).permissions() == (fs::perms::owner_read | fs::perms::owner_write));
}

TEST_CASE_FIXTURE(ScratchCache, "an entry that is cut short or altered anywhere is a miss") {
  store(1);
  const std::string intact = test::read_file(file(1));
  for (std::size_t at = 0; at < intact.size(); ++at) {
    test::write_file(file(1), intact.substr(0, at));
    CHECK(!cache.load(key(1)));
    std::string altered = intact;
    altered[at] ^= 1;
    test::write_file(file(1), altered);
    CHECK(!cache.load(key(1)));
  }
  test::write_file(file(1), intact + "!");
  CHECK(!cache.load(key(1)));
  store(1);
  CHECK(holds(1));
}

TEST_CASE_FIXTURE(ScratchCache, "what is not a private file with the right key is a miss") {
  store(1);
  fs::copy_file(file(1), file(2));
  REQUIRE(mkfifo(file(3).c_str(), 0600) == 0);
  fs::create_directory(file(4));
  fs::permissions(file(1), fs::perms::others_write, fs::perm_options::add);
  for (int number = 1; number <= 4; ++number) CHECK(!cache.load(key(number)));
}

TEST_CASE_FIXTURE(ScratchCache, "a folder that others can write to is not trusted") {
  store(1);
  fs::permissions(folder, fs::perms::group_write, fs::perm_options::add);
  CHECK(misses_and_warns("other users"));
}

TEST_CASE_FIXTURE(ScratchCache, "a plain file in the folder's place costs one warning") {
  test::write_file(folder, "not a folder");
  CHECK(misses_and_warns("Not a directory"));
}

TEST_CASE_FIXTURE(ScratchCache, "a write that fails leaves nothing behind") {
  store(1);
  const std::ptrdiff_t before = files();
  CHECK(test::holds_in_child([&] {
    std::signal(SIGXFSZ, SIG_IGN);
    const rlimit limit{64, 64};
    if (!std::freopen("/dev/null", "w", stderr) || setrlimit(RLIMIT_FSIZE, &limit)) return false;
    store(2);
    return holds(1) && !holds(2);
  }));
  CHECK(files() == before);
}

TEST_CASE_FIXTURE(ScratchCache, "a full cache evicts the least recently used, and only its own") {
  for (int number = 0; number < capacity; ++number) {
    store(number);
    fs::last_write_time(file(number), fs::file_time_type::clock::now() - 1h + number * 1min);
  }
  test::write_file(folder / "notes.txt", "the user's");
  fs::last_write_time(folder / "notes.txt", fs::file_time_type::clock::now() - 100h);
  SUBCASE("with its ledger") {}
  SUBCASE("with a damaged ledger") {
    test::write_file(folder / "weft.ledger", "rubbish, and more");
  }
  SUBCASE("with no ledger") { fs::remove(folder / "weft.ledger"); }

  CHECK(holds(0));
  store(capacity);
  CHECK(!holds(1));
  for (const int kept : {0, capacity - 1, capacity}) CHECK(holds(kept));

  for (int number = 100; number < 200; ++number) {
    store(number);
    CHECK(files() <= capacity + 2);
  }
  CHECK(fs::exists(folder / "notes.txt"));
}

TEST_CASE_FIXTURE(ScratchCache, "of the threads and processes that miss together, one compiles") {
  const auto load_or_compile = [&] {
    const auto lock = cache.lock(key(1));
    if (holds(1)) return;
    std::ofstream(scratch / "compilations", std::ios::app) << '+';
    std::this_thread::sleep_for(20ms);
    store(1);
  };
  std::array<pid_t, 8> children{};
  for (pid_t& child : children) {
    child = test::start_child([&] {
      std::thread other(load_or_compile);
      load_or_compile();
      other.join();
      return holds(1);
    });
  }
  for (const pid_t child : children) CHECK(test::succeeded(child));
  CHECK(test::read_file(scratch / "compilations") == "+");
}

TEST_CASE_FIXTURE(ScratchCache, "neither a killed holder nor another key's holds anybody up") {
  CHECK(!test::holds_in_child([&] {
    const auto lock = cache.lock(key(1));
    return std::raise(SIGKILL) == 0;
  }));
  const auto start = std::chrono::steady_clock::now();
  const auto first = cache.lock(key(1)), second = cache.lock(key(2));
  store(1);
  CHECK(std::chrono::steady_clock::now() - start < 5s);
}

}  // namespace
}  // namespace weft::runtime
