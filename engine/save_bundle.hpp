// Compiles recorded graphs into a bundle.
#pragma once

#include <cstddef>
#include <filesystem>
#include <span>
#include <string>
#include <vector>

#include "codegen/cpu/target.hpp"
#include "ir/graph.hpp"

namespace weft::engine {

/// The distinct targets that the names stand for. Throws a ValueError.
std::vector<codegen::Target> parse_targets(const std::vector<std::string>& names);

/// Gives the number of kernels for each target.
std::size_t write_bundle(const std::filesystem::path& path, std::span<const ir::Graph> graphs,
                         std::span<const codegen::Target> targets);

}  // namespace weft::engine
