#include "tests/simulator/traffic.hpp"

#include <algorithm>
#include <cstdlib>
#include <fstream>

#include <fmt/format.h>

#include "runtime/cache/digest.hpp"
#include "tests/simulator/grid.hpp"

namespace weft_simulator {
namespace {

constexpr Word sector_bytes = 32, line_bytes = 128;
constexpr unsigned sampled_blocks = 3;

const char* const sources_folder = std::getenv("WEFT_SIMULATOR_TRAFFIC");
Traffic* counting = nullptr;
const Host* counted_host = nullptr;

}  // namespace

bool Traffic::is_counted() { return sources_folder != nullptr; }

void Traffic::count_copy(std::size_t bytes) {
  if (is_counted()) fmt::print("copy {}\n", bytes);
}

Traffic::Traffic(const Kernel& kernel, unsigned blocks,
                 std::span<const Allocation* const> reachable)
    : kernel_(kernel), blocks_(blocks) {
  if (!is_counted()) return;
  for (const Allocation* x : std::set(reachable.begin(), reachable.end()))
    regions_.push_back({x->address(), x->bytes(), std::vector<bool>(x->bytes() / 16 + 2)});
  counting = this;
  counted_host = &host();
  host().access = [](const void* address, unsigned long bytes, bool writes, const void* site) {
    counting->hear(reinterpret_cast<Word>(address), bytes, writes, site);
  };
}

// Sectors are counted from the start of an allocation, which a GPU would have aligned.
void Traffic::hear(Word address, Word bytes, bool writes, const void* site) {
  const auto region =
      std::ranges::find_if(regions_, [&](const Region& x) { return address - x.start < x.bytes; });
  if (region == regions_.end()) return;
  const Word offset = address - region->start;
  for (Word k = offset / sector_bytes; k * sector_bytes < offset + bytes; ++k)
    region->sectors[2 * k + (writes ? 1 : 0)] = true;

  const unsigned block = counted_host->block.x, thread = counted_host->thread.x;
  if (writes || (block + 1) % (blocks_ / sampled_blocks + 1) != 0) return;
  const Word place = offset + (Word(region - regions_.begin()) << 48);
  // One instruction reads at most 16 bytes.
  for (Word done = 0; done < bytes; done += 16) {
    const int turn = turns_[{block, thread, site}]++;
    requests_[{{block, thread / 32, site}, turn}].insert((place + done) / line_bytes);
  }
}

Traffic::~Traffic() {
  if (!is_counted()) return;
  Word moved = 0, lines = 0;
  for (const Region& x : regions_) moved += sector_bytes * std::ranges::count(x.sectors, true);
  for (const auto& [site, request] : requests_) lines += request.size();
  const std::string& source = kernel_.module->source();
  const std::string name = weft::runtime::Digest::of(source).hex();
  std::ofstream(fmt::format("{}/{}.cu", sources_folder, name)) << source;
  fmt::print("launch {} {} {} {} {} {}\n", name, kernel_.name, blocks_, moved, requests_.size(),
             lines);
}

}  // namespace weft_simulator
