// Carrying rows between ranks: by NCCL where all are on GPUs that it joins, and otherwise by MPI.
#pragma once

#include <cstdint>
#include <vector>

#include "sharded/partition.hpp"

namespace weft::sharded {

/// The rows that go to one rank or come from it. They follow those of the message before.
struct Message {
  int peer;
  std::int64_t rows;
};

struct Route {
  Route reversed() const { return {receives, sends}; }

  std::vector<Message> sends, receives;
};

/// The messages for a count of rows for each rank.
std::vector<Message> messages_of(const std::vector<std::int64_t>& counts);

// Both give the rows that arrive, on the device of `rows`.
Array send_along(const char* operation, const Group& group, const Route& route, const Array& rows);
Array send_to_all(const char* operation, const Group& group, const Partition& partition,
                  const Array& rows);

}  // namespace weft::sharded
