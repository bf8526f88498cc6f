// Finds how fast waves travel in a hidden lens from what a row of sensors recorded, by
// differentiating a whole simulation. Draws the waves of the first guess, the fit and the truth.
//
//     simulation [IMAGE.ppm]
#include <cmath>
#include <cstdint>
#include <fstream>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include <weft/weft.hpp>

namespace wf = weft;

constexpr int side = 200, steps = 300;

struct Wave {
  wf::Array height, velocity;
};

wf::Array distance_from(int row, int column) {
  const wf::Array axis = wf::arange(side).astype(wf::float32);
  return wf::hypot(axis(wf::slice(), wf::newaxis) - row, axis - column);
}

wf::Array lens() { return distance_from(100, 90) < 35; }

wf::Array laplacian(const wf::Array& u) {
  return roll(u, 1, 0) + roll(u, -1, 0) + roll(u, 1, 1) + roll(u, -1, 1) - 4 * u;
}

/// The last state, and what the sensors recorded at each step.
std::pair<Wave, wf::Array> simulate(const wf::Array& lens_speed) {
  const wf::Array speed = wf::where(lens(), lens_speed, 0.5);
  const wf::Array source = wf::exp(-distance_from(100, 35).square() / 8);
  const wf::Array shore = 0.004 * wf::maximum(distance_from(100, 100) - 88, 0);  // absorbs waves
  const auto step = [&](Wave wave, const wf::Array& push) {
    auto& [height, velocity] = wave;
    velocity += speed * speed * laplacian(height) - shore * velocity + push * source;
    height += velocity;
    return std::pair(wave, height(wf::slice(60, 140), 145));
  };
  const wf::Array calm = wf::zeros({side, side}, wf::float32);
  return wf::scan(step, Wave{calm, calm},
                  0.02 * wf::sin(0.12 * wf::arange(steps)).astype(wf::float32));
}

/// Red crests and blue troughs, with the lens in grey.
wf::Array picture(const wf::Array& lens_speed) {
  const wf::Array level = wf::tanh(2 * simulate(lens_speed).first.height);
  const wf::Array colour =
      wf::stack({1 + wf::minimum(level, 0), 1 - level.abs(), 1 - wf::maximum(level, 0)}, -1);
  return (colour * wf::where(lens(), 215, 255)(wf::ellipsis, wf::newaxis)).astype(wf::uint8);
}

void save_image(const std::string& path, const wf::Array& pixels) {
  const std::vector bytes = pixels.to_vector<std::uint8_t>();
  std::ofstream file(path, std::ios::binary);
  file << fmt::format("P6 {} {} 255\n", pixels.shape(1), pixels.shape(0))
       << std::string(bytes.begin(), bytes.end());
  if (!file.flush()) throw std::runtime_error("cannot write " + path);
}

int main(int argc, char** argv) try {
  if (argc > 2) throw std::runtime_error("usage: simulation [IMAGE.ppm]");
  const wf::Array truth = wf::array(0.4F), guess = wf::array(0.44F);
  const wf::Array recorded = simulate(truth).second.eval();

  const auto misfit = [&](const wf::Array& speed) {
    return (simulate(speed).second - recorded).square().sum() / recorded.square().sum();
  };
  const auto descend = wf::compile([&](const wf::Array& speed) {
    const auto [value, slope] = wf::value_and_grad(misfit)(speed);
    return std::pair(speed - 0.0003 * slope, value);
  });

  wf::Array speed = guess;
  for (int iteration = 0; iteration < 12; ++iteration) {
    const auto [next, value] = descend(speed);
    fmt::print("speed {:.5f}  misfit {:.1e}\n", speed.item<double>(), value.item<double>());
    speed = next;
  }
  if (!(std::abs((speed - truth).item<double>()) < 1e-3))
    throw std::runtime_error("the fit has not converged");

  const std::string path = argc == 2 ? argv[1] : "simulation.ppm";
  save_image(path, wf::concatenate({picture(guess), picture(speed), picture(truth)}, 1));
  fmt::print("drew the guess, the fit and the truth in {}\n", path);
} catch (const std::exception& error) {
  fmt::print(stderr, "simulation: {}\n", error.what());
  return 1;
}
