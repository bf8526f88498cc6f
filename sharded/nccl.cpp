#include "sharded/nccl.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <cstdlib>
#include <functional>
#include <string_view>

#include <weft/interpreter.hpp>
#include <weft/print.hpp>

namespace weft::sharded {
namespace {

constexpr int nccl_uint8 = 1;

void* nccl_library() {
  static void* const handle = dlopen("libnccl.so.2", RTLD_NOW | RTLD_LOCAL);
  return handle;
}

/// The arguments have the function's own types, but any pointer serves for another.
template <class Result = int, class... Arguments>
Result nccl_result(const char* name, Arguments... arguments) {
  void* const function = dlsym(nccl_library(), name);
  if (function == nullptr) throw DeviceError(fmt::format("libnccl.so.2 has no function {}", name));
  return reinterpret_cast<Result (*)(Arguments...)>(function)(arguments...);
}

void call_nccl(const char* name, auto... arguments) {
  if (const int status = nccl_result(name, arguments...); status != 0) {
    throw DeviceError(fmt::format("{} failed: {}. WEFT_NCCL=0 sends through the host instead", name,
                                  nccl_result<const char*>("ncclGetErrorString", status)));
  }
}

/// The calls of a group start together, so that none waits for another.
void run_as_group(Device gpu, const std::function<void(void* stream)>& calls) {
  weft::detail::run_on_stream(gpu, [&](void* stream) {
    call_nccl("ncclGroupStart");
    try {
      calls(stream);
    } catch (...) {
      nccl_result("ncclGroupEnd");
      throw;
    }
    call_nccl("ncclGroupEnd");
  });
}

}  // namespace

bool Nccl::is_available() {
  const char* given = secure_getenv("WEFT_NCCL");
  const std::string_view setting = given != nullptr && *given != 0 ? given : "1";
  if (setting != "0" && setting != "1")
    throw ValueError(fmt::format("WEFT_NCCL is '{}', but must be 0 or 1", setting));
  return setting == "1" && nccl_library() != nullptr;
}

Nccl::Id Nccl::new_id(Device gpu) {
  Id id{};
  weft::detail::run_on_stream(gpu, [&](void* /*stream*/) { call_nccl("ncclGetUniqueId", &id); });
  return id;
}

Nccl::Nccl(Device gpu, const Id& id, int rank, int size) : device(gpu) {
  weft::detail::run_on_stream(device, [&](void* /*stream*/) {
    call_nccl("ncclCommInitRank", static_cast<void*>(&communicator_), size, id, rank);
  });
}

// Unlike ncclCommDestroy, this waits for no other rank.
Nccl::~Nccl() {
  try {
    weft::detail::run_on_stream(
        device, [&](void* /*stream*/) { call_nccl("ncclCommAbort", communicator_); });
  } catch (...) {
    // A GPU that has failed says so again at every later call.
  }
}

void Nccl::exchange(std::span<const Parcel<const std::byte>> sends,
                    std::span<const Parcel<std::byte>> receives) const {
  run_as_group(device, [&](void* stream) {
    const auto start = [&](const char* name, auto parcels) {
      for (const auto& [peer, bytes] : parcels)
        call_nccl(name, bytes.data(), bytes.size(), nccl_uint8, peer, communicator_, stream);
    };
    start("ncclSend", sends);
    start("ncclRecv", receives);
  });
}

void Nccl::all_gather(std::span<const std::byte> own,
                      std::span<const Parcel<std::byte>> parts) const {
  const auto is_as_long = [&](const auto& part) { return part.bytes.size() == own.size(); };
  run_as_group(device, [&](void* stream) {
    if (std::ranges::all_of(parts, is_as_long)) {
      return call_nccl("ncclAllGather", own.data(), parts[0].bytes.data(), own.size(), nccl_uint8,
                       communicator_, stream);
    }
    for (const auto& [root, bytes] : parts) {
      if (bytes.empty()) continue;
      // Only the root reads from the first address.
      call_nccl("ncclBroadcast", own.empty() ? bytes.data() : own.data(), bytes.data(),
                bytes.size(), nccl_uint8, root, communicator_, stream);
    }
  });
}

}  // namespace weft::sharded
