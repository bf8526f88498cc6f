"""Recurrences over rows or elements in JAX, as scans."""

from . import Array, jnp, lax, put, repeat


def substitute_back(last: Array, c: Array, x: Array) -> Array:
    def row(below: Array, each: Array) -> Array:
        here = each[1] + each[0] * below
        return here, here

    return lax.scan(row, last, (c, x), reverse=True)[1]


def thomas(steps: int, x: Array) -> Array:
    def row(above: Array, given: Array) -> Array:
        c = 1 / (4 - above[0])
        here = c, (2 * given - above[1]) * c
        return here, here

    def step(x: Array) -> Array:
        c, y = lax.scan(row, (jnp.zeros_like(x[0]), x[0]), x[1:])[1]
        return put(x, substitute_back(jnp.zeros_like(x[0]), -c, y), 1, 0)

    return repeat(steps, step, x)


def adi(steps: int, u: Array, rate: Array) -> Array:
    def row(above: Array, each: Array) -> Array:
        r, given = each
        pivot = 1 + r * (2 - above[0])
        here = r / pivot, (given + r * above[1]) / pivot
        return here, here

    def down_columns(u: Array, r: Array) -> Array:
        given = u[1:-1, 1:-1] + r * (u[1:-1, :-2] - 2 * u[1:-1, 1:-1] + u[1:-1, 2:])
        c, v = lax.scan(row, (jnp.zeros(len(r)), u[0, 1:-1]), (r, given))[1]
        return put(u, substitute_back(u[-1, 1:-1], c, v), 1, 1)

    r = rate[1:-1, 1:-1]
    return repeat(steps, lambda u: down_columns(down_columns(u, r).T, r.T).T, u)


def gauss_seidel(steps: int, u: Array) -> Array:
    def element(left: Array, others: Array) -> Array:
        here = others + 0.25 * left
        return here, here

    def row(i: Array, u: Array) -> Array:
        above, here, below = lax.dynamic_slice_in_dim(u, i - 1, 3)
        others = 0.25 * (above[1:-1] + below[1:-1] + here[2:])
        return put(u, lax.scan(element, here[0], others)[1][None], i, 1)

    return repeat(steps, lambda u: lax.fori_loop(1, len(u) - 1, row, u), u)


def knapsack(steps: int, values: Array) -> Array:
    n = len(values)

    def item(i: Array, best: Array) -> Array:
        weight = 1 + 7919 * i % (n // 4)
        padded = jnp.pad(best, (n // 4, 0), constant_values=-jnp.inf)
        return jnp.maximum(best, lax.dynamic_slice(padded, [n // 4 - weight], [n]) + values[i % n])

    return lax.fori_loop(0, steps, item, jnp.zeros_like(values))


def recursive_filter(_steps: int, z: Array) -> Array:
    def step(x: Array, measured: Array) -> Array:
        x = 0.9 * x + 0.1 * measured
        return x, x

    return lax.scan(step, jnp.zeros(4), z)[1]


def ring(steps: int, x: Array) -> Array:
    return repeat(steps, lambda x: x + 1e-6 * (jnp.roll(x, 1) * (1 - x) - 0.5 * x), x)


def kalman_filter(_steps: int, z: Array) -> Array:
    f = jnp.array([[1, 0, 0.1, 0], [0, 1, 0, 0.1], [0, 0, 1, 0], [0, 0, 0, 1]])
    h = jnp.array([[1, 0.2, 0, 0], [0.1, 1, 0, 0]])

    def step(state: Array, measured: Array) -> Array:
        x, p = f @ state[0], f @ state[1] @ f.T + 0.01 * jnp.eye(4)
        s = h @ p @ h.T + 0.25 * jnp.eye(2)
        determinant = s[0, 0] * s[1, 1] - s[0, 1] * s[1, 0]
        inverse = jnp.array([[s[1, 1], -s[0, 1]], [-s[1, 0], s[0, 0]]]) / determinant
        gain = p @ h.T @ inverse
        x = x + gain @ (measured - h @ x)
        return (x, p - gain @ (h @ p)), x

    return lax.scan(step, (jnp.zeros(4), jnp.eye(4)), z)[1]
