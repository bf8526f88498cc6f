#include "engine/eval/index_error.hpp"

#include <algorithm>
#include <new>

#include <fmt/format.h>
#include <weft/interpreter.hpp>

namespace weft::engine {
namespace {

std::string describe_bad_index(std::uint64_t bits, bool is_signed,
                               const primitive::CheckSite& site) {
  const std::string index =
      is_signed ? std::to_string(static_cast<std::int64_t>(bits)) : std::to_string(bits);
  std::string text = fmt::format("{}: index {} is out of range for axis {} of size {}",
                                 site.operation, index, site.axis, site.extent);
  if (site.file != nullptr) text += fmt::format(" (called at {}:{})", site.file, site.line);
  return text;
}

template <class Kind>
Failure failure_with(const std::string& message) {
  return std::make_shared<DeferredError>(DeferredError{std::make_exception_ptr(Kind(message))});
}

// Made while there is memory, and never freed, since the host may evaluate as it exits.
const Failure& terse_failure = *new Failure(
    failure_with<IndexError>("an index is out of range, and there was no memory to say which"));
const Failure& terse_loss =
    *new Failure(failure_with<DeviceError>("this array was lost in an update that failed"));

Failure failure_of(std::uint64_t index, const primitive::CheckSite& site) try {
  using Kind = primitive::CheckSite::Kind;
  if (site.kind == Kind::run_time_index) return failure_with<IndexError>(site.operation);
  if (site.kind == Kind::lengths_differ) return failure_with<ShapeError>(site.operation);
  if (site.kind == Kind::does_not_fit) return failure_with<DTypeError>(site.operation);
  if (site.kind == Kind::bad_value) return failure_with<ValueError>(site.operation);
  if (site.kind == Kind::bad_matrix) {
    const std::string which =
        site.extent == 0 ? "the matrix" : fmt::format("matrix {} of the batch", index - 1);
    return failure_with<LinAlgError>(fmt::format(fmt::runtime(site.operation), which));
  }
  return failure_with<IndexError>(describe_bad_index(index, site.is_signed, site));
} catch (const std::bad_alloc&) {
  return terse_failure;
}

}  // namespace

Failure lost_to(const std::exception& error) noexcept try {
  const std::string message =
      fmt::format("this array was lost in an update that failed: {}", error.what());
  if (dynamic_cast<const detail::Interrupted*>(&error) != nullptr)
    return failure_with<Error>(message);
  const bool is_index = dynamic_cast<const IndexError*>(&error) != nullptr;
  return is_index ? failure_with<IndexError>(message) : failure_with<DeviceError>(message);
} catch (const std::bad_alloc&) {
  return terse_loss;
}

void trace_failures(const ir::Plan& plan, std::span<const std::uint64_t> checks, const Sites& sites,
                    const Inherited& inherited, std::pmr::vector<Failure>& by_node) noexcept {
  const auto failed = [](std::uint64_t index) { return index != 0; };
  if (inherited.empty() && std::ranges::none_of(checks, failed)) return;
  by_node.resize(plan.given.size());
  for (const auto& [id, failure] : inherited) by_node[id] = failure;
  for (std::size_t k = 0; k < sites.size(); ++k) {
    const auto& [id, site] = sites[k];
    const int check = plan.check_of[k];
    if (check != ir::none && failed(checks[check]) && !by_node[id])
      by_node[id] = failure_of(checks[check], site);
  }
  for (ir::NodeId id = 0; id < plan.given.size(); ++id) {
    const std::vector<ir::NodeId>& operands = plan.given[id].operands;
    const auto cause =
        std::ranges::find_if(operands, [&](ir::NodeId x) { return by_node[x] != nullptr; });
    if (cause != operands.end()) by_node[id] = by_node[*cause];
  }
}

}  // namespace weft::engine

namespace weft {

void primitive::raise_index_error(std::int64_t index, const CheckSite& site) {
  throw IndexError(engine::describe_bad_index(static_cast<std::uint64_t>(index), true, site));
}

void primitive::raise_index_error(std::uint64_t index, const CheckSite& site) {
  throw IndexError(engine::describe_bad_index(index, false, site));
}

}  // namespace weft
