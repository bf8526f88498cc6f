#define DOCTEST_CONFIG_IMPLEMENT
#include <cstdlib>

#include "tests/sharded/ranks.hpp"

std::int64_t weft::test::bytes_sent = 0;

// MPI's profiling interface lets a program put its own function before the library's.
extern "C" int MPI_Isend(const void* buffer, int count, MPI_Datatype datatype, int dest, int tag,
                         MPI_Comm comm, MPI_Request* request) {
  if (dest != weft::test::rank()) weft::test::bytes_sent += count;
  return PMPI_Isend(buffer, count, datatype, dest, tag, comm, request);
}

namespace {

bool refuses_to_shard() try {
  static_cast<void>(weft::sharded::shard(MPI_COMM_WORLD, weft::arange(3)));
  return false;
} catch (const weft::sharded::CommunicationError&) {
  return true;
}

}  // namespace

int main(int argc, char** argv) {
  const bool refused_before = refuses_to_shard();
  int threading = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &threading);
  const int status = doctest::Context(argc, argv).run();
  MPI_Finalize();
  return refused_before && refuses_to_shard() ? status : EXIT_FAILURE;
}
