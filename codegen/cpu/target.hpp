// The instruction sets for which CPU kernels are compiled.
#pragma once

namespace weft::codegen {

/// An x86-64 level: 2 has SSE4.2, 3 has AVX2, FMA and F16C, and 4 has AVX-512.
struct Target {
  int level = 2;

  constexpr int vector_bytes() const { return 4 << level; }
  bool operator==(const Target&) const = default;
};

}  // namespace weft::codegen
