// The ranks of one of the host's communicators, and how they come to fail together.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>

#include <weft/print.hpp>
#include <weft/sharded.hpp>

#include "sharded/nccl.hpp"

namespace weft::sharded {

/// Throws an `E` that reads "operation: message".
template <class E, class... Args>
[[noreturn]] void fail(const char* operation, fmt::format_string<const Args&...> message,
                       const Args&... args) {
  throw E(fmt::format("{}: {}", operation, fmt::format(message, args...)));
}

/// Throws a CommunicationError for a status of MPI's that is not success.
void check(int status);

/// What has to be the same on every rank at one step of an operation.
class Terms {
 public:
  /// The dtype and the shape.
  void add_whole(const Array& x);
  /// The same but for the number of rows.
  void add_rows(const Array& x);
  void add(const Partition& partition);
  void add_setting(std::int64_t setting);

  std::string operation, dtypes{}, shapes{};
  bool flag = false;  ///< which may differ
};

/// It works on a duplicate of the communicator, so that its messages never meet the host's, and
/// lives until the host frees the original.
class Group {
 public:
  /// Collective, the first time.
  static Group& of(MPI_Comm host);
  static Group& of(const Partition& partition);

  /// Runs `work` on each rank. If it throws on any, or the ranks' terms differ, this throws on all.
  /// So messages are sent only straight after it. It gives whether any rank set the flag.
  bool agree(const char* operation, const std::function<void(Terms&)>& work) const;

  /// The same for work that makes an array, and has no terms.
  Array make(const char* operation, const std::function<Array()>& work) const;

  std::int64_t number = 0;
  MPI_Comm communicator = MPI_COMM_NULL;
  int rank = 0, size = 0;
  std::int64_t plans_made = 0;
  /// Made at the first transfer between GPUs, on all ranks or on none.
  mutable std::shared_ptr<const Nccl> nccl;
  mutable bool has_tried_nccl = false;

 private:
  std::string text_of(int owner, std::string own) const;
  [[noreturn]] void raise_failure(int owner, const std::exception_ptr& own) const;
  template <class E>
  [[noreturn]] void raise_difference(const char* operation, const char* what,
                                     const std::string& own) const;
};

}  // namespace weft::sharded
