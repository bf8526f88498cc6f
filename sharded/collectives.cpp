#include "sharded/collectives.hpp"

#include <algorithm>
#include <array>
#include <climits>
#include <cmath>
#include <numeric>
#include <span>

#include <weft/creation.hpp>
#include <weft/interpreter.hpp>
#include <weft/reductions.hpp>

namespace weft::sharded {
namespace {

using weft::detail::call_linear;

/// MPI counts in an int.
constexpr std::size_t most_message_bytes = 1 << 30;
/// Past this, each rank joins only a share of the elements.
constexpr std::int64_t most_gathered_bytes = 1 << 16;

/// Both ends of a transfer, on the host. Making it is all of a transfer that can fail on one rank.
struct Buffers {
  Buffers() = default;
  Buffers(const Array& rows, std::int64_t arriving)
      : source(rows.to(Device::cpu())), sent(weft::detail::bytes_of(source)) {
    std::tie(result, received) = weft::detail::allocate(with_rows(rows, arriving), rows.dtype());
  }

  /// The result, where `rows` is.
  Array beside(const char* operation, const Group& group, const Array& rows) const {
    if (!has_gpus) return result;
    return group.make(operation, [&] { return result.to(rows.device()); });
  }

  Array source, result;
  std::span<const std::byte> sent;
  std::span<std::byte> received;
  bool has_gpus = false;  ///< on any rank
};

Buffers agreed_buffers(const char* operation, const Group& group, const Array& rows,
                       std::int64_t arriving) {
  Buffers buffers;
  const bool has_gpus = group.agree(operation, [&](Terms& terms) {
    terms.add_rows(rows);
    terms.flag = rows.device() != Device::cpu();
    buffers = Buffers(rows, arriving);
  });
  buffers.has_gpus = has_gpus;
  return buffers;
}

std::int64_t rows_in(const std::vector<Message>& messages) {
  return std::transform_reduce(messages.begin(), messages.end(), std::int64_t{0}, std::plus(),
                               [](const Message& x) { return x.rows; });
}

/// Starts the messages with MPI_Isend or MPI_Irecv.
template <class Byte>
void post(auto start, const Group& group, const std::vector<Message>& messages,
          std::span<Byte> bytes, std::size_t row_bytes, std::vector<MPI_Request>& requests) {
  for (const auto& [peer, rows] : messages) {
    for (std::size_t left = rows * row_bytes; left > 0;) {
      const std::size_t count = std::min(left, most_message_bytes);
      check(start(bytes.data(), static_cast<int>(count), MPI_BYTE, peer, 0, group.communicator,
                  &requests.emplace_back()));
      bytes = bytes.subspan(count);
      left -= count;
    }
  }
}

Array send_along(const char* operation, const Group& group, const Route& route, const Array& rows) {
  const Buffers buffers = agreed_buffers(operation, group, rows, rows_in(route.receives));
  const std::size_t row_bytes = row_size(rows) * itemsize(rows.dtype());
  std::vector<MPI_Request> requests;
  post(MPI_Irecv, group, route.receives, buffers.received, row_bytes, requests);
  post(MPI_Isend, group, route.sends, buffers.sent, row_bytes, requests);
  check(MPI_Waitall(static_cast<int>(requests.size()), requests.data(), MPI_STATUSES_IGNORE));
  return buffers.beside(operation, group, rows);
}

/// A type of MPI's for an element, whose bits it is not to read.
MPI_Datatype word_for(DType dtype) {
  switch (itemsize(dtype)) {
    case 1: return MPI_UINT8_T;
    case 2: return MPI_UINT16_T;
    case 4: return MPI_UINT32_T;
    case 8: return MPI_UINT64_T;
    default: return MPI_C_DOUBLE_COMPLEX;
  }
}

Array send_to_all(const char* operation, const Group& group, const Partition& partition,
                  const Array& rows) {
  const std::int64_t size = row_size(rows), total = partition.offsets.back();
  if (size > 0 && total > INT_MAX / size) {
    fail<ShapeError>(operation,
                     "shape {} has more than the 2^31 - 1 elements that a rank can gather",
                     with_rows(rows, total));
  }
  std::vector<int> counts, starts;
  for (int rank = 0; rank < group.size; ++rank) {
    counts.push_back(static_cast<int>(rows_of(partition, rank).count() * size));
    starts.push_back(static_cast<int>(rows_of(partition, rank).begin * size));
  }
  const Buffers buffers = agreed_buffers(operation, group, rows, total);
  if (!buffers.received.empty()) {
    check(MPI_Allgatherv(buffers.sent.data(), counts[group.rank], word_for(rows.dtype()),
                         buffers.received.data(), counts.data(), starts.data(),
                         word_for(rows.dtype()), group.communicator));
  }
  return buffers.beside(operation, group, rows);
}

/// Else a common array has gone into the ranks' own work unseen, and its shares cannot be told from
/// what is common. Different processors may round differently, so half of the digits are compared.
void require_common_cotangent(const char* operation, const Group& group, const Array& g) {
  std::array<double, 3> most{};
  group.agree(operation, [&](Terms& /*terms*/) {
    const Array parts = (g.real().astype(float64) + g.imag().astype(float64) * 0.7).flatten();
    const Array weights = 2 + cos(arange(parts.size(), float64));
    const Array mixture = (parts * weights).sum();
    stack({mixture, -mixture, abs(parts).sum()}).copy_to(most);
  });
  // Not every MPI agrees with itself on the greater of a number and NaN.
  if (!std::isfinite(most[2])) most.fill(INFINITY);
  check(MPI_Allreduce(MPI_IN_PLACE, most.data(), most.size(), MPI_DOUBLE, MPI_MAX,
                      group.communicator));
  if (most[0] + most[1] > std::sqrt(finfo(g.dtype()).eps) * most[2]) {
    fail<ValueError>(
        operation,
        "the ranks have used its result in different ways, so it has no gradient. Combine "
        "it with sharded arrays by map or an operator, not through `local`");
  }
}

std::function<bool(bool)> anywhere_in(const char* operation, const Group& group) {
  return [operation, &group](bool flag) {
    return group.agree(operation, [&](Terms& terms) { terms.flag = flag; });
  };
}

}  // namespace

std::vector<Message> messages_of(const std::vector<std::int64_t>& counts) {
  std::vector<Message> messages;
  for (int peer = 0; peer < std::ssize(counts); ++peer) {
    if (counts[peer] > 0) messages.push_back({peer, counts[peer]});
  }
  return messages;
}

Array exchange(const char* operation, const Group& group, const Route& route, const Array& rows) {
  const auto along = [&](const Route& way) {
    return
        [operation, &group, way](const Array& x) { return send_along(operation, group, way, x); };
  };
  return call_linear(rows, {along(route), along(route.reversed()), anywhere_in(operation, group)});
}

Array gather_rows(const char* operation, const Group& group, const Sharded& x) {
  const auto gather = [operation, &group, partition = x.partition](const Array& rows) {
    return send_to_all(operation, group, partition, rows);
  };
  const auto own_rows = [operation, &group,
                         own = rows_of(x.partition, group.rank)](const Array& whole) {
    require_common_cotangent(operation, group, whole);
    return whole[slice(own.begin, own.end)];
  };
  return call_linear(x.local, {gather, own_rows, anywhere_in(operation, group)});
}

Array as_own(const char* operation, const Group& group, const Array& common) {
  const auto add_up = [operation, &group](const Array& share) {
    const auto add = [](const Array& parts) { return weft::sum(parts, 0); };
    return all_reduce(operation, group, {expand_dims(share, 0), even_partition(group, group.size)},
                      add);
  };
  return call_linear(common, {std::identity(), add_up, anywhere_in(operation, group)});
}

Array all_reduce(const char* operation, const Group& group, const Sharded& parts,
                 const Join& join) {
  const std::int64_t size = row_size(parts.local), count = parts.partition.offsets.back();
  if (size * itemsize(parts.dtype()) <= most_gathered_bytes / count || size < group.size)
    return join(gather_rows(operation, group, parts));

  const Partition shares = even_partition(group, size);
  const std::int64_t own = rows_of(shares, group.rank).count();
  Route route;
  for (int peer = 0; peer < group.size; ++peer) {
    if (parts.local.size() > 0) route.sends.push_back({peer, rows_of(shares, peer).count()});
    if (rows_of(parts.partition, peer).count() > 0) route.receives.push_back({peer, own});
  }
  const Array arrived = exchange(operation, group, route, parts.local.flatten());
  const Array whole = gather_rows(operation, group, {join(arrived.reshape({count, own})), shares});
  return whole.reshape(with_rows(parts.local, 1))[0];
}

}  // namespace weft::sharded
