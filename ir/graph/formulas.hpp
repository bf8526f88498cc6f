// The formulas and guards that Dims record while a graph is planned. See ir/graph/dim.hpp.
#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <utility>
#include <vector>

#include "ir/graph/dim.hpp"

namespace weft::ir {

/// No Dim that varies is larger, or moves further, so that adding a few never overflows.
inline constexpr std::int64_t dim_limit = std::int64_t{1} << 56;

/// From how far each variable is from its value in the graph that was planned, to a plan's sizes.
class Formulas {
 public:
  /// The room that `evaluate` needs, of which the variables take the start.
  std::size_t cells() const { return variables_ + steps_.size(); }
  std::size_t variables() const { return variables_; }

  /// False if a guard fails. Otherwise adds to each of `sizes` how far it has moved.
  bool evaluate(std::span<std::int64_t> cells, std::span<std::int64_t> sizes) const;

 private:
  friend class Recorder;

  struct Term {
    int cell;
    std::int64_t factor;
    auto operator<=>(const Term&) const = default;
  };
  struct Step {
    enum class Kind : std::uint8_t { sum, product, quotient };
    Kind kind = Kind::sum;
    /// A sum's; or else the two operands' cells, each with its value as its factor.
    std::vector<Term> terms{};
    std::int64_t least = -dim_limit, most = dim_limit;  ///< the guard
  };

  std::size_t variables_ = 0;
  std::vector<Step> steps_;
  std::vector<std::pair<int, int>> results_;  ///< a size, and its cell
};

/// While one lives, Dims on this thread record into it.
class Recorder {
 public:
  explicit Recorder(int variables);
  ~Recorder();
  Recorder(const Recorder&) = delete;
  Recorder& operator=(const Recorder&) = delete;

  /// A number of the graph, which moves as far as this variable does.
  Dim variable(std::int64_t value, int which);

  /// Keeps what the guards and these sizes need.
  Formulas finish(std::span<const Dim> sizes) const;

 private:
  friend class Dim;
  using Step = Formulas::Step;
  using Terms = std::vector<Formulas::Term>;

  int add(Step::Kind kind, Terms terms);
  /// `value`, moving as `x * a + y * b` do. Nothing varies if that is too large.
  Dim combined(std::int64_t value, Dim a, std::int64_t x, Dim b, std::int64_t y);
  void pin(Dim a);

  /// By cell. Cell 0 is the empty sum, and the variables follow.
  std::vector<Step> steps_;
  std::map<std::pair<Step::Kind, Terms>, int> known_;
  int variables_;
};

}  // namespace weft::ir
