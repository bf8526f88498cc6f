// Written by scripts/fit_polynomials.py. Polynomials list their lowest power first.
#pragma once

#include <array>

// clang-format off
namespace weft::codegen::coefficients {

/// expm1(r) = r + r^2 P(r), to 1.7e-08, where P's argument is in [-0.3467, 0.3467].
inline constexpr std::array expm1_float32{
    0x1.fffffe0000000p-2,
    0x1.5554b00000000p-3,
    0x1.5556740000000p-5,
    0x1.12279c0000000p-7,
    0x1.6bebfe0000000p-10,
};

/// expm1(r) = r + r^2 P(r), to 3.4e-17, where P's argument is in [-0.3467, 0.3467].
inline constexpr std::array expm1_float64{
    0x1.0000000000005p-1,
    0x1.5555555555539p-3,
    0x1.555555555229dp-5,
    0x1.1111111118fe5p-7,
    0x1.6c16c17ee3353p-10,
    0x1.a01a0175073c4p-13,
    0x1.a019a7570f087p-16,
    0x1.71de881274376p-19,
    0x1.28a1f960c7919p-22,
    0x1.ae6bb891c997fp-26,
};

/// log(1 + f) = f + f^2 P(f), to 3.5e-08, where P's argument is in [-0.2929, 0.4142].
inline constexpr std::array log_float32{
    -0x1.fffffa0000000p-2,
    0x1.5556f40000000p-2,
    -0x1.00049a0000000p-2,
    0x1.98d2c00000000p-3,
    -0x1.535d300000000p-3,
    0x1.3185220000000p-3,
    -0x1.2504960000000p-3,
    0x1.65c7720000000p-4,
};

/// 2 atanh(s) = 2 s + s^3 P(s^2), to 1.4e-18, where P's argument is in [0, 0.02944].
inline constexpr std::array log_float64{
    0x1.5555555555592p-1,
    0x1.999999997feeap-2,
    0x1.24924941e0b11p-2,
    0x1.c71c52165a631p-3,
    0x1.74663c50b7876p-3,
    0x1.39a1fbe29ee01p-3,
    0x1.2f02e2fed1bd7p-3,
};

/// sin(r) = r + r^3 P(r^2), to 5.6e-09, where P's argument is in [0, 0.6561].
inline constexpr std::array sin_float32{
    -0x1.5555420000000p-3,
    0x1.1105f00000000p-7,
    -0x1.98d4b40000000p-13,
};

/// cos(r) = 1 + r^2 P(r^2), to 2.8e-09, where P's argument is in [0, 0.6561].
inline constexpr std::array cos_float32{
    -0x1.0000000000000p-1,
    0x1.5555380000000p-5,
    -0x1.6c05f60000000p-10,
    0x1.98a30c0000000p-16,
};

/// erf(x) = x + x P(x^2), to 4.8e-08, where P's argument is in [0, 1].
inline constexpr std::array erf_near_float32{
    0x1.06eba20000000p-3,
    -0x1.8126740000000p-2,
    0x1.ce09420000000p-4,
    -0x1.b5a35c0000000p-6,
    0x1.4246d20000000p-8,
    -0x1.273fa80000000p-11,
};

/// erf(1 + t) = 1 - P(t)^8, to 4.9e-08, where P's argument is in [0, 3].
inline constexpr std::array erf_far_float32{
    0x1.9650240000000p-1,
    -0x1.0c10140000000p-2,
    -0x1.4b4bcc0000000p-5,
    0x1.313a140000000p-6,
    0x1.7245620000000p-9,
    -0x1.9bbb5c0000000p-10,
    0x1.3a41500000000p-13,
};

/// log(2), in parts of 16, 24 bits.
inline constexpr std::array ln2_float32{
    0x1.62e4000000000p-1,
    0x1.7f7d1c0000000p-20,
};

/// log(2), in parts of 42, 53 bits.
inline constexpr std::array ln2_float64{
    0x1.62e42fefa3800p-1,
    0x1.ef35793c76730p-45,
};

/// pi / 2, in parts of 24, 24, 24 bits.
inline constexpr std::array half_pi_float32{
    0x1.921fb60000000p+0,
    -0x1.777a5c0000000p-25,
    -0x1.ee59da0000000p-50,
};

/// pi / 2, in parts of 33, 53 bits.
inline constexpr std::array half_pi_float64{
    0x1.921fb54400000p+0,
    0x1.0b4611a626331p-34,
};

}  // namespace weft::codegen::coefficients
// clang-format on
