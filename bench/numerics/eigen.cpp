// The assembly in main.cpp, with Eigen's fixed-size types. It uses Weft only for its files.
#include <Eigen/Dense>
#include <weft/weft.hpp>

#include "bench/timing.hpp"

int main(int count, char** arguments) {
  if (count != 3) return 2;
  const std::filesystem::path folder = arguments[1];
  const weft::Npz inputs = weft::load_npz(folder / "inputs.npz");
  const std::span points = inputs.at("arr_0").span<double>();
  const std::span corners = inputs.at("arr_1").span<int>();
  const std::int64_t cells = std::ssize(corners) / 4, nodes = std::ssize(points) / 3;
  std::vector<double> stiffness(16 * cells), load(nodes);
  bench::report("eigen", arguments[2], [&] {
    std::ranges::fill(load, 0);
    double* const sums = load.data();
#pragma omp parallel for num_threads(2) reduction(+ : sums[ : nodes])
    for (std::int64_t cell = 0; cell < cells; ++cell) {
      const auto point = [&](int k) {
        return Eigen::Vector3d::Map(&points[std::size_t{3} * corners[4 * cell + k]]);
      };
      Eigen::Matrix3d edges;
      edges << point(1) - point(0), point(2) - point(0), point(3) - point(0);
      const Eigen::Matrix3d rest = edges.inverse();
      const double volume = std::abs(edges.determinant()) / 6;
      Eigen::Matrix<double, 4, 3> slopes;
      slopes << -rest.colwise().sum(), rest;
      Eigen::Matrix4d::Map(&stiffness[16 * cell]).noalias() = slopes * slopes.transpose() * volume;
      for (int k = 0; k < 4; ++k) sums[corners[4 * cell + k]] += volume / 4;
    }
  });
  weft::save_npy(folder / "result.npy", weft::borrow(stiffness, {cells, 4, 4}));
}
