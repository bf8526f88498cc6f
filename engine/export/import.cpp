// An imported function is a compiled one, whose trace comes from its file.
#include <map>
#include <mutex>

#include <weft/exported.hpp>

#include "engine/backend/loaded_bundles.hpp"
#include "engine/export/call.hpp"
#include "runtime/system/file.hpp"

namespace weft {

struct ImportedFunction::State {
  State(std::span<const std::byte> file, std::string given_name)
      : name(std::move(given_name)), contents(exported::parse(file)) {
    engine::offer_bundle(std::exchange(contents.bundle, {}));
  }

  /// A GPU gets one copy, for all sizes.
  Arrays constants_at(int place) {
    const std::scoped_lock lock(mutex);
    if (!constants.contains(place)) {
      Arrays moved;
      for (const Array& x : contents.constants)
        moved.push_back(x.to(detail::Access::device(place)));
      constants[place] = std::move(moved);
    }
    return constants[place];
  }

  const std::string name;
  exported::Contents contents;
  const Function build = [this](const Arrays& arguments) {
    return runtime::naming_errors("imported function", name, [&] {
      return exported::build(contents, constants_at(exported::place_of(arguments)), arguments);
    });
  };
  const detail::FlatFunction flat_build = exported::flattened(build);
  detail::Traces traces;
  std::mutex mutex;
  std::map<int, Arrays> constants;
};

Arrays ImportedFunction::operator()(const Arrays& arguments) const {
  Arrays strong;
  strong.reserve(arguments.size());
  for (const Array& x : arguments)
    strong.push_back(detail::Handle::node(x).weak ? primitive::alias(x) : x);
  detail::Flat given = detail::flat(std::move(strong));
  return state_->traces.call(given, state_->flat_build).take<Arrays>();
}

const std::string& ImportedFunction::signature() const { return state_->contents.signature; }

std::vector<ArrayType> ImportedFunction::argument_types() const {
  std::vector<ArrayType> types = state_->contents.arguments;
  for (ArrayType& type : types) {
    for (std::int64_t& n : type.shape) n = std::max<std::int64_t>(n, -1);
  }
  return types;
}

std::size_t ImportedFunction::argument_count() const { return state_->contents.arguments.size(); }

std::size_t ImportedFunction::result_count() const { return state_->contents.results; }

std::vector<ArrayType> ImportedFunction::result_types(
    const std::vector<ArrayType>& arguments) const {
  return exported::result_types(state_->contents, state_->build,
                                exported::sizes_of(state_->contents, arguments));
}

ImportedFunction import_function(const std::filesystem::path& path) {
  return runtime::naming_errors("import_function", path, [&] {
    return ImportedFunction(std::make_shared<ImportedFunction::State>(
        runtime::read_container(path, exported::file_kind), path));
  });
}

ImportedFunction import_function(std::span<const std::byte> bytes) {
  const std::string name = fmt::format("{} bytes in memory", bytes.size());
  return runtime::naming_errors("import_function", name, [&] {
    return ImportedFunction(std::make_shared<ImportedFunction::State>(bytes, name));
  });
}

}  // namespace weft
