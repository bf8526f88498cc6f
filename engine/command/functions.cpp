// `weft inspect` and `weft run`.
#include <weft/engine.hpp>
#include <weft/exported.hpp>
#include <weft/io.hpp>
#include <weft/print.hpp>

#include "engine/command/actions.hpp"
#include "engine/command_services.hpp"

namespace weft::command {

int inspect(const std::string& function) {
  for (const auto& [name, text] : detail::describe_function(function))
    fmt::print("{:10} {}\n", name, text);
  return 0;
}

int apply(const std::string& function, const std::vector<std::string>& inputs,
          const std::vector<std::string>& outputs) {
  const ImportedFunction f = import_function(function);
  if (!outputs.empty() && outputs.size() != f.result_count()) {
    throw ValueError(
        fmt::format("-o names {} files, but the function is {}", outputs.size(), f.signature()));
  }
  Arrays arguments;
  for (const std::string& path : inputs) arguments.push_back(load_npy(path));
  const Arrays results = f(arguments);
  eval(results);
  for (std::size_t k = 0; k < results.size(); ++k)
    outputs.empty() ? fmt::print("{}\n", results[k]) : save_npy(outputs[k], results[k]);
  return 0;
}

}  // namespace weft::command
