#include "sharded/transport.hpp"

#include <algorithm>
#include <climits>
#include <memory>
#include <numeric>
#include <span>

#include <weft/interpreter.hpp>

namespace weft::sharded {
namespace {

/// MPI counts in an int.
constexpr std::size_t most_message_bytes = 1 << 30;

/// Makes the group's NCCL communicator, or notes on all ranks that it cannot have one.
void connect_gpus(const char* operation, const Group& group, Device gpu) {
  Nccl::Id id{};
  std::unique_ptr<const Nccl> made;
  group.has_tried_nccl = true;
  try {
    group.agree(operation,
                [&](Terms& /*terms*/) { id = group.rank == 0 ? Nccl::new_id(gpu) : id; });
    check(MPI_Bcast(id.data(), id.size(), MPI_CHAR, 0, group.communicator));
    group.agree(operation, [&](Terms& /*terms*/) {
      made = std::make_unique<const Nccl>(gpu, id, group.rank, group.size);
    });
    group.nccl = std::move(made);
  } catch (const DeviceError&) {
    // Every rank is here, and all go on through the host.
  }
}

/// Both ends of a transfer. Making it is all that can fail on one rank, outside MPI and NCCL.
class Transfer {
 public:
  Transfer(const char* operation, const Group& group, const Array& rows, std::int64_t arriving)
      : operation_(operation), group_(group), device_(rows.device()) {
    const bool is_on_gpu = device_ != Device::cpu();
    const auto prepare = [&](Device device) {
      std::tie(source_, sent) = weft::detail::stored(rows.to(device));
      std::tie(result_, received) =
          weft::detail::allocate(with_rows(rows, arriving), rows.dtype(), device);
    };
    has_gpus_ = group.agree(operation, [&](Terms& terms) {
      terms.add_rows(rows);
      terms.flag = is_on_gpu;
      if (!is_on_gpu) prepare(device_);
    });
    row_bytes_ = row_size(rows) * itemsize(rows.dtype());
    if (!has_gpus_) return;

    const bool needs_host = group.agree(operation, [&](Terms& terms) {
      terms.flag = !is_on_gpu || !Nccl::is_available() ||
                   (group.has_tried_nccl && (!group.nccl || group.nccl->device != device_));
      if (!terms.flag) prepare(device_);
    });
    if (!needs_host && !group.has_tried_nccl) connect_gpus(operation, group, device_);
    nccl = needs_host ? nullptr : group.nccl.get();
    if (nccl == nullptr) group.agree(operation, [&](Terms& /*terms*/) { prepare(Device::cpu()); });
  }

  /// Divides `bytes` among the messages.
  template <class Byte>
  std::vector<Parcel<Byte>> parcels(const std::vector<Message>& messages,
                                    std::span<Byte> bytes) const {
    std::vector<Parcel<Byte>> result;
    for (const auto& [peer, rows] : messages) {
      result.push_back({peer, bytes.first(rows * row_bytes_)});
      bytes = bytes.subspan(rows * row_bytes_);
    }
    return result;
  }

  Array result() const {
    if (!has_gpus_ || nccl != nullptr) return result_;
    return group_.make(operation_, [&] { return result_.to(device_); });
  }

  const Nccl* nccl = nullptr;  ///< if null, the bytes are the host's
  std::span<const std::byte> sent;
  std::span<std::byte> received;

 private:
  const char* operation_;
  const Group& group_;
  Device device_;
  Array source_, result_;
  std::size_t row_bytes_ = 0;
  bool has_gpus_ = false;  ///< on any rank
};

/// Starts the messages with MPI_Isend or MPI_Irecv.
void post(auto start, const Group& group, const auto& parcels, std::vector<MPI_Request>& requests) {
  for (auto [peer, bytes] : parcels) {
    while (!bytes.empty()) {
      const std::size_t count = std::min(bytes.size(), most_message_bytes);
      check(start(bytes.data(), static_cast<int>(count), MPI_BYTE, peer, 0, group.communicator,
                  &requests.emplace_back()));
      bytes = bytes.subspan(count);
    }
  }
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

}  // namespace

std::vector<Message> messages_of(const std::vector<std::int64_t>& counts) {
  std::vector<Message> messages;
  for (int peer = 0; peer < std::ssize(counts); ++peer) {
    if (counts[peer] > 0) messages.push_back({peer, counts[peer]});
  }
  return messages;
}

Array send_along(const char* operation, const Group& group, const Route& route, const Array& rows) {
  const Transfer transfer(
      operation, group, rows,
      std::transform_reduce(route.receives.begin(), route.receives.end(), std::int64_t{0},
                            std::plus(), [](const Message& x) { return x.rows; }));
  auto sends = transfer.parcels(route.sends, transfer.sent);
  auto receives = transfer.parcels(route.receives, transfer.received);
  const auto is_empty = [](const auto& parcel) { return parcel.bytes.empty(); };
  std::erase_if(sends, is_empty), std::erase_if(receives, is_empty);
  if (transfer.nccl != nullptr) {
    transfer.nccl->exchange(sends, receives);
  } else {
    std::vector<MPI_Request> requests;
    post(MPI_Irecv, group, receives, requests);
    post(MPI_Isend, group, sends, requests);
    check(MPI_Waitall(static_cast<int>(requests.size()), requests.data(), MPI_STATUSES_IGNORE));
  }
  return transfer.result();
}

Array send_to_all(const char* operation, const Group& group, const Partition& partition,
                  const Array& rows) {
  const std::int64_t size = row_size(rows), total = partition.offsets.back();
  if (size > 0 && total > INT_MAX / size) {
    fail<ShapeError>(operation,
                     "shape {} has more than the 2^31 - 1 elements that a rank can gather",
                     with_rows(rows, total));
  }
  std::vector<Message> parts;
  std::vector<int> counts, starts;
  for (int rank = 0; rank < group.size; ++rank) {
    const Rows part = rows_of(partition, rank);
    parts.push_back({rank, part.count()});
    counts.push_back(static_cast<int>(part.count() * size));
    starts.push_back(static_cast<int>(part.begin * size));
  }
  const Transfer transfer(operation, group, rows, total);
  if (transfer.received.empty()) return transfer.result();
  if (transfer.nccl != nullptr) {
    transfer.nccl->all_gather(transfer.sent, transfer.parcels(parts, transfer.received));
  } else {
    check(MPI_Allgatherv(transfer.sent.data(), counts[group.rank], word_for(rows.dtype()),
                         transfer.received.data(), counts.data(), starts.data(),
                         word_for(rows.dtype()), group.communicator));
  }
  return transfer.result();
}

}  // namespace weft::sharded
