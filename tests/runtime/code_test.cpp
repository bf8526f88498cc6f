#include "runtime/system/code.hpp"

#include <array>
#include <cstdint>
#include <fstream>
#include <sstream>
#include <string>

#include <doctest/doctest.h>

namespace weft::runtime {
namespace {

/// As /proc/self/maps gives them, or empty if the address is not mapped.
std::string permissions_at(std::uintptr_t address) {
  std::ifstream maps("/proc/self/maps");
  for (std::string line; getline(maps, line);) {
    std::uintptr_t begin = 0, end = 0;
    char dash = 0;
    std::string permissions;
    std::istringstream(line) >> std::hex >> begin >> dash >> end >> permissions;
    if (begin <= address && address < end) return permissions;
  }
  return "";
}

TEST_CASE("code runs from aligned memory that is not writable, and is unmapped afterwards") {
  // Stores its own address through its argument.
#ifdef __x86_64__
  constexpr std::array<unsigned char, 11> image{0x48, 0x8d, 0x05, 0xf9, 0xff, 0xff, 0xff,  // lea
                                                0x48, 0x89, 0x07,                          // mov
                                                0xc3};                                     // ret
#else
  constexpr std::array<std::uint32_t, 3> image{0x1000'0001, 0xf900'0001,
                                               0xd65f'03c0};  // adr, str, ret
#endif
  std::uintptr_t start = 0;
  {
    const Code code(std::as_bytes(std::span(image)));
    code(&start);
    CHECK(start % 64 == 0);
    CHECK(permissions_at(start) == "r-xp");
  }
  CHECK(permissions_at(start) != "r-xp");
}

}  // namespace
}  // namespace weft::runtime
