#include "codegen/cuda/loops/scatter.hpp"

#include <algorithm>
#include <bit>
#include <numeric>

#include "codegen/cuda/loops/points.hpp"
#include "codegen/cuda/loops/run.hpp"
#include "codegen/cuda/loops/sort.hpp"
#include "codegen/cuda/source/elementwise.hpp"

namespace weft::codegen::cuda {
namespace {

using fmt::format;
using ir::Combine;

/// A block's own copy of a small target. Several blocks of this size fit a multiprocessor.
constexpr int private_bytes = 32 << 10;
constexpr std::int64_t most_private_blocks = 4096, least_updates_per_private_element = 8;
/// As `add_run` in the device library has it.
constexpr int vector_width = 4;
constexpr int values_region = RadixSort::regions;
static_assert(values_region < action_regions);

/// Of the tree that joins sorted updates. A product is taken in order, since a part of one may
/// leave the range where the whole does not.
std::int64_t branches_for(Combine combine) {
  return combine == Combine::multiply ? std::int64_t{1} << 48 : 64;
}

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

/// The updates as rows of neighbouring elements, any two of which meet wholly or not at all. So
/// rows are sorted, and claim their places, whole. Where there are none, an update is a row.
struct Rows {
  explicit Rows(const ir::Kernel& kernel) : grid(kernel.grid) {
    std::iota(grid.begin(), grid.end(), 0);
    outer = grid;
    if (grid.empty() || kernel.effects.size() > 1 || !kernel.axes[grid.back()].apart) return;
    const ir::Effect& effect = kernel.effects[0];
    const ir::Strides strides = ir::strides_along(kernel, grid.back());
    if (strides[effect.index].is(1) &&
        (effect.guard == ir::none || strides[effect.guard].uniform())) {
      along = {grid.back()};
      outer.pop_back();
    }
  }

  std::vector<int> grid, outer, along;  ///< `along` has one axis or none
};

bool adds_vectors(const Pass& pass) {
  const ir::Kernel& kernel = pass.kernel;
  const Rows rows(kernel);
  if (rows.along.empty() || points_per_thread(pass) == 1) return false;
  const ir::Size width = kernel.axes[rows.along[0]].extent;
  return kernel.effects[0].combine == Combine::add &&
         kernel.buffers[kernel.effects[0].buffer] == float32 && width.bound() &&
         width.value % vector_width == 0;
}

/// Its keys are the rows' first elements, or the target's size for a row that does not count.
RadixSort sort_of(const ir::Kernel& kernel) {
  const bool narrow = std::ranges::all_of(
      kernel.effects, [&](const ir::Effect& effect) { return kernel[effect.index].narrow; });
  return {narrow ? uint32 : uint64, true};
}

/// One effect at one point. `counts` is the condition under which it applies, or empty.
struct Update {
  const Scope& point;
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
        rows_(kernel_) {}

  void write() {
    switch (method_of(pass_)) {
      case Method::direct: return write_direct();
      case Method::last_wins: return write_last_wins();
      case Method::sorted: return write_sorted();
      case Method::atomic:
        source_.entry(pass_.name, [&] { adds_vectors(pass_) ? write_vectors() : write_atomic(); });
        if (kernel_.chunked) source_.entry(pass_.name + "_privately", [&] { write_private(); });
    }
  }

 private:
  using Apply = std::function<void(const Update&)>;

  std::string join(bool in_order) const { return join_of(combine_, dtype_, in_order); }

  Scope open() const {
    Scope scope(pass_, source_);
    scope.hoist(pass_.roots);
    return scope;
  }

  void each_update(Points points, const Apply& apply) const {
    points.compute(pass_.roots);
    points.each([&](Scope& point, const std::string&) {
      for (int k = 0; k < std::ssize(kernel_.effects); ++k) {
        const ir::Effect& effect = kernel_.effects[k];
        apply({point, point.get(effect.index), format("{}({})", type_, point.get(effect.value)),
               point.live_and(effect.guard == ir::none ? "" : point.get(effect.guard)), k});
      }
    });
  }

  void each_update(const Apply& apply) const {
    each_update(Points::in_order(open(), rows_.grid), apply);
  }

  /// An entry that runs one statement for each update that counts.
  void write_entry(const std::function<std::string(const Update&)>& statement) const {
    source_.entry(pass_.name, [&] {
      each_update([&](const Update& update) {
        source_.when(update.counts, [&] { source_.line("{};", statement(update)); });
      });
    });
  }

  void write_direct() const {
    write_entry([&](const Update& update) {
      const std::string place = format("{}[{}]", target_, update.element);
      if (combine_ == Combine::assign) return format("{} = {}", place, update.value);
      return format("{0} = {1}::of({0}, {2})", place, join(true), update.value);
    });
  }

  /// Parameter: the `bits` of `latest_update`.
  void write_last_wins() const {
    const auto latest = [&](const Update& update) {
      return format("latest_update({}, a.launch[0], u64({} - {}) / {})", region(0, "u64"),
                    update.element, update.point.point(rows_.along),
                    update.point.points(rows_.along));
    };
    const auto number = [&](const Update& update) {
      return format("u64({})", update.point.point(rows_.outer));
    };
    source_.entry(pass_.name + "_claims", [&] {
      Scope scope = open();
      scope.enter(rows_.along, "0");
      each_update(Points::in_order(scope, rows_.outer), [&](const Update& update) {
        source_.when(update.counts,
                     [&] { source_.line("atomicMax({}, {});", latest(update), number(update)); });
      });
    });
    write_entry([&](const Update& update) {
      return format("if (*{} == {}) {}[{}] = {}", latest(update), number(update), target_,
                    update.element, update.value);
    });
  }

  std::string atomic(const std::string& place, const std::string& value, bool in_shared) const {
    const std::string_view word = itemsize(dtype_) == 8 ? "u64" : "u32";
    if (itemsize(dtype_) >= 4 && combine_ == Combine::add) {
      if (dtype_ == float32 && !in_shared) return format("add_float({}, {})", place, value);
      if (ir::is_float(dtype_)) return format("atomicAdd({}, {})", place, value);
      return format("{0}(({1}*)({2}), {1}({3}))",
                    in_shared && word == "u64" ? "add_in_halves" : "atomicAdd", word, place, value);
    }
    if (itemsize(dtype_) >= 4 && combine_ != Combine::multiply && !ir::is_float(dtype_)) {
      return format("atomic{}({}, {})", join(false), place, value);
    }
    return format("swap_in<{}>({}, {}, {}())", join(false), place, value, word);
  }

  void apply_atomically(const std::string& target, const Update& update) const {
    source_.when(update.counts, [&] {
      source_.line("{};", atomic(format("{} + {}", target, update.element), update.value,
                                 target != target_));
    });
  }

  void write_atomic() const {
    each_update([&](Update update) {
      // Along an axis that is apart, a warp's updates go to different elements anyway.
      if (!kernel_.axes[rows_.grid.back()].apart) {
        update.value = source_.variable(type_, "joined", update.value);
        const std::string_view key = sort_of(kernel_).key == uint32 ? "u32" : "u64";
        const std::string leads =
            source_.let("bool", "leads", "join_peers<{0}>({1} ? {2}({3}) : ~{2}(0), {4})",
                        join(false), update.counts, key, update.element, update.value);
        update.counts += " && " + leads;
      }
      apply_atomically(target_, update);
    });
  }

  void write_vectors() const {
    const ir::Effect& effect = kernel_.effects[0];
    Scope scope = open();
    const std::int64_t runs = kernel_.axes[rows_.along[0]].extent.value / vector_width;
    source_.line("const u64 task = thread_number(a), row = task / {};", runs);
    source_.line("if (row >= {}) return;", scope.points(rows_.outer));
    scope.enter(rows_.outer, "row");
    scope.hoist(pass_.roots);
    const std::string first = source_.let("i64", "first", "task % {} * {}", runs, vector_width);
    Run run(scope, rows_.along[0], {.width = vector_width, .whole = true}, first);
    run.load(pass_.roots);
    source_.line("Run<float, {}> values;", vector_width);
    run.each([&](Scope& point, const std::string& k) {
      source_.line("values.at[{}] = {};", k, point.get(effect.value));
    });
    Scope start = scope.at(rows_.along[0], first);
    source_.when(effect.guard == ir::none ? "" : start.get(effect.guard), [&] {
      source_.line("add_run({} + {}, values);", target_, start.get(effect.index));
    });
  }

  /// Parameter: how many blocks' worth of points there are.
  void write_private() const {
    const Scope scope = open();
    const std::string each_element = format("for (i32 k = threadIdx.x; k < {}; k += {})",
                                            Scope::size(kernel_.target_size), block_threads);
    // Whole words, since smaller elements are updated through those.
    source_.line("__shared__ u64 memory[{}];", private_bytes / 8);
    source_.line("{0}* const copy = ({0}*)memory;", type_);
    source_.line("const {} nothing = {};", type_, identity_of(combine_, dtype_));
    source_.line("{} copy[k] = nothing;", each_element);
    source_.line("__syncthreads();");
    source_.block("for (i64 block = blockIdx.x; block < a.launch[0]; block += gridDim.x)", [&] {
      each_update(Points::in_order(scope, rows_.grid, "block"),
                  [&](const Update& update) { apply_atomically("copy", update); });
    });
    source_.line("__syncthreads();");
    source_.block(each_element, [&] {
      apply_atomically(target_, {scope, "k", "copy[k]", "bits_of(copy[k]) != bits_of(nothing)", 0});
    });
  }

  void write_sorted() const {
    const RadixSort sort = sort_of(kernel_);
    const std::string size = Scope::size(kernel_.target_size);
    sort.write(source_);
    // Parameter: the sort's passes.
    source_.entry(pass_.name + "_listing", [&] {
      each_update([&](const Update& update) {
        const Scope& point = update.point;
        const std::string row = source_.let("i64", "row", "{} * {} + {}", point.point(rows_.outer),
                                            kernel_.effects.size(), update.effect);
        source_.when(point.live, [&] {
          source_.line("{}[{} * {} + {}] = {};", region(values_region, type_), row,
                       point.points(rows_.along), point.point(rows_.along), update.value);
          source_.line("if ({} == 0) {}[{}] = {} ? {} : {};", point.point(rows_.along),
                       sort.unsorted("a.launch[0]"), row, update.counts, update.element, size);
        });
      });
    });
    // Parameters: the number of rows, the level's step, and the number of stretches of that length.
    source_.entry(pass_.name, [&] {
      const Scope scope(pass_, source_);
      const std::string width = scope.points(rows_.along);
      source_.line("const u64 task = thread_number(a), segment = task / {0}, column = task % {0};",
                   width);
      source_.line("if (segment >= a.launch[2]) return;");
      source_.line("join_updates<{}, {}ll>({}, {},", join(true), branches_for(combine_),
                   region(RadixSort::keys, sort.word()), region(RadixSort::items, "i64"));
      source_.line("    {} + column, a.launch[0], {}, a.launch[1], segment, {} + column, {});",
                   region(values_region, type_), width, target_, size);
    });
  }

  const Pass& pass_;
  const ir::Kernel& kernel_;
  Source& source_;
  Combine combine_;
  DType dtype_;
  std::string_view type_;
  std::string target_;
  Rows rows_;
};

int bits_in(std::int64_t number) {
  return static_cast<int>(std::bit_width(static_cast<std::uint64_t>(number)));
}

}  // namespace

void write_scatter(const Pass& pass, Source& source) { Scatter(pass, source).write(); }

void launch_scatter(const Pass& pass, Launches& launches) {
  const ir::Kernel& kernel = pass.kernel;
  const DType dtype = kernel.buffers[kernel.effects[0].buffer];
  const Rows rows(kernel);
  const std::int64_t points = launches.points(rows.grid), size = launches.size(kernel.target_size);
  const std::int64_t width = launches.points(rows.along);
  const std::int64_t row_count = points / width * std::ssize(kernel.effects);
  const std::int64_t threads = threads_in_order(pass, points);
  switch (method_of(pass)) {
    case Method::direct: return launches.add(pass.name, threads);
    case Method::last_wins: {
      // With a hash table, a few updates cost little however large the target is.
      const int bits = bits_in(row_count) + 1;
      const std::int64_t hashed_words = std::int64_t{2} << bits, words = size / width;
      const Parameters table{hashed_words < words ? bits : 0};
      launches.reserve_zeroed(0, 8 * std::min(hashed_words, words));
      launches.add(pass.name + "_claims", threads_in_order(pass, points / width), table);
      return launches.add(pass.name, threads, table);
    }
    case Method::atomic: {
      if (!kernel.chunked || size * itemsize(dtype) > private_bytes) {
        return launches.add(pass.name, adds_vectors(pass) ? points / vector_width : threads);
      }
      const std::int64_t per_block =
          least_updates_per_private_element * std::max<std::int64_t>(size, block_threads);
      const std::int64_t blocks =
          std::min(ir::divide_up(row_count * width, per_block), most_private_blocks);
      return launches.add(pass.name + "_privately", blocks * block_threads,
                          {threads / block_threads});
    }
    case Method::sorted: {
      const RadixSort sort = sort_of(kernel);
      const int passes = std::min((bits_in(size) + 7) / 8, itemsize(sort.key));
      launches.reserve(values_region, row_count * width * itemsize(dtype));
      launches.add(pass.name + "_listing", threads, {passes});
      sort.launch(launches, 1, row_count, passes);
      for (std::int64_t step = 1; step == 1 || step < row_count;
           step *= branches_for(kernel.effects[0].combine)) {
        const std::int64_t stretches = ir::divide_up(row_count, step);
        launches.add(pass.name, stretches * width, {row_count, step, stretches});
      }
    }
  }
}

}  // namespace weft::codegen::cuda
