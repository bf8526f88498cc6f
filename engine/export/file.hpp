// The file of an exported function. docs/export-format.md describes it.
#pragma once

#include <span>
#include <string>
#include <vector>

#include <weft/exported.hpp>

#include "engine/export/form.hpp"
#include "runtime/cache/container.hpp"

namespace weft::exported {

inline constexpr runtime::FileKind file_kind{"WEFTFUNC", "a function that Weft exported"};

/// In an argument's shape, the extent that stands for a name; and the way back.
constexpr std::int64_t free_extent(std::int64_t name) { return -1 - name; }

/// What the function does over a box of sizes: it has a form there, or else refuses them.
struct Piece {
  Box box;
  std::string form{};  ///< as JSON, which is read when it is needed
  std::string refusal{};
};

struct Contents {
  std::string signature{};
  std::vector<std::string> names{};
  std::vector<ArrayType> arguments{};
  std::size_t results = 0;
  std::vector<Piece> pieces{};
  Arrays constants{};                   ///< on the CPU
  std::span<const std::byte> bundle{};  ///< after `parse`, a part of the file
};

std::vector<std::byte> serialise(const Contents& contents);
std::string serialise(const Form& form);

// These throw an IOError with the cause.

Contents parse(std::span<const std::byte> file);
Form parse_form(const std::string& text);

}  // namespace weft::exported
