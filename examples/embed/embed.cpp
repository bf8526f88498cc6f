// A particle-in-cell simulation that keeps its state in its own vectors, and has Weft step it.
//
// Electrons move in one periodic dimension over a fixed background of ions. Displaced a little,
// they oscillate at the plasma frequency, which is 1 in these units.
#include <cmath>
#include <numbers>
#include <vector>

#include <weft/weft.hpp>

namespace wf = weft;

namespace {

constexpr int cells = 128, particles = 100'000;
constexpr double pi = std::numbers::pi, time_step = 0.02;

/// Lengths are in cells.
struct Plasma {
  std::vector<double> position, velocity;
  std::vector<double> field = std::vector<double>(cells);  ///< at the left edge of each cell
};

Plasma displaced() {
  Plasma plasma;
  for (int k = 0; k < particles; ++k) {
    const double x = (k + 0.5) * cells / particles;
    plasma.position.push_back(x + 0.1 * std::sin(2 * pi * x / cells));
    plasma.velocity.push_back(0);
  }
  return plasma;
}

/// Reads the vector where it lies, unless WEFT_DEVICE has chosen a GPU.
wf::Array view(const std::vector<double>& values) {
  return wf::borrow(values).to(wf::default_device());
}

// On the CPU nothing is copied in or out: `copy_to` computes into the vectors.
void step(Plasma& plasma) {
  const wf::Array x = view(plasma.position), v = view(plasma.velocity);

  // Each electron is shared between the grid points on either side of it.
  const wf::Array left = x.floor().astype(wf::int32) % cells, right = (left + 1) % cells;
  const wf::Array share = x - x.floor();
  const wf::Array electrons =
      wf::zeros({cells}, wf::float64).at(left).add(1 - share).at(right).add(share);

  // Gauss's law in one dimension is a running sum of the charge.
  const wf::Array charge = 1 - electrons * (double{cells} / particles);
  const wf::Array integral = charge.cumsum() - charge / 2;
  (integral - integral.mean()).copy_to(plasma.field);

  const wf::Array field = view(plasma.field);
  (v - time_step * (field[left] * (1 - share) + field[right] * share)).copy_to(plasma.velocity);
  ((x + time_step * view(plasma.velocity)) % cells).copy_to(plasma.position);
}

}  // namespace

int main() {
  Plasma plasma = displaced();
  // The field at one point changes sign every half period.
  std::vector<double> crossings;
  for (int k = 0; k < 1000 && crossings.size() < 3; ++k) {
    const double before = plasma.field[cells / 4];
    step(plasma);
    if (before * plasma.field[cells / 4] < 0) crossings.push_back(k * time_step);
  }
  const double period = crossings.size() == 3 ? crossings[2] - crossings[0] : 0;
  fmt::print("the period is {:.2f}, and theory gives {:.2f}\n", period, 2 * pi);
  fmt::print("{} kernels ran, and {} were compiled\n", wf::stats().kernels_run,
             wf::stats().kernels_compiled);
  return std::abs(period - 2 * pi) < 0.05 ? 0 : 1;
}
