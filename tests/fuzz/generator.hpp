// Grows a program one move at a time. A move picks operands, asks the oracle, and adds steps.
#pragma once

#include "tests/fuzz/program.hpp"
#include "tests/fuzz/samples.hpp"
#include "tests/fuzz/text.hpp"
#include "tests/oracle/folds.hpp"

namespace weft::fuzz {

using std::int64_t;

/// A step, as an operand of later ones.
struct Term {
  int id;
  std::shared_ptr<const Tensor> value;

  const Tensor& operator*() const { return *value; }
  const Tensor* operator->() const { return value.get(); }
};

class Generator {
 public:
  Generator(std::uint64_t seed, int round);

  Program run();

  /// Where the contract leaves the value some leeway, the call is run alone on evaluated operands.
  /// Its bits are then what the step must give in any company.
  Term add(std::string code, const std::vector<Term>& operands, Tensor value, Call call);
  /// The same for an elementwise call. Alone, it is run on flat operands, which share few kernels.
  Term map(std::string code, const std::vector<Term>& operands, Tensor value, Call call);
  /// And for one with a C++ number, which a compiled function may take as an argument.
  Term map(std::string code, const Term& x, Tensor value, const Operand& number,
           const CallWithNumber& call);

  /// Some earlier step, most often the last.
  Term operand();
  /// An earlier step that passes the test, if there is one.
  std::optional<Term> earlier(const std::function<bool(const Tensor&)>& suits);

  /// Evaluated, or borrowed with random strides.
  Term input(const Extents& shape, DType dtype, const std::function<Real(Dice&)>& element);
  Term input(const Extents& shape, DType dtype);
  /// An `arange`, which kernels see as part of their index arithmetic.
  Term ramp(int64_t count, int64_t start, int64_t step);

  /// An array, old or new, that broadcasts to the shape; and one that has it.
  Term fitting(const Extents& shape, DType dtype);
  Term exactly(const Extents& shape, DType dtype);

  DType dtype();
  Style style() const { return program_.style; }

  /// A value for a C++ number.
  Real number(DType dtype);

  /// How many times larger than `size` elements an array may be.
  int64_t room(int64_t size) const { return 2 * typical_size / std::max<int64_t>(size, 1); }

  Dice dice;  ///< for the structure
  Dice data;  ///< for what changes from round to round
  int64_t typical_size = 0;
  bool allows_bad_indices = false;

 private:
  Term push(Step step);
  /// Takes the bits of a call that is run alone for the value, if they are within its leeway.
  void pin(Tensor& value, const std::function<Array()>& alone);
  Term formula(const Extents& shape, DType dtype);
  void plan_evaluations();

  Program program_;
  bool nests_;
  std::string stuck_;  ///< how a call failed when it was run alone
};

/// For a function that the oracle lacks, and which is only held to have one value in any company.
Tensor anything(DType dtype, const Extents& shape);

// What moves build on.
Term cast(Generator& g, const Term& x, DType dtype);
Term combine(Generator& g, oracle::Binary op, const Term& a, const Term& b);
Term combine(Generator& g, oracle::Binary op, const Term& x, Real number);
Term reshaped(Generator& g, const Term& x, const Extents& shape);
Term broadcast(Generator& g, const Term& x, const Extents& shape);
Term rolled(Generator& g, const Term& x, int axis);
Term mask_of(Generator& g, const Extents& shape);
Term costly(Generator& g, const Term& x);  ///< enough to be worth storing or caching
Term arithmetic(Generator& g, const Term& a, const Term& b);

/// A move adds nothing if its operand does not suit it.
struct Move {
  int weight;
  void (*make)(Generator& g, const Term& x);
};
std::vector<Move> elementwise_moves();
std::vector<Move> layout_moves();
std::vector<Move> fold_moves();
std::vector<Move> index_moves();
std::vector<Move> composite_moves();
std::vector<Move> toolbox_moves();

/// Passes over an axis and a reduction of it, then the same for the axes around it, and sometimes
/// a way back in, to the values that were reduced.
void nest(Generator& g, const Term& start);

}  // namespace weft::fuzz
