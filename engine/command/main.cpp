// The `weft` command's arguments.
#include <algorithm>
#include <cstdio>
#include <string_view>

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>

#include "engine/command/actions.hpp"

namespace weft::command {
namespace {

void add_cache(CLI::App& app, int& status) {
  CLI::App& cache = *app.add_subcommand("cache", "Look after the kernel cache");
  cache.require_subcommand(1);
  cache.add_subcommand("list", "List the entries, the least recently used first")->callback([&] {
    status = list_cache();
  });
  cache.add_subcommand("verify", "Check every entry; the status is 1 if one is damaged")
      ->callback([&] { status = verify_cache(); });
  CLI::App& prune =
      *cache.add_subcommand("prune", "Remove damaged entries, and old ones past the size limit");
  const CLI::Option& limit = *prune.add_option("--max-mb", "The limit; else WEFT_CACHE_MAX_MB")
                                  ->check(CLI::Range(0, 1'000'000'000));
  prune.callback([&] {
    status = prune_cache(limit.empty() ? std::nullopt : std::optional(limit.as<std::uint64_t>()));
  });
  cache.add_subcommand("clear", "Remove every entry")->callback([&] { status = clear_cache(); });
}

void add_functions(CLI::App& app, int& status) {
  CLI::App& show =
      *app.add_subcommand("inspect", "Show an exported function's signature, targets and kernels");
  const CLI::Option& shown = *show.add_option("file", "The exported function")->required();
  show.callback([&] { status = inspect(shown.as<std::string>()); });

  CLI::App& call = *app.add_subcommand("run", "Apply an exported function to .npy files");
  const CLI::Option& file = *call.add_option("file", "The exported function")->required();
  const CLI::Option& inputs = *call.add_option("arguments", "A .npy file for each argument")
                                   ->expected(0, -1)
                                   ->allow_extra_args();
  const CLI::Option& outputs =
      *call.add_option("-o,--output", "A .npy file for each result; else they are printed")
           ->expected(1, -1)
           ->allow_extra_args();
  call.callback(
      [&] { status = apply(file.as<std::string>(), inputs.results(), outputs.results()); });
}

int run(std::span<char* const> words) {
  // What follows "--" is the program's, whatever it looks like.
  const auto own =
      static_cast<std::size_t>(std::ranges::find(words, std::string_view("--")) - words.begin());
  const std::span program = words.subspan(std::min(own + 1, words.size()));

  int status = 0;
  CLI::App app("Inspects Weft and its kernel cache, makes bundles, and runs exported functions.",
               "weft");
  app.set_version_flag("--version", WEFT_VERSION);
  app.require_subcommand(1);
  app.add_subcommand("info", "Say what Weft can use here, and why it cannot use the rest")
      ->callback([&] { status = info(); });
  add_cache(app, status);
  add_functions(app, status);

  std::string output;
  std::vector<std::string> targets{"native"};
  CLI::App& record = *app.add_subcommand("bundle", "Run a program, and bundle the kernels it uses");
  record.footer("The program comes last: weft bundle -o FILE [--target T...] -- PROGRAM [ARGS...]");
  record.add_option("-o,--output", output, "The bundle to write")->required();
  record
      .add_option("-t,--target", targets,
                  "native, x86-64-v2 to x86-64-v4, aarch64, or a GPU such as sm_90")
      ->capture_default_str();
  record.callback([&] {
    if (program.empty()) throw CLI::RequiredError("A program after --");
    status = bundle(output, targets, program);
  });
  app.parse_complete_callback([&] {
    if (!record.parsed() && !program.empty()) throw CLI::ExtrasError({program[0]});
  });

  try {
    app.parse(static_cast<int>(own), words.data());
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : bad_usage;
  }
  return status;
}

}  // namespace
}  // namespace weft::command

int main(int count, char** words) try {
  return weft::command::run({words, static_cast<std::size_t>(count)});
} catch (const std::exception& error) {
  std::fprintf(stderr, "weft: %s\n", error.what());
  return weft::command::failure;
}
