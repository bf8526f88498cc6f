#include "runtime/system/cpu.hpp"

#include <sched.h>

#include <limits>

#include <doctest/doctest.h>

#include "runtime/system/cgroup.hpp"
#include "tests/child_process.hpp"
#include "tests/scratch_folder.hpp"

namespace weft::runtime {
namespace {

TEST_CASE("the CPU's level agrees with the C++ compiler's own detection") {
  const bool v3 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
  const bool v4 = __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vl");
  CHECK(cpu_level() == 2 + v3 + v4);
}

TEST_CASE("an affinity mask limits the cores") {
  CHECK(test::holds_in_child([] {
    cpu_set_t one{};
    CPU_SET(sched_getcpu(), &one);
    return sched_setaffinity(0, sizeof one, &one) == 0 && usable_cores() == 1;
  }));
}

TEST_CASE("a container's limits are the tightest on its group and those above") {
  const test::ScratchFolder folder;
  const auto limits = [&](const char* membership) {
    test::write_file(folder / "membership", membership);
    return read_cgroup_limits(folder / "membership", folder.path());
  };
  CHECK(limits("0::/pod/app\n").cores == CgroupLimits::none);

  test::write_file(folder / "pod/app/cpu.max", "max 100000\n");
  test::write_file(folder / "pod/cpu.max", "250000 100000\n");
  test::write_file(folder / "cpu.max", "800000 100000\n");
  test::write_file(folder / "pod/app/memory.max", "1000000\n");
  CHECK(limits("0::/pod/app\n").cores == 3);
  CHECK(limits("0::/pod/app\n").memory_bytes == 1000000);
  CHECK(limits("0::/\n").cores == 8);

  test::write_file(folder / "cpu,cpuacct/cpu.cfs_quota_us", "50000\n");
  test::write_file(folder / "cpu,cpuacct/cpu.cfs_period_us", "100000\n");
  test::write_file(folder / "memory/memory.limit_in_bytes", "4096\n");
  const CgroupLimits version_1 =
      limits("5:memory:/docker/a\n4:cpu,cpuacct:/docker/a\n1:name=x:/\n");
  CHECK(version_1.cores == 1);
  CHECK(version_1.memory_bytes == 4096);
}

TEST_CASE("FloatMode computes by the defaults, then restores the host's register exactly") {
  constexpr unsigned plain = 0x1f80, flush_to_zero = 0x8040, round_down = 0x2000, inexact = 0x20;
  const FloatMode restore;
  for (const unsigned host : {plain, plain | inexact, plain | flush_to_zero | round_down, 0U}) {
    volatile float smallest = std::numeric_limits<float>::min(), one = 1, subnormal = 0, third = 0;
    _mm_setcsr(host);
    {
      const FloatMode mode;
      subnormal = smallest / 2;
      third = one / 3;
    }
    const unsigned after = _mm_getcsr();
    _mm_setcsr(plain);
    CHECK(after == host);
    CHECK(float{subnormal} == 0x1p-127F);
    CHECK(float{third} == 0x1.555556p-2F);
  }
}

}  // namespace
}  // namespace weft::runtime
