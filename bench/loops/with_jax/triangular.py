"""Loops over pivots in JAX. Inner loops whose turns are independent are done at once."""

from . import Array, jnp, lax, put, repeat


def substitution(steps: int, a: Array, b: Array) -> Array:
    def solve(b: Array) -> Array:
        def row(i: Array, x: Array) -> Array:  # the rest of x is 0, which masks the row
            return put(x, ((b[i] - jnp.dot(a[i], x)) / a[i, i])[None], i)

        return len(b) * lax.fori_loop(0, len(b), row, jnp.zeros_like(b))

    return repeat(steps, solve, b)


def cholesky(_steps: int, a: Array) -> Array:
    index = jnp.arange(len(a))

    def column(j: Array, lower: Array) -> Array:
        rest = a[j] - lower @ lower[j]
        return put(lower, jnp.where(index >= j, rest / jnp.sqrt(rest[j]), 0)[:, None], 0, j)

    return lax.fori_loop(0, len(a), column, jnp.zeros_like(a)) + jnp.triu(a, 1)


def elimination(_steps: int, a: Array) -> Array:
    index = jnp.arange(len(a))

    def pivot(k: Array, state: Array) -> Array:
        a, row, column = state  # carried, so that `a` can be updated in place
        factors = jnp.where(index > k, column / row[k], 0)[:, None]
        updated = a - factors * jnp.where(index > k, row, 0)
        a = jnp.where((index[:, None] > k) & (index == k), factors, updated)
        return a, a[k + 1], a[:, k + 1]

    return lax.fori_loop(0, len(a) - 1, pivot, (a, a[0], a[:, 0]))[0]


def gram_schmidt(_steps: int, a: Array) -> Array:
    index = jnp.arange(len(a))

    def step(state: Array, k: Array) -> Array:
        columns, column = state
        q = column / jnp.linalg.norm(column)
        r = jnp.where(index >= k, columns @ q, 0)
        columns -= r[:, None] * q
        return (columns, columns[k + 1]), (q, r)

    q, r = lax.scan(step, (a.T, a[:, 0]), index)[1]
    return q.T + r


def durbin(_steps: int, r: Array) -> Array:
    n, index = len(r), jnp.arange(len(r))

    def step(k: Array, state: Array) -> Array:
        y, back, error = state  # `back` is the first k of y in reverse, and then zeros
        reflection = -(r[k] + jnp.dot(r, back)) / error
        back, y = (
            jnp.concatenate([reflection[None], (back + reflection * y)[:-1]]),
            jnp.where(index == k, reflection, y + reflection * back),
        )
        return y, back, error * (1 - reflection * reflection)

    return lax.fori_loop(0, n, step, (jnp.zeros(n), jnp.zeros(n), 1.0))[0]


def shortest_paths(_steps: int, d: Array) -> Array:
    def step(k: Array, state: Array) -> Array:
        d, row, column = state  # carried, so that `d` can be updated in place
        d = jnp.minimum(d, column[:, None] * 0.9 + row * 0.9)
        return d, d[k + 1], d[:, k + 1]

    return lax.fori_loop(0, len(d), step, (d, d[0], d[:, 0]))[0]
