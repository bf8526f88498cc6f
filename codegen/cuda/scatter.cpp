#include "codegen/cuda/scatter.hpp"

#include <algorithm>
#include <bit>
#include <numeric>

#include "codegen/cuda/elementwise.hpp"
#include "codegen/cuda/scope.hpp"
#include "codegen/cuda/sort.hpp"

namespace weft::codegen::cuda {
namespace {

using fmt::format;
using ir::Combine;

/// A block's own copy of a small target. Several blocks of this size fit a multiprocessor.
constexpr int private_bytes = 32 << 10;
constexpr std::int64_t most_private_blocks = 1024, least_updates_per_private_element = 8;
/// As `join_updates` in the device library has it.
constexpr std::int64_t tree_branches = 64;

enum class Method {
  direct,     ///< no two updates meet
  last_wins,  ///< one launch finds each element's last update, and the next applies it
  atomic,     ///< the order does not matter, or is allowed to vary
  sorted,     ///< the updates are sorted by element, and joined in a fixed tree
};

Method method_of(const Pass& pass) {
  const ir::Kernel& kernel = pass.kernel;
  const ir::Effect& effect = kernel.effects[0];
  if (std::ranges::all_of(pass.axes, [&](int axis) { return kernel.axes[axis].apart; })) {
    return Method::direct;
  }
  if (effect.combine == Combine::assign) return Method::last_wins;
  const bool keeps_order = effect.combine == Combine::multiply ||
                           (effect.combine == Combine::add && pass.options.deterministic);
  return keeps_order && ir::is_float(kernel.buffers[effect.buffer]) ? Method::sorted
                                                                    : Method::atomic;
}

/// One effect at one point. `counts` is the condition under which it applies, or empty.
struct Update {
  std::string element, value, counts;
  int effect;
};

class Scatter {
 public:
  Scatter(const Pass& pass, Source& source)
      : pass_(pass),
        kernel_(pass.kernel),
        source_(source),
        combine_(kernel_.effects[0].combine),
        dtype_(kernel_.buffers[kernel_.effects[0].buffer]),
        type_(stored_type_of(dtype_)),
        target_(format("b{}", kernel_.effects[0].buffer)),
        grid_(kernel_.grid) {
    std::iota(grid_.begin(), grid_.end(), 0);
  }

  void write() {
    switch (method_of(pass_)) {
      case Method::direct: return write_direct();
      case Method::last_wins: return write_last_wins();
      case Method::sorted: return write_sorted();
      case Method::atomic:
        source_.entry(pass_.name, [&] { write_atomic(); });
        if (kernel_.chunked) source_.entry(pass_.name + "_privately", [&] { write_private(); });
    }
  }

 private:
  using Apply = std::function<void(const Update&)>;

  std::string join(bool in_order) const { return join_of(combine_, dtype_, in_order); }

  void each_update(Scope& scope, const Apply& apply) const {
    scope.hoist(pass_.roots);
    for (int k = 0; k < std::ssize(kernel_.effects); ++k) {
      const ir::Effect& effect = kernel_.effects[k];
      apply({scope.get(effect.index), format("{}({})", type_, scope.get(effect.value)),
             scope.live_and(effect.guard == ir::none ? "" : scope.get(effect.guard)), k});
    }
  }

  /// The body of an entry with a thread for each point. `task` numbers them in row-major order.
  void each_point(const Apply& apply) const {
    Scope scope(pass_, source_);
    source_.line("const i64 task = thread_number(a);");
    source_.line("if (task >= {}) return;", scope.points(grid_));
    scope.enter(grid_, "task");
    each_update(scope, apply);
  }

  /// An entry that runs one statement for each update that counts.
  void write_entry(const std::string& name,
                   const std::function<std::string(const Update&)>& statement) const {
    source_.entry(name, [&] {
      each_point([&](const Update& update) {
        source_.when(update.counts, [&] { source_.line("{};", statement(update)); });
      });
    });
  }

  void write_direct() const {
    write_entry(pass_.name, [&](const Update& update) {
      const std::string place = format("{}[{}]", target_, update.element);
      if (combine_ == Combine::assign) return format("{} = {}", place, update.value);
      return format("{0} = {1}::of({0}, {2})", place, join(true), update.value);
    });
  }

  /// Parameter: the `bits` of `latest_update`.
  void write_last_wins() const {
    const auto latest = [](const Update& update) {
      return format("latest_update({}, a.launch[0], {})", region(0, "u64"), update.element);
    };
    write_entry(pass_.name + "_claims", [&](const Update& update) {
      return format("atomicMax({}, u64(task))", latest(update));
    });
    write_entry(pass_.name, [&](const Update& update) {
      return format("if (*{} == u64(task)) {}[{}] = {}", latest(update), target_, update.element,
                    update.value);
    });
  }

  std::string atomic(const std::string& place, const std::string& value) const {
    const std::string_view word = itemsize(dtype_) == 8 ? "u64" : "u32";
    if (itemsize(dtype_) >= 4 && combine_ == Combine::add) {
      if (ir::is_float(dtype_)) return format("atomicAdd({}, {})", place, value);
      return format("atomicAdd(({0}*)({1}), {0}({2}))", word, place, value);
    }
    if (itemsize(dtype_) >= 4 && combine_ != Combine::multiply && !ir::is_float(dtype_)) {
      return format("atomic{}({}, {})", join(false), place, value);
    }
    return format("swap_in<{}>({}, {}, {}())", join(false), place, value, word);
  }

  void apply_atomically(const std::string& target, const Update& update) const {
    source_.when(update.counts, [&] {
      source_.line("{};", atomic(format("{} + {}", target, update.element), update.value));
    });
  }

  void write_atomic() const {
    // Along such an axis, a warp's updates go to different elements anyway.
    if (kernel_.axes[grid_.back()].apart) {
      return each_point([&](const Update& update) { apply_atomically(target_, update); });
    }
    Scope scope(pass_, source_);
    scope.enter_or_idle(grid_, source_.let("i64", "task", "thread_number(a)"));
    each_update(scope, [&](Update update) {
      update.value = source_.variable(type_, "joined", update.value);
      const std::string leads =
          source_.let("bool", "leads", "join_peers<{}>({} ? u64({}) : ~u64(warp_lane()), {})",
                      join(false), update.counts, update.element, update.value);
      update.counts += " && " + leads;
      apply_atomically(target_, update);
    });
  }

  void write_private() const {
    Scope scope(pass_, source_);
    const std::string each_element = format("for (i32 k = threadIdx.x; k < {}; k += {})",
                                            Scope::size(kernel_.target_size), block_threads);
    // Whole words, since smaller elements are updated through those.
    source_.line("__shared__ u64 memory[{}];", private_bytes / 8);
    source_.line("{0}* const copy = ({0}*)memory;", type_);
    source_.line("const {} nothing = {};", type_, identity_of(combine_, dtype_));
    source_.line("{} copy[k] = nothing;", each_element);
    source_.line("__syncthreads();");
    if (pass_.is_light()) source_.line("#pragma unroll 4");
    source_.block(format("for (i64 task = thread_number(a); task < {}; task += gridDim.x * {})",
                         scope.points(grid_), block_threads),
                  [&] {
                    scope.enter(grid_, "task");
                    each_update(scope,
                                [&](const Update& update) { apply_atomically("copy", update); });
                  });
    source_.line("__syncthreads();");
    source_.block(each_element, [&] {
      apply_atomically(target_, {"k", "copy[k]", "bits_of(copy[k]) != bits_of(nothing)", 0});
    });
  }

  void write_sorted() const {
    Entries{int64, dtype_}.write(source_);
    source_.entry(pass_.name + "_listing", [&] {
      each_point([&](const Update& update) {
        source_.line("{}[task * {} + {}] = {{{} ? i64({}) : -1, {}}};", region(0, "Entry"),
                     kernel_.effects.size(), update.effect,
                     update.counts.empty() ? "true" : update.counts, update.element, update.value);
      });
    });
    // Parameters: the region of the sorted updates, their number, and the level's step.
    source_.entry(pass_.name, [&] {
      source_.line("if (thread_number(a) >= a.launch[1]) return;");
      source_.line("join_updates<{}>({}, a.launch[1], a.launch[2], thread_number(a), a.buffer{});",
                   join(true), chosen_entries, kernel_.effects[0].buffer);
    });
  }

  const Pass& pass_;
  const ir::Kernel& kernel_;
  Source& source_;
  Combine combine_;
  DType dtype_;
  std::string_view type_;
  std::string target_;
  std::vector<int> grid_;
};

}  // namespace

void write_scatter(const Pass& pass, Source& source) { Scatter(pass, source).write(); }

void launch_scatter(const Pass& pass, Launches& launches) {
  const ir::Kernel& kernel = pass.kernel;
  const DType dtype = kernel.buffers[kernel.effects[0].buffer];
  const std::int64_t points = launches.points(pass.axes), size = launches.size(kernel.target_size);
  const std::int64_t updates = points * std::ssize(kernel.effects);
  switch (method_of(pass)) {
    case Method::direct: return launches.add(pass.name, points);
    case Method::last_wins: {
      // With a hash table, a few updates cost little however large the target is.
      const int bits = static_cast<int>(std::bit_width(static_cast<std::uint64_t>(updates))) + 1;
      const std::int64_t hashed_words = std::int64_t{2} << bits;
      const Parameters table{hashed_words < size ? bits : 0};
      launches.reserve_zeroed(0, 8 * std::min(hashed_words, size));
      launches.add(pass.name + "_claims", points, table);
      return launches.add(pass.name, points, table);
    }
    case Method::atomic: {
      if (!kernel.chunked || size * itemsize(dtype) > private_bytes) {
        return launches.add(pass.name, points);
      }
      const std::int64_t per_block =
          least_updates_per_private_element * std::max<std::int64_t>(size, block_threads);
      const std::int64_t blocks = std::min(ir::divide_up(updates, per_block), most_private_blocks);
      return launches.add(pass.name + "_privately", blocks * block_threads);
    }
    case Method::sorted: {
      launches.add(pass.name + "_listing", points);
      const int region = Entries{int64, dtype}.launch(launches, 1, updates);
      for (std::int64_t step = 1; step == 1 || step < updates; step *= tree_branches) {
        launches.add(pass.name, updates, {region, updates, step});
      }
    }
  }
}

}  // namespace weft::codegen::cuda
