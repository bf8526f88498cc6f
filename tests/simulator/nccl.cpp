// The stand-in for NCCL, compiled against its own header. Each message is a file in a folder that
// the ranks share.
#include <nccl.h>

#include <chrono>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <set>
#include <thread>
#include <utility>

#include <fmt/format.h>

#include "tests/simulator/machine.hpp"

using namespace weft_simulator;
namespace fs = std::filesystem;

struct ncclComm {  // NOLINT(readability-identifier-naming)
  ncclComm(const ncclUniqueId& id, int own, int ranks)
      : folder(id.internal), rank(own), size(ranks), sent(ranks), received(ranks) {}

  void send(int peer, const void* bytes, std::size_t count) {
    const fs::path file = folder / fmt::format("{}-{}-{}", rank, peer, sent.at(peer)++),
                   draft = folder / fmt::format("draft-{}", rank);
    std::ofstream(draft, std::ios::binary)
        .write(static_cast<const char*>(bytes), static_cast<std::streamsize>(count));
    fs::rename(draft, file);
  }

  void receive(int peer, void* bytes, std::size_t count) {
    const fs::path file = folder / fmt::format("{}-{}-{}", peer, rank, received.at(peer)++);
    while (!fs::exists(file)) std::this_thread::sleep_for(std::chrono::microseconds(200));
    require(fs::file_size(file) == count, CUDA_ERROR_LAUNCH_FAILED, "a message has another size");
    std::ifstream(file, std::ios::binary)
        .read(static_cast<char*>(bytes), static_cast<std::streamsize>(count));
    fs::remove(file);
  }

  /// The last to leave takes the folder away.
  void leave() const {
    std::error_code is_in_use;
    fs::remove(folder / fmt::format("member-{}", rank));
    fs::remove(folder, is_in_use);
  }

  fs::path folder;
  CUcontext context = &current_context();
  int rank, size;
  std::vector<int> sent, received;  ///< for each peer
};

namespace {

/// The open group's work. Its sends go first, since no call in it may wait for another.
struct NcclGroup {
  std::vector<std::pair<CUstream, Work>> sends, receives;
  bool is_open = false;
} open_group;

ncclResult_t nccl_guarded(const Work& body, const char* function = __builtin_FUNCTION()) {
  return guarded(body, function) == CUDA_SUCCESS ? ncclSuccess : ncclInvalidUsage;
}

void require_usable(ncclComm_t comm, ncclDataType_t datatype, std::size_t count) {
  require(open_group.is_open && comm->context == &current_context() && datatype == ncclUint8 &&
              count > 0,
          CUDA_ERROR_INVALID_VALUE, "the stand-in moves some bytes, in a group, on its own GPU");
}

void add_send(ncclComm_t comm, int peer, const void* bytes, std::size_t count, CUstream stream) {
  open_group.sends.emplace_back(stream, touching({{reinterpret_cast<CUdeviceptr>(bytes), count}},
                                                 [=] { comm->send(peer, bytes, count); }));
}

void add_receive(ncclComm_t comm, int peer, void* bytes, std::size_t count, CUstream stream) {
  open_group.receives.emplace_back(stream, touching({{reinterpret_cast<CUdeviceptr>(bytes), count}},
                                                    [=] { comm->receive(peer, bytes, count); }));
}

}  // namespace

// The parameters have the names that the header gives them.
// NOLINTBEGIN(readability-identifier-naming)

const char* ncclGetErrorString(ncclResult_t /*result*/) { return "invalid usage"; }

ncclResult_t ncclGetUniqueId(ncclUniqueId* uniqueId) {
  return nccl_guarded([&] {
    *uniqueId = {"/tmp/weft-nccl-XXXXXX"};
    require(mkdtemp(uniqueId->internal) != nullptr, CUDA_ERROR_UNKNOWN, "no folder can be made");
  });
}

ncclResult_t ncclCommInitRank(ncclComm_t* comm, int nranks, ncclUniqueId commId, int rank) {
  return nccl_guarded([&] {
    ncclComm made(commId, rank, nranks);
    std::ofstream(made.folder / fmt::format("member-{}", rank)).put(0);
    int gpu = 0;
    while (context_of(gpu) != made.context) ++gpu;
    std::set<int> gpus;
    for (int peer = 0; peer < nranks; ++peer) made.send(peer, &gpu, sizeof gpu);
    for (int peer = 0; peer < nranks; ++peer)
      made.receive(peer, &gpu, sizeof gpu), gpus.insert(gpu);
    const bool are_distinct = std::ssize(gpus) == nranks;
    if (!are_distinct) made.leave();
    require(are_distinct, CUDA_ERROR_INVALID_VALUE, "two ranks have the same GPU");
    *comm = new ncclComm(made);
  });
}

ncclResult_t ncclCommAbort(ncclComm_t comm) {
  return nccl_guarded([&] { comm->leave(), delete comm; });
}

ncclResult_t ncclGroupStart() {
  return nccl_guarded([] { open_group.is_open = true; });
}

ncclResult_t ncclGroupEnd() {
  return nccl_guarded([] {
    const NcclGroup group = std::exchange(open_group, {});
    for (const auto& [stream, work] : group.sends) checked(stream).add(work);
    for (const auto& [stream, work] : group.receives) checked(stream).add(work);
  });
}

ncclResult_t ncclSend(const void* sendbuff, size_t count, ncclDataType_t datatype, int peer,
                      ncclComm_t comm, cudaStream_t stream) {
  return nccl_guarded([&] {
    require_usable(comm, datatype, count);
    add_send(comm, peer, sendbuff, count, stream);
  });
}

ncclResult_t ncclRecv(void* recvbuff, size_t count, ncclDataType_t datatype, int peer,
                      ncclComm_t comm, cudaStream_t stream) {
  return nccl_guarded([&] {
    require_usable(comm, datatype, count);
    add_receive(comm, peer, recvbuff, count, stream);
  });
}

ncclResult_t ncclBroadcast(const void* sendbuff, void* recvbuff, size_t count,
                           ncclDataType_t datatype, int root, ncclComm_t comm,
                           cudaStream_t stream) {
  return nccl_guarded([&] {
    require_usable(comm, datatype, count);
    for (int peer = 0; root == comm->rank && peer < comm->size; ++peer)
      add_send(comm, peer, sendbuff, count, stream);
    add_receive(comm, root, recvbuff, count, stream);
  });
}

ncclResult_t ncclAllGather(const void* sendbuff, void* recvbuff, size_t sendcount,
                           ncclDataType_t datatype, ncclComm_t comm, cudaStream_t stream) {
  return nccl_guarded([&] {
    require_usable(comm, datatype, sendcount);
    for (int peer = 0; peer < comm->size; ++peer) {
      add_send(comm, peer, sendbuff, sendcount, stream);
      add_receive(comm, peer, static_cast<char*>(recvbuff) + peer * sendcount, sendcount, stream);
    }
  });
}

// NOLINTEND(readability-identifier-naming)
