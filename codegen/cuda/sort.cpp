#include "codegen/cuda/sort.hpp"

#include <algorithm>

#include "codegen/cuda/elementwise.hpp"

namespace weft::codegen::cuda {
namespace {

/// As `rank_entry` and `merge_entries` in the device library have them.
constexpr int ranked_together = 16, merged_by_thread = 8;

/// Parameters: the region to read, the number of rows, their length, and the width of the pieces.
void start_round(Source& source, int entries_per_thread) {
  source.line("const i64 length = a.launch[2], tasks = (length + {}) / {};", entries_per_thread - 1,
              entries_per_thread);
  source.line("const i64 row = thread_number(a) / tasks, k = thread_number(a) % tasks * {};",
              entries_per_thread);
  source.line("if (row >= a.launch[1]) return;");
  source.line("const Entry* const from = {} + row * length;", chosen_entries);
  source.line("Entry* const to = (Entry*)(a.scratch + a.region[1 - a.launch[0]]) + row * length;");
}

Entries entries_of(const ir::Sort& sort) {
  return {sort.dtype, sort.positions ? std::optional(int64) : std::nullopt};
}

}  // namespace

void Entries::write(Source& source) const {
  const auto key_of = [&](const std::string& name) {
    return elementwise(ir::Op::cast, key, ir::is_half(key) ? float32 : key, std::span(&name, 1));
  };
  source.line("");
  source.line("struct Entry {{");
  source.line("  {} key;", type_of(key));
  if (item) source.line("  {} item;", type_of(*item));
  source.line("  DEVICE bool operator<(const Entry& other) const {{ return precedes({}, {}); }}",
              key_of("key"), key_of("other.key"));
  source.line("}};");
  source.entry("sort_pieces", [&] {
    start_round(source, 1);
    source.line("rank_entry(from, to, length, k);");
  });
  source.entry("merge_pieces", [&] {
    start_round(source, merged_by_thread);
    source.line("merge_entries(from, to, length, a.launch[3], k);");
  });
}

int Entries::launch(Launches& launches, std::int64_t rows, std::int64_t length) const {
  const int bytes = item ? 2 * std::max(itemsize(key), itemsize(*item)) : itemsize(key);
  for (const int region : {0, 1}) launches.reserve(region, rows * length * bytes);
  launches.add("sort_pieces", rows * length, {0, rows, length});
  int region = 1;
  for (std::int64_t width = ranked_together; width < length; width *= 2) {
    launches.add("merge_pieces", rows * ir::divide_up(length, merged_by_thread),
                 {region, rows, length, width});
    region = 1 - region;
  }
  return region;
}

// Parameters: the region of the entries, the number of rows, and their length.
void write_sort(const ir::Sort& sort, Source& source) {
  const auto start = [&] {
    source.line("const i64 k = thread_number(a);");
    source.line("if (k >= a.launch[1] * a.launch[2]) return;");
  };
  entries_of(sort).write(source);
  source.entry("read_keys", [&] {
    start();
    source.line("{}[k] = {{{}(a.buffer0[k]){}}};", chosen_entries, type_of(sort.dtype),
                sort.positions ? ", k % a.launch[2]" : "");
  });
  source.entry("write_sorted", [&] {
    start();
    source.line("a.buffer1[k] = {}[k].{};", chosen_entries, sort.positions ? "item" : "key");
  });
}

void launch_sort(const ir::Sort& sort, Launches& launches) {
  const std::int64_t count = sort.rows * sort.length;
  launches.add("read_keys", count, {0, sort.rows, sort.length});
  const int region = entries_of(sort).launch(launches, sort.rows, sort.length);
  launches.add("write_sorted", count, {region, sort.rows, sort.length});
}

}  // namespace weft::codegen::cuda
