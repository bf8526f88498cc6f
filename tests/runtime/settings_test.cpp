#include "runtime/system/settings.hpp"

#include <map>
#include <string>

#include <doctest/doctest.h>
#include <weft/error.hpp>

namespace weft::runtime {
namespace {

Settings parse(const std::map<std::string, std::string>& environment) {
  return parse_settings([&](const char* name) {
    const auto found = environment.find(name);
    return found == environment.end() ? nullptr : found->second.c_str();
  });
}

TEST_CASE("settings that are unset or empty take their defaults") {
  const Settings parsed = parse({{"WEFT_THREADS", ""}, {"WEFT_TARGET", "native"}});
  CHECK(!parsed.threads);
  CHECK(!parsed.target);
  CHECK(parsed.specialise);
  CHECK(parsed.compile);
  CHECK(parsed.dump.empty());
  CHECK(parsed.cache_directory.empty());
  CHECK(parsed.cache_max_bytes == 1 << 30);
}

TEST_CASE("each setting is read") {
  const Settings parsed = parse({{"WEFT_THREADS", "5"},
                                 {"WEFT_TARGET", "x86-64-v3"},
                                 {"WEFT_SPECIALISE", "0"},
                                 {"WEFT_COMPILE", "0"},
                                 {"WEFT_DUMP", "dump"},
                                 {"WEFT_GUARD", "back"},
                                 {"WEFT_CACHE_MAX_MB", "8192"}});
  CHECK(parsed.threads == 5);
  CHECK(parsed.target == x86_64_v3);
  CHECK(!parsed.specialise);
  CHECK(!parsed.compile);
  CHECK(parsed.guard == Guard::back);
  CHECK(parsed.dump == std::filesystem::current_path() / "dump");
  CHECK(parsed.cache_max_bytes == std::uint64_t{8} << 30);
}

TEST_CASE("the cache lies in WEFT_CACHE_DIR, else where XDG puts it") {
  CHECK(parse({{"WEFT_CACHE_DIR", "/a"}, {"XDG_CACHE_HOME", "/b"}}).cache_directory == "/a");
  CHECK(parse({{"XDG_CACHE_HOME", "/b"}, {"HOME", "/c"}}).cache_directory == "/b/weft");
  CHECK(parse({{"XDG_CACHE_HOME", "b"}, {"HOME", "/c"}}).cache_directory == "/c/.cache/weft");
}

TEST_CASE("a malformed setting is a ValueError that names it") {
  const std::multimap<std::string, std::string> malformed{
      {"WEFT_THREADS", "0"},        {"WEFT_THREADS", "4x"},       {"WEFT_THREADS", "99999999999"},
      {"WEFT_TARGET", "x86-64-v5"}, {"WEFT_SPECIALISE", "yes"},   {"WEFT_COMPILE", "2"},
      {"WEFT_CACHE_MAX_MB", "-1"},  {"WEFT_CACHE_MAX_MB", "1.5"}, {"WEFT_GUARD", "1"}};
  for (const auto& setting : malformed) {
    const std::string start = setting.first + " is '" + setting.second + "'";
    CHECK_THROWS_WITH_AS(parse({setting}), doctest::Contains(start.c_str()), ValueError);
  }
}

}  // namespace
}  // namespace weft::runtime
