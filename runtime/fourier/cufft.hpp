// Fourier transforms on a GPU, through cuFFT, which is opened when the first is made.
#pragma once

#include <functional>

#include "runtime/cuda/command.hpp"
#include "runtime/fourier/fourier.hpp"

namespace weft::runtime::cufft {

/// From the GPU and the addresses to a call, or to a MissingLibrary.
using Transform = std::function<cuda::LibraryCall(int device, const std::byte* in, std::byte* out)>;

/// For a complex job that divides by nothing, and whose `inner` is 1. It keeps cuFFT's plan.
Transform prepare(const FourierJob& job);

}  // namespace weft::runtime::cufft
