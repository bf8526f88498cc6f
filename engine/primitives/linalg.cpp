// The derivatives of the functions in engine/linalg/differentiable.hpp.
//
// The node's slots are its values, so simplifying drops it. Each function has a forward rule, of
// which the reverse one is the transpose. All those come down to products and solves.
#include <algorithm>

#include <weft/creation.hpp>

#include "engine/linalg/differentiable.hpp"
#include "engine/linalg/matrices.hpp"
#include "engine/primitives/definition.hpp"
#include "engine/transforms/autodiff/cofactors.hpp"
#include "engine/transforms/autodiff/tape.hpp"

namespace weft::linalg {
namespace {

using namespace rules;
using factors::Method;
using runtime::MatrixTask;

Function function_of(const Operation& operation) {
  return static_cast<Function>(std::int64_t{operation.form.attributes[1]});
}

Array times_i(const Array& x) { return make_complex(zeros_like(x), x); }

/// `x / divisor` off the diagonal, and 0 on it.
Array off_diagonal_over(const Array& x, const Array& divisor) {
  return where(offsets(x.shape(-1)) == 0, 0, x / where(offsets(x.shape(-1)) == 0, 1, divisor));
}

/// The tangent of a square orthonormal factor, given that of its first columns. The others have no
/// derivative of their own, and get the least that keeps them orthogonal to those.
Array completed(const Array& q, const Array& tangent) {
  const std::int64_t k = tangent.shape(-1);
  if (k == q.shape(-1)) return tangent;
  return concatenate({tangent, -matmul(columns(q, 0, k),
                                       matmul(adjoint(tangent), columns(q, k, q.shape(-1) - k)))},
                     -1);
}

Array cofactors_tangent(const Array& a, const Array& da) {
  const auto [u, s, vh] = svd(a);
  const Array on_diagonal = offsets(a.shape(-1)) == 0,
              e = matmul(matmul(adjoint(u), da), adjoint(vh));
  const Array others = product_of_others(where(on_diagonal, 1, as_row(s)), only(a.ndim() - 1));
  const Array sums = sum(where(on_diagonal, 0, others * as_row(linalg::diagonal(e))), -1, keepdims);
  const Array inner = where(on_diagonal, sums, -others * matrix_transpose(e));
  return with_trailing(det(u) * det(vh), 2) * matmul(matmul(conj(u), inner), conj(vh));
}

Arrays slogdet_tangents(const Array& a, const Array& sign, const Array& da) {
  const Array change = sum(System::general(a).transposed_inverse() * da, {-2, -1});
  return {is_complex(a.dtype()) ? sign * times_i(imag(change)) : zeros_like(sign), real(change)};
}

Array cholesky_tangent(const Array& l, const Array& da) {
  const System lower = System::triangular(l, Method::lower);
  const Array inner = lower.solve(adjoint(lower.solve(da)));
  return matmul(l, where(offsets(l.shape(-1)) == 0, inner / 2, tril(inner)));
}

Arrays eigh_tangents(const Array& a, const Arrays& results, const Array& da) {
  const auto [w, v] = results.size() > 1 ? Eigh{results[0], results[1]} : eigh(a);
  const Array moved = matmul(da, v), dw = sum(real(conj(v) * moved), -2);
  if (results.size() == 1) return {dw};
  return {dw, matmul(v, off_diagonal_over(matmul(adjoint(v), moved), as_row(w) - as_column(w)))};
}

Arrays qr_tangents(const Arrays& results, const Array& da) {
  const std::int64_t n = da.shape(-1);
  const Array q = columns(results[0], 0, n), r = rows(results[1], 0, n);
  const Array x =
      matrix_transpose(System::triangular(r, Method::upper).solve(matrix_transpose(da), true));
  const Array e = matmul(adjoint(q), x);
  const Array upper = where(offsets(n) == 0, real(e), triu(e + adjoint(e))), dr = matmul(upper, r);
  return {completed(results[0], x - matmul(q, upper)),
          concatenate({dr, zeros_like(rows(results[1], n, results[1].shape(-2) - n))}, -2)};
}

Arrays svd_tangents(const Array& a, const Arrays& results, const Array& da) {
  const auto [all_u, s, all_vh] =
      results.size() > 1 ? SVD{results[1], results[0], results[2]} : svd(a, Factors::reduced);
  const std::int64_t k = s.shape(-1);
  const Array u = columns(all_u, 0, k), v = adjoint(rows(all_vh, 0, k)), moved = matmul(da, v);
  const Array ds = sum(real(conj(u) * moved), -2);
  if (results.size() == 1) return {ds};
  const Array e = matmul(adjoint(u), moved), sums = 2 * (as_row(s) + as_column(s));
  const Array both = off_diagonal_over(e + adjoint(e), 2 * (as_row(s) - as_column(s)));
  const Array apart =
      is_complex(a.dtype()) ? (e - adjoint(e)) / sums : off_diagonal_over(e - adjoint(e), sums);
  const Array du = matmul(u, both + apart), dv = matmul(v, both - apart);
  return {
      ds, completed(all_u, a.shape(-2) == k ? du : du + (moved - matmul(u, e)) / as_row(s)),
      adjoint(completed(adjoint(all_vh),
                        a.shape(-1) == k
                            ? dv
                            : dv + (matmul(adjoint(da), u) - matmul(v, adjoint(e))) / as_row(s)))};
}

/// At a constant rank. No product has the longer side twice.
Array pinv_tangent(const Array& a, const Array& p, const Array& da) {
  if (a.shape(-2) < a.shape(-1)) return adjoint(pinv_tangent(adjoint(a), adjoint(p), adjoint(da)));
  const Array e = matmul(p, da), outside = adjoint(da) - matmul(matmul(adjoint(da), a), p);
  return matmul(adjoint(e) - e - matmul(matmul(p, a), adjoint(e)), p) +
         matmul(matmul(p, adjoint(p)), outside);
}

System system_of(const Operation& operation) {
  const Arrays& x = operation.operands;
  return {x[0], {x[2], x[3], MatrixTask::unpacked(operation.form.attributes[2]).method}};
}

bool is_transposed(const Operation& operation) {
  return MatrixTask::unpacked(operation.form.attributes[2]).transposed;
}

/// How many of the first inputs have derivatives.
std::size_t variables_of(const Operation& operation) {
  return function_of(operation) == Function::solve || function_of(operation) == Function::lstsq ? 2
                                                                                                : 1;
}

/// The results' tangents. One of a system's two may be missing.
Arrays tangents_of(const Operation& operation, const std::vector<std::optional<Array>>& given) {
  const Arrays &x = operation.operands, &y = operation.results;
  const Array &a = x[0], da = given[0].value_or(Array());
  switch (function_of(operation)) {
    case Function::solve: {
      const bool turns = is_transposed(operation);
      if (!given[0]) return {system_of(operation).solve(*given[1], turns)};
      const Array change = matmul(turns ? matrix_transpose(da) : da, y[0]);
      return {system_of(operation).solve(given[1] ? *given[1] - change : -change, turns)};
    }
    case Function::det: return {sum(cofactors(a) * da, {-2, -1})};
    case Function::cofactors: return {cofactors_tangent(a, da)};
    case Function::slogdet: return slogdet_tangents(a, y[0], da);
    case Function::cholesky: return {cholesky_tangent(y[0], da)};
    case Function::eigh: return eigh_tangents(a, y, da);
    case Function::qr: return qr_tangents(y, da);
    case Function::svd: return svd_tangents(a, y, da);
    case Function::pinv: return {pinv_tangent(a, y[0], da)};
    case Function::lstsq: {
      const Array p = pseudo_inverse(a, x[2]);
      if (!given[0]) return {matmul(p, *given[1])};
      const Array change = matmul(pinv_tangent(a, p, da), x[1]);
      return {given[1] ? change + matmul(p, *given[1]) : change};
    }
  }
  throw InternalError("a function of matrices has no derivative");
}

/// The matrices of a batch for which something is selected. The others add nothing, though they may
/// be singular.
class Live {
 public:
  Live(const Operation& operation, Differentials differentials)
      : rank_(operation.operands[0].ndim() - 2) {
    for (const MaybeDifferential& d : differentials) {
      if (!d) continue;
      if (!d->selected) {
        mask_.reset();
        return;
      }
      const Array own = any_of_each(*d->selected);
      mask_.emplace(mask_ ? *mask_ | own : own);
    }
  }

  Differential of(const Differential& d) const {
    return mask_ ? d.only(with_trailing(*mask_, d.amounts.ndim() - rank_)) : d;
  }

 private:
  Array any_of_each(const Array& x) const {
    return x.ndim() == rank_ ? x : any_of_each(any(x, -1));
  }

  int rank_;
  std::optional<Array> mask_;
};

void pull_back_solve(const Operation& operation, const Array& g, const Live& live,
                     Cotangents& sums) {
  const Array &a = operation.operands[0], &b = operation.operands[1];
  const Array share = conj(system_of(operation).solve(conj(g), !is_transposed(operation)));
  if (sums.wants(b)) sums.add(b, live.of({share}));
  if (!sums.wants(a)) return;
  const Array outer = matmul(-share, adjoint(operation.result()));
  sums.add(a, live.of({is_transposed(operation) ? matrix_transpose(outer) : outer}));
}

struct Linalg final : ir::NoFormula, Derivatives {
  // Only a token is left, in case the program holds it.
  ir::Node simplify(const ir::Graph& /*graph*/, ir::Node node) const override {
    return {Primitive::iota, int64, node.shape, {}, {0, 0}};
  }

  Dependence dependence(const ir::Node& /*form*/) const override { return Dependence::curved; }

  void push_forward(const Operation& operation, Differentials tangents,
                    std::span<MaybeDifferential> results) const override {
    const Differentials own = tangents.first(variables_of(operation));
    std::vector<std::optional<Array>> given;
    for (const MaybeDifferential& t : own)
      given.push_back(t ? std::optional(t->amounts) : std::nullopt);
    const Live live(operation, own);
    std::ranges::transform(tangents_of(operation, given), results.begin(),
                           [&](const Array& t) { return live.of({t}); });
  }

  void pull_back(const Operation& operation, Differentials cotangents,
                 Cotangents& sums) const override {
    const Live live(operation, cotangents);
    if (function_of(operation) == Function::solve)
      return pull_back_solve(operation, cotangents[0]->amounts, live, sums);
    const std::span variables = std::span(operation.operands).first(variables_of(operation));
    Arrays wanted;
    std::ranges::copy_if(variables, std::back_inserter(wanted),
                         [&](const Array& x) { return sums.wants(x); });
    const auto forward = [&](const Arrays& tangents) {
      std::vector<std::optional<Array>> given;
      auto next = tangents.begin();
      for (const Array& x : variables)
        given.push_back(sums.wants(x) ? std::optional(*next++) : std::nullopt);
      return tangents_of(operation, given);
    };
    const std::vector shares = transposed(forward, wanted, cotangents);
    for (std::size_t k = 0; k < shares.size(); ++k) {
      if (shares[k]) sums.add(wanted[k], live.of(*shares[k]));
    }
  }

  // Only a system's matrix may stay one for the whole batch.
  Results batch(const Batch& batch) const override {
    const bool shares =
        static_cast<Function>(std::int64_t{batch.form.attributes[1]}) == Function::solve;
    Arrays operands;
    for (const auto& [x, is_mapped] : batch.operands) {
      const bool is_input = operands.size() + batch.form.slots() < batch.operands.size();
      operands.push_back(shares && is_input && !is_mapped ? with_rank(x, x.ndim() + 1)
                                                          : batch.whole(operands.size()));
    }
    Results results;
    for (Array& y : primitive::results_like(batch.form, operands))
      results.push_back({std::move(y)});
    return results;
  }
};

}  // namespace
}  // namespace weft::linalg

namespace weft {

const primitive::Definition primitive::linalg_rules = define<linalg::Linalg>();

Arrays primitive::linalg(const Arrays& inputs, const Arrays& values, std::int64_t function,
                         std::int64_t parameter) {
  Arrays operands = inputs;
  operands.insert(operands.end(), values.begin(), values.end());
  return results_like(
      {ir::Primitive::linalg, int64, {}, {}, {std::ssize(values), function, parameter}}, operands);
}

}  // namespace weft
