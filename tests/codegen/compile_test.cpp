#include "codegen/llvm/compile.hpp"

#include <array>
#include <thread>

#include <doctest/doctest.h>
#include <weft/error.hpp>

#include "codegen/llvm/builder/half.hpp"
#include "codegen/llvm/link.hpp"
#include "tests/codegen/harness.hpp"

namespace weft::test {
namespace {

using codegen::Builder;
using codegen::Pointer;
using codegen::Value;

std::vector<std::byte> compile_multiply_and_add(CpuTarget target,
                                                codegen::Listings* listings = nullptr) {
  Builder builder(target);
  const Pointer data = address_at(builder, 0, float32);
  builder.loop(0, address_at(builder, 1, int64).load(), 16, [&](Value i) {
    const Value x = (data + i).load(16);
    (data + i).store(x * x + 1.5);
  });
  return compile(builder, listings);
}

TEST_CASE("each target uses its widest vectors, aligns loops and fuses nothing") {
  for (const CpuTarget& target : cpu_targets) {
    CAPTURE(target.name);
    codegen::Listings listings;
    CHECK(compile_multiply_and_add(target, &listings) == compile_multiply_and_add(target));
    const auto mentions = [&](const char* text) {
      return listings.assembly.find(text) != std::string::npos;
    };
    CHECK(mentions("%ymm") == (target == x86_64_v3));
    CHECK(mentions("%zmm") == (target == x86_64_v4));
    CHECK(mentions(".4s") == (target == aarch64));
    CHECK_FALSE(mentions("fmla"));
    CHECK(mentions(".p2align\t5"));
    CHECK_FALSE(mentions("fmadd"));
    CHECK_FALSE(mentions(".cfi"));
    CHECK(listings.llvm_ir.find("fmul <16 x float>") != std::string::npos);
  }
}

TEST_CASE("threads compile at once, to the same bytes") {
  std::array<std::vector<std::byte>, 6> images;
  {
    std::vector<std::jthread> threads;
    threads.reserve(images.size());
    for (auto& image : images)
      threads.emplace_back([&image] { image = compile_multiply_and_add(x86_64_v3); });
  }
  for (const auto& image : images) CHECK(image == compile_multiply_and_add(x86_64_v3));
}

TEST_CASE("a chain of 16-bit conversions needs no outside symbol") {
  for (const CpuTarget& target : cpu_targets) {
    for (const int lanes : {1, 4, 32}) {
      Builder builder(target);
      const Pointer data = builder.argument().as(float64);
      Value x = data.load(lanes);
      for (const DType half : {float16, bfloat16, float16}) {
        x = convert(-widen_half(round_to_half(convert(x, float32), half)), float64);
      }
      data.store(x);
      CHECK_FALSE(compile(builder).empty());
    }
  }
}

TEST_CASE("an outside symbol is refused by name") {
  Builder builder(x86_64_v2);
  const Pointer data = builder.argument().as(float32);
  const Value x = data.load();
  data.store(builder.intrinsic("llvm.fma", {x.type}, x.type, {x, x, x}));
  CHECK_THROWS_WITH_AS(compile(builder), doctest::Contains("`fmaf`"), CompileError);
}

TEST_CASE("a fatal error in LLVM is a CompileError, and later kernels compile") {
  Builder builder(x86_64_v2);
  const Pointer data = builder.argument().as(uint64);
  const Value x = data.load();
  // x86-64-v2 has no such instruction.
  data.store(builder.intrinsic("llvm.x86.bmi.pext.64", {}, x.type, {x, (data + 1).load()}));
  CHECK_THROWS_WITH_AS(compile(builder), doctest::Contains("LLVM failed"), CompileError);
  CHECK_FALSE(compile_multiply_and_add(x86_64_v2).empty());
}

TEST_CASE("a value used outside the branch that made it is an InternalError") {
  Builder builder(x86_64_v2);
  const Pointer data = builder.argument();
  Value escaped;
  builder.when(data.load() > 0, [&] { escaped = (data + 1).load(); });
  data.store(escaped);
  CHECK_THROWS_AS(compile(builder), InternalError);
}

TEST_CASE("bytes that are no object are refused") {
  CHECK_THROWS_AS(codegen::link_image({}, "kernel"), CompileError);
  CHECK_THROWS_AS(codegen::link_image(std::vector<std::byte>(200), "kernel"), CompileError);
}

}  // namespace
}  // namespace weft::test
