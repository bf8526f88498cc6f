#include "ir/kernel/matrices.hpp"

#include <bit>
#include <utility>

namespace weft::ir {
namespace {

using Row = std::vector<Real>;

DType dtype_of(Real x) { return x.build->kernel[x.id].dtype; }

/// A number in the dtype of `x`, which holds it exactly.
Real like(Real x, double number) {
  const DType dtype = dtype_of(x);
  return {x.build,
          x.build->constant(dtype, dtype == float32
                                       ? std::bit_cast<std::uint32_t>(static_cast<float>(number))
                                       : std::bit_cast<std::uint64_t>(number))};
}

Real apply(Op op, Real a, std::same_as<Real> auto... more) {
  return {a.build,
          a.build->elementwise(op, info(op).predicate ? bool_ : dtype_of(a), {a.id, more.id...})};
}
Real operator+(Real a, Real b) { return apply(Op::add, a, b); }
Real operator-(Real a, Real b) { return apply(Op::subtract, a, b); }
Real operator*(Real a, Real b) { return apply(Op::multiply, a, b); }
Real operator/(Real a, Real b) { return apply(Op::divide, a, b); }
Real operator<(Real a, Real b) { return apply(Op::less, a, b); }
Real abs(Real x) { return apply(Op::abs, x); }
Real sqrt(Real x) { return apply(Op::sqrt, x); }
Real equals(Real x, std::size_t number) {
  return apply(Op::equal, x, like(x, static_cast<double>(number)));
}

Real select(Real condition, Real a, Real b) {
  return {a.build, a.build->elementwise(Op::select, dtype_of(a), {condition.id, a.id, b.id})};
}

void exchange_if(Real condition, Row& a, Row& b) {
  for (std::size_t j = 0; j < a.size(); ++j)
    b[j] = select(condition, std::exchange(a[j], select(condition, b[j], a[j])), b[j]);
}

void exchange_for_pivot(Matrix& a, std::size_t k, Real pivot) {
  for (std::size_t i = k + 1; i < a.size(); ++i) exchange_if(equals(pivot, i + 1), a[k], a[i]);
}

Real dot(const Row& a, const Row& b) {
  Real sum = a[0] * b[0];
  for (std::size_t j = 1; j < a.size(); ++j) sum = sum + a[j] * b[j];
  return sum;
}

Matrix identity_like(Matrix a) {
  for (std::size_t i = 0; i < a.size(); ++i) {
    for (std::size_t j = 0; j < a.size(); ++j) a[i][j] = like(a[i][j], i == j ? 1 : 0);
  }
  return a;
}

/// Divides by the greatest magnitude, and gives that. Then no square overflows, and none that
/// matters underflows.
Real normalise(Matrix& a) {
  Real scale = like(a[0][0], 0);
  for (const Row& row : a) {
    for (const Real x : row) scale = apply(Op::maximum, scale, abs(x));
  }
  const Real divisor = select(equals(scale, 0), like(scale, 1), scale);
  for (Row& row : a) {
    for (Real& x : row) x = x / divisor;
  }
  return scale;
}

Real by_dtype(Real x, double narrow, double wide) {
  return like(x, dtype_of(x) == float32 ? narrow : wide);
}

/// Makes all NaN unless `scale` is finite.
Matrix spoiled_by(Real scale, Matrix a) {
  const Real zero = apply(Op::subtract, scale, scale);
  for (Row& row : a) {
    for (Real& x : row) x = x - zero;
  }
  return a;
}

struct Rotation {
  void turn(Real& x, Real& y) const {
    const Real first = x;
    x = cosine * first - sine * y;
    y = sine * first + cosine * y;
  }
  void turn(Row& x, Row& y) const {
    for (std::size_t j = 0; j < x.size(); ++j) turn(x[j], y[j]);
  }

  Real cosine, sine;
};

/// The tangent of the smaller angle that makes the symmetric matrix [[p, off], [off, q]] diagonal.
Real jacobi_tangent(Real p, Real q, Real off) {
  const Real ratio = (q - p) / (off + off), one = like(off, 1);
  const Real tangent = one / (ratio + apply(Op::copysign, sqrt(ratio * ratio + one), ratio));
  const Real negligible = apply(Op::minimum, abs(p), abs(q)) * by_dtype(off, 0x1p-46, 0x1p-104);
  return select(negligible < abs(off), tangent, like(off, 0));
}

Rotation rotation_by(Real tangent) {
  const Real one = like(tangent, 1), cosine = one / sqrt(one + tangent * tangent);
  return {cosine, tangent * cosine};
}

/// Convergence is quadratic, so each sweep over all pairs doubles the digits.
void sweep(const Matrix& a, const auto& rotate) {
  const int sweeps = a.size() < 3 ? 1 : dtype_of(a[0][0]) == float32 ? 4 : 5;
  for (int done = 0; done < sweeps; ++done) {
    for (std::size_t p = 0; p < a.size(); ++p) {
      for (std::size_t q = p + 1; q < a.size(); ++q) rotate(p, q);
    }
  }
}

/// Puts the keys in ascending order, and the rows of the matrices with them.
void sort_rows(Row& keys, std::same_as<Matrix> auto&... matrices) {
  for (std::size_t end = keys.size(); end > 1; --end) {
    for (std::size_t i = 0; i + 1 < end; ++i) {
      const Real is_wrong = keys[i + 1] < keys[i];
      keys[i + 1] = select(is_wrong, std::exchange(keys[i], select(is_wrong, keys[i + 1], keys[i])),
                           keys[i + 1]);
      (exchange_if(is_wrong, matrices[i], matrices[i + 1]), ...);
    }
  }
}

}  // namespace

Matrix transposed(const Matrix& a) {
  Matrix result(a[0].size());
  for (const Row& row : a) {
    for (std::size_t j = 0; j < row.size(); ++j) result[j].push_back(row[j]);
  }
  return result;
}

Matrix lu(Matrix a) {
  const std::size_t n = a.size();
  Row pivots;
  for (std::size_t k = 0; k < n; ++k) {
    Real greatest = abs(a[k][k]), pivot = like(greatest, static_cast<double>(k + 1));
    for (std::size_t i = k + 1; i < n; ++i) {
      const Real is_greater = greatest < abs(a[i][k]);
      greatest = select(is_greater, abs(a[i][k]), greatest);
      pivot = select(is_greater, like(pivot, static_cast<double>(i + 1)), pivot);
    }
    exchange_for_pivot(a, k, pivots.emplace_back(pivot));
    const Real divisor = select(equals(greatest, 0), like(greatest, 1), a[k][k]);
    for (std::size_t i = k + 1; i < n; ++i) {
      a[i][k] = a[i][k] / divisor;
      for (std::size_t j = k + 1; j < n; ++j) a[i][j] = a[i][j] - a[i][k] * a[k][j];
    }
  }
  a.push_back(std::move(pivots));
  return a;
}

Matrix substitute(const Matrix& a, Matrix b, bool is_lower, bool has_unit_diagonal) {
  const auto row = [&](std::size_t step) { return is_lower ? step : a.size() - 1 - step; };
  for (std::size_t step = 0; step < a.size(); ++step) {
    const std::size_t i = row(step);
    for (std::size_t j = 0; j < b[i].size(); ++j) {
      for (std::size_t k = 0; k < step; ++k) b[i][j] = b[i][j] - a[i][row(k)] * b[row(k)][j];
      if (!has_unit_diagonal) b[i][j] = b[i][j] / a[i][i];
    }
  }
  return b;
}

Matrix solve_lu(const Matrix& factors, const Row& pivots, Matrix b, bool is_transposed) {
  if (!is_transposed) {
    for (std::size_t k = 0; k < b.size(); ++k) exchange_for_pivot(b, k, pivots[k]);
    return substitute(factors, substitute(factors, std::move(b), true, true), false, false);
  }
  const Matrix a = transposed(factors);
  Matrix x = substitute(a, substitute(a, std::move(b), true, false), false, true);
  for (std::size_t k = x.size(); k-- > 0;) exchange_for_pivot(x, k, pivots[k]);
  return x;
}

Matrix invert_transpose(const Matrix& factors, const Row& pivots) {
  const Matrix a = transposed(factors);
  const std::size_t n = a.size();
  const Real zero = like(a[0][0], 0);
  Matrix x = identity_like(a);
  for (std::size_t i = 0; i < n; ++i) {
    x[i][i] = x[i][i] / a[i][i];
    for (std::size_t j = 0; j < i; ++j) {
      for (std::size_t k = j; k < i; ++k) x[i][j] = x[i][j] + a[i][k] * x[k][j];
      x[i][j] = zero - x[i][j] * x[i][i];
    }
  }
  x = substitute(a, std::move(x), false, true);
  for (std::size_t k = n; k-- > 0;) exchange_for_pivot(x, k, pivots[k]);
  return x;
}

Matrix cholesky(Matrix a) {
  for (std::size_t i = 0; i < a.size(); ++i) {
    for (std::size_t j = 0; j <= i; ++j) {
      for (std::size_t k = 0; k < j; ++k) a[i][j] = a[i][j] - a[i][k] * a[j][k];
      a[i][j] = i == j ? sqrt(a[i][j]) : a[i][j] / a[j][j];
      if (j < i) a[j][i] = like(a[i][j], 0);
    }
  }
  return a;
}

Matrix eigh(Matrix a) {
  const auto at = [&](std::size_t i, std::size_t j) -> Real& { return i < j ? a[j][i] : a[i][j]; };
  for (std::size_t i = 0; i < a.size(); ++i) {
    for (std::size_t j = 0; j < i; ++j) a[j][i] = a[i][j];
  }
  const Real scale = normalise(a);
  Matrix vectors = identity_like(a);
  sweep(a, [&](std::size_t p, std::size_t q) {
    const Real off = std::exchange(at(p, q), like(scale, 0)),
               tangent = jacobi_tangent(a[p][p], a[q][q], off);
    a[p][p] = a[p][p] - tangent * off;
    a[q][q] = a[q][q] + tangent * off;
    const Rotation rotation = rotation_by(tangent);
    for (std::size_t r = 0; r < a.size(); ++r) {
      if (r != p && r != q) rotation.turn(at(r, p), at(r, q));
    }
    rotation.turn(vectors[p], vectors[q]);
  });
  Row values;
  for (std::size_t i = 0; i < a.size(); ++i) values.push_back(a[i][i] * scale);
  sort_rows(values, vectors);
  Matrix result = transposed(vectors);
  result.push_back(std::move(values));
  return spoiled_by(scale, std::move(result));
}

// Rotations make the columns orthogonal, and then `u` comes from their QR factorisation, so that it
// is orthogonal whatever the rank.
Matrix svd(Matrix a) {
  const std::size_t n = a.size();
  const Real scale = normalise(a), zero = like(scale, 0), one = like(scale, 1);
  Matrix columns = transposed(a), vh = identity_like(a), uh = vh;
  sweep(a, [&](std::size_t p, std::size_t q) {
    Row &x = columns[p], &y = columns[q];
    const Rotation rotation = rotation_by(jacobi_tangent(dot(x, x), dot(y, y), dot(x, y)));
    rotation.turn(x, y), rotation.turn(vh[p], vh[q]);
  });
  Row keys, values;
  for (const Row& column : columns) keys.push_back(zero - dot(column, column));
  sort_rows(keys, columns, vh);
  Matrix r = transposed(columns);
  for (std::size_t k = 0; k < n; ++k) {
    for (std::size_t i = k + 1; i < n; ++i) {
      const Real length = sqrt(r[k][k] * r[k][k] + r[i][k] * r[i][k]),
                 stays = length < by_dtype(length, 0x1p-60, 0x1p-500);
      const Rotation rotation{select(stays, one, r[k][k] / length),
                              select(stays, zero, (zero - r[i][k]) / length)};
      rotation.turn(r[k], r[i]), rotation.turn(uh[k], uh[i]);
    }
    for (Real& x : uh[k]) x = x * apply(Op::copysign, one, r[k][k]);
    const Real value = abs(r[k][k]) * scale;
    values.push_back(k == 0 ? value : apply(Op::minimum, value, values.back()));
  }
  Matrix result = transposed(uh);
  result.insert(result.end(), vh.begin(), vh.end());
  result.push_back(std::move(values));
  return spoiled_by(scale, std::move(result));
}

}  // namespace weft::ir
