// All of Weft. Where nothing else is said, a function means what NumPy 2's of that name means.
//
//     namespace wf = weft;
//     auto x = wf::arange(12).reshape({3, 4}).astype(wf::float32);
//     auto rows = wf::array({2, 0, 2});
//     auto y = wf::zeros({3, 4}, wf::float32).at(rows).add(x * 0.5).cumsum(1);  // nothing ran yet
//     fmt::print("{}\n", y(wf::slice(), -1));  // fused, compiled, run
#pragma once

#include <weft/array.hpp>
#include <weft/compile.hpp>
#include <weft/creation.hpp>
#include <weft/custom_derivatives.hpp>
#include <weft/elementwise.hpp>
#include <weft/engine.hpp>
#include <weft/exported.hpp>
#include <weft/fft.hpp>
#include <weft/gradients.hpp>
#include <weft/indexing.hpp>
#include <weft/io.hpp>
#include <weft/layout.hpp>
#include <weft/linalg.hpp>
#include <weft/loops.hpp>
#include <weft/print.hpp>
#include <weft/products.hpp>
#include <weft/random.hpp>
#include <weft/reductions.hpp>
#include <weft/statistics.hpp>
#include <weft/vmap.hpp>
