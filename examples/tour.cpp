// Weft in a page.
#include <vector>

#include <weft/weft.hpp>

namespace wf = weft;

int main() {
  // Operations mean what NumPy's do, and only build a graph.
  auto x = wf::arange(12).reshape({3, 4}).astype(wf::float32);
  auto rows = wf::array({2, 0, 2});
  auto y = wf::zeros({3, 4}, wf::float32).at(rows).add(x * 0.5).cumsum(1);

  // Reading a value fuses the graph into kernels, compiles them and runs them.
  fmt::print("{}\n\n", y);

  // Every form of NumPy's indexing works, and an update makes a new array.
  fmt::print("x[::-1, 1]      {}\n", x(wf::slice({}, {}, -1), 1));
  fmt::print("x[rows, -1]     {}\n", x(rows, -1));
  fmt::print("x[x > 8]        {}\n", x[x > 8]);
  fmt::print("rows[1] = 7     {}\n", rows.at(1).set(7));
  fmt::print("insert          {}\n\n", wf::insert(rows, wf::array({0, 3}), -1));

  // Each point's nearest centre is one kernel, which never stores the differences.
  auto points = wf::array({{0.1f, 0.2f}, {0.9f, 0.8f}, {0.7f, 0.9f}});
  auto centres = wf::array({{0.0f, 0.0f}, {1.0f, 1.0f}});
  auto nearest = (points(wf::slice(), wf::newaxis) - centres).square().sum(-1).argmin(1);
  fmt::print("{}\n", wf::explain({nearest}));
  fmt::print("nearest centre  {}\n", nearest);

  // Kernels read and write your own memory, with no copy.
  std::vector<float> samples{3, 4, 12};
  auto borrowed = wf::borrow(samples);
  (borrowed / wf::norm(borrowed) * 26).round().copy_to(samples);
  fmt::print("rescaled        {} {} {}\n\n", samples[0], samples[1], samples[2]);

  // Every index is checked, and the error says where it came from.
  try {
    x[wf::array({0, 5})].eval();
  } catch (const wf::IndexError& error) {
    fmt::print("{}\n", error.what());
  }
}
