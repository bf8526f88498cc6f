#include "runtime/system/cpu.hpp"

#include <sched.h>

#include <cfenv>
#include <limits>

#include <doctest/doctest.h>

#include "runtime/system/cgroup.hpp"
#include "tests/child_process.hpp"
#include "tests/scratch_folder.hpp"

namespace weft::runtime {
namespace {

TEST_CASE("the machine's target agrees with the C++ compiler's own detection") {
#ifdef __x86_64__
  const bool v3 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
  const bool v4 = __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vl");
  CHECK(machine_target().name == "x86-64-v" + std::to_string(2 + v3 + v4));
#else
  CHECK(machine_target().name == "aarch64");
#endif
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
  using Registers = host::FloatRegisters;
  const FloatMode restore;
  const auto after_calling = [](auto change) {
    const FloatMode undo;
    std::feclearexcept(FE_ALL_EXCEPT);
    change();
    return Registers::read();
  };
  const Registers plain = after_calling([] {}),
                  downward = after_calling([] { std::fesetround(FE_DOWNWARD); });
  std::fesetround(FE_TONEAREST);
  const Registers inexact{plain.mode, FE_INEXACT},
      flushing{downward.mode | Registers::flush_to_zero, 0};
  // With no bit set, x86 traps on everything.
  for (const Registers host : {plain, inexact, flushing, Registers{0, 0}}) {
    volatile float smallest = std::numeric_limits<float>::min(), one = 1, subnormal = 0, third = 0;
    host.write();
    {
      const FloatMode mode;
      subnormal = smallest / 2;
      third = one / 3;
    }
    const Registers after = Registers::read();
    plain.write();
    CHECK(after == host);
    CHECK(float{subnormal} == 0x1p-127F);
    CHECK(float{third} == 0x1.555556p-2F);
  }
}

}  // namespace
}  // namespace weft::runtime
