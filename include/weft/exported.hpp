// Functions in files, which run with no compiler and none of their source.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include <weft/gradients.hpp>

namespace weft {

/// An axis of an argument whose extent may differ from the example's. Axes of one name are equally
/// long. A function may have three names.
struct FreeAxis {
  int argument = 0, axis = 0;
  std::string name = "n";
  std::int64_t least = 0, most = (std::int64_t{1} << 31) - 1;
};

struct ExportOptions {
  /// As for `cache::save_bundle`. With none, the file holds no kernels and needs a compiler.
  std::vector<std::string> targets{"native"};
  std::vector<FreeAxis> free_axes{};
};

struct ArrayType {
  DType dtype;
  Shape shape;
};

namespace detail {

WEFT_API void export_arrays(const std::filesystem::path& path, const Function& f,
                            const Arrays& examples, const ExportOptions& options);

template <class F, std::size_t... k>
constexpr bool takes_each(std::index_sequence<k...> /*places*/) {
  return std::is_invocable_v<F&, decltype(std::declval<const Arrays&>()[k])...>;
}

/// The arrays that `f` gives, where its parameters are `count` arrays or more.
template <std::size_t count = 0, class F>
Arrays call_with_each(F& f, const Arrays& x) {
  static_assert(count <= 32, "An exported function takes Arrays, or up to 32 of Array");
  if constexpr (takes_each<F>(std::make_index_sequence<count>())) {
    if (x.size() != count)
      throw ValueError("export_function: the function takes " + std::to_string(count) +
                       " arrays, but there are " + std::to_string(x.size()) + " examples");
    return [&]<std::size_t... k>(std::index_sequence<k...>) {
      return flat(f(x[k]...)).arrays();
    }(std::make_index_sequence<count>());
  } else if constexpr (count <= 32) {
    return call_with_each<count + 1>(f, x);
  }
}

}  // namespace detail

/// Traces `f` on arguments like the examples, and writes its graph, what it captured and its
/// kernels into one file. `f` takes Arrays, or an Array for each example. It gives an Array, or a
/// vector, tuple or struct of them, which the imported function gives in a row.
///
///     export_function("model.weft", predict, {images}, {.free_axes = {{0, 0, "batch"}}});
template <class F>
void export_function(const std::filesystem::path& path, F&& f, const Arrays& example_arguments,
                     const ExportOptions& options = {}) {
  const auto on_arrays = [&f](const Arrays& x) {
    if constexpr (std::is_invocable_v<F&, const Arrays&>) {
      return detail::flat(f(x)).arrays();
    } else {
      return detail::call_with_each(f, x);
    }
  };
  detail::export_arrays(path, on_arrays, example_arguments, options);
}

/// With a braced list, a function that could take either, as `grad`'s can, gets an Array for each.
template <class F, std::size_t count>
void export_function(const std::filesystem::path& path, F&& f,
                     const Array (&example_arguments)[count],  // NOLINT(modernize-avoid-c-arrays)
                     const ExportOptions& options = {}) {
  const Arrays examples(example_arguments, example_arguments + count);
  if constexpr (detail::takes_each<F>(std::make_index_sequence<count>())) {
    const auto on_arrays = [&f](const Arrays& x) { return detail::call_with_each<count>(f, x); };
    detail::export_arrays(path, on_arrays, examples, options);
  } else {
    export_function(path, f, examples, options);
  }
}

/// What `import_function` gives. Its copies share their kernels, and many threads may call it.
class WEFT_API ImportedFunction {
 public:
  /// Runs on the arguments' device, as a compiled function does. Arguments of another number, dtype
  /// or shape are a ValueError, DTypeError or ShapeError that says what was expected.
  [[nodiscard]] Arrays operator()(const Arrays& arguments) const;

  /// Such as "(float32[batch, 4]) -> (float32[batch])".
  [[nodiscard]] const std::string& signature() const;
  [[nodiscard]] std::size_t argument_count() const;
  [[nodiscard]] std::size_t result_count() const;
  /// With -1 for a free extent.
  [[nodiscard]] std::vector<ArrayType> argument_types() const;
  /// What a call would give. A length that depends on data is given as the most that it could be.
  [[nodiscard]] std::vector<ArrayType> result_types(const std::vector<ArrayType>& arguments) const;

  // There is no moving, so that none is ever empty.
  ImportedFunction(const ImportedFunction&) = default;
  ImportedFunction& operator=(const ImportedFunction&) = default;
  ~ImportedFunction() = default;

 private:
  struct State;
  explicit ImportedFunction(std::shared_ptr<State> state) : state_(std::move(state)) {}
  friend ImportedFunction import_function(std::span<const std::byte> bytes);
  friend ImportedFunction import_function(const std::filesystem::path& path);

  std::shared_ptr<State> state_;
};

/// Opens a file of `export_function`'s, and loads its kernels as `cache::load_bundle` does. Where
/// they are another build's or another machine's, it compiles new ones, or with no compiler raises
/// an IOError. So does a damaged file. The file holds code: open only one that you trust.
[[nodiscard]] WEFT_API ImportedFunction import_function(const std::filesystem::path& path);

/// The same for a file's bytes, which are copied.
[[nodiscard]] WEFT_API ImportedFunction import_function(std::span<const std::byte> bytes);

}  // namespace weft
