#include "runtime/system/settings.hpp"

#include <charconv>
#include <cstdlib>
#include <string_view>

#include <fmt/format.h>
#include <weft/error.hpp>

namespace weft::runtime {
namespace {

namespace fs = std::filesystem;

struct Variable {
  const char* name;
  std::string_view text;

  explicit operator bool() const { return !text.empty(); }

  [[noreturn]] void refuse(std::string_view expected) const {
    throw ValueError(fmt::format("{} is '{}', but must be {}", name, text, expected));
  }

  int integer(int least, int most) const {
    int value = 0;
    const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
    if (error != std::errc{} || end != text.end() || value < least || value > most) {
      refuse(fmt::format("a whole number from {} to {}", least, most));
    }
    return value;
  }

  bool flag() const {
    if (text != "0" && text != "1") refuse("0 or 1");
    return text == "1";
  }

  std::optional<CpuTarget> target() const {
    const std::optional<CpuTarget> found = find_cpu_target(text);
    if (!found && text != "native") refuse(fmt::format("{} or native", cpu_target_names));
    return found;
  }

  Guard guard() const {
    if (text == "none") return Guard::none;
    if (text != "front" && text != "back") refuse("none, front or back");
    return text == "front" ? Guard::front : Guard::back;
  }

  /// Absolute, so that it keeps its meaning when the host changes its working directory.
  fs::path path() const {
    std::error_code error;
    const fs::path absolute = fs::absolute(text, error);
    return error ? fs::path(text) : absolute;
  }
};

}  // namespace

Settings parse_settings(const std::function<const char*(const char* name)>& lookup) {
  const auto read = [&](const char* name) {
    const char* text = lookup(name);
    return Variable{name, text ? text : ""};
  };

  Settings result;
  if (const auto given = read("WEFT_THREADS")) result.threads = given.integer(1, max_threads);
  if (const auto given = read("WEFT_TARGET")) result.target = given.target();
  if (const auto given = read("WEFT_SPECIALISE")) result.specialise = given.flag();
  if (const auto given = read("WEFT_COMPILE")) result.compile = given.flag();
  if (const auto given = read("WEFT_BLAS")) result.blas = given.flag();
  if (const auto given = read("WEFT_GUARD")) result.guard = given.guard();
  if (const auto given = read("WEFT_DUMP")) result.dump = given.path();
  if (const auto given = read("WEFT_FUSE")) result.fuse = given.flag();
  if (const auto given = read("WEFT_PERF")) result.perf = given.flag();
  if (const auto given = read("WEFT_TRACE")) result.trace = given.path();
  if (const auto given = read("WEFT_BUNDLE")) result.bundle = given.path();
  if (const auto given = read("WEFT_RECORD")) result.record = given.path();
  if (const auto given = read("WEFT_CACHE_MAX_MB")) {
    result.cache_max_bytes = static_cast<std::uint64_t>(given.integer(0, 1'000'000'000)) << 20;
  }

  if (const auto given = read("WEFT_CACHE_DIR")) {
    result.cache_directory = given.path();
  } else if (const auto xdg = read("XDG_CACHE_HOME"); xdg.text.starts_with('/')) {
    result.cache_directory = xdg.path() / "weft";
  } else if (const auto home = read("HOME")) {
    result.cache_directory = home.path() / ".cache" / "weft";
  }
  return result;
}

const Settings& settings() {
  // Never destroyed, since the host's own static objects may evaluate arrays as they go. A setuid
  // program sees no variables: they would let its caller choose the code that it runs.
  static const Settings& parsed = *new Settings(parse_settings(secure_getenv));
  return parsed;
}

}  // namespace weft::runtime
