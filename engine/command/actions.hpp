// What the `weft` command does. Each gives the exit status, or throws a weft::Error.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace weft::command {

inline constexpr int failure = 1, bad_usage = 2;

int info();

int list_cache();
int verify_cache();
/// Removes damaged entries, and then the least recently used until the rest fit.
int prune_cache(std::optional<std::uint64_t> max_megabytes);
int clear_cache();

int inspect(const std::string& function);
/// With no `outputs`, it prints the results.
int apply(const std::string& function, const std::vector<std::string>& inputs,
          const std::vector<std::string>& outputs);

/// `program` is followed by a null pointer. If it fails, its status is given and nothing is
/// written.
int bundle(const std::string& output, const std::vector<std::string>& targets,
           std::span<char* const> program);

}  // namespace weft::command
