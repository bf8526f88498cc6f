"""Iterations on whole arrays in JAX."""

from . import Array, jnp, lax, repeat


def escape_times(steps: int, cx: Array, cy: Array) -> Array:
    def step(state: Array) -> Array:
        x, y, count = state
        inside = x * x + y * y < 4
        x, y = jnp.where(inside, x * x - y * y + cx, x), jnp.where(inside, 2 * x * y + cy, y)
        return x, y, count + inside

    return repeat(steps, step, (jnp.zeros_like(cx),) * 3)[2]


def n_body(steps: int, x: Array) -> Array:
    def step(state: Array) -> Array:
        x, v = state
        d = [each - each[:, None] for each in x]
        r2 = d[0] * d[0] + d[1] * d[1] + d[2] * d[2] + 0.01
        pull = 1e-5 / (r2 * jnp.sqrt(r2))
        v += jnp.stack([(each * pull).sum(1) for each in d])
        return x + 1e-2 * v, v

    return repeat(steps, step, (x.T, jnp.zeros_like(x.T)))[0].T


def pendulums(steps: int, angle: Array) -> Array:
    def step(state: Array) -> Array:
        angle, speed = state
        speed -= 0.01 * (jnp.sin(angle) + 0.1 * speed)
        return angle + 0.01 * speed, speed

    return repeat(steps, step, (angle, jnp.zeros_like(angle)))[0]


def conjugate_gradients(steps: int, r: Array) -> Array:
    def step(state: Array) -> Array:
        x, r, p, rr = state
        ap = 2.001 * p - jnp.roll(p, 1) - jnp.roll(p, -1)
        alpha = rr / jnp.dot(p, ap)
        r -= alpha * ap
        following = jnp.dot(r, r)
        return x + alpha * p, r, r + following / rr * p, following

    return repeat(steps, step, (jnp.zeros_like(r), r, r, jnp.dot(r, r)))[0]


def jacobi(steps: int, a: Array, b: Array) -> Array:
    d = (1 + 20 / steps) * a.sum(1)

    def step(state: Array) -> Array:
        previous, t, _ = state
        x = (b - a @ previous) / d
        return x, t + 1, jnp.linalg.norm(x - previous)

    def unfinished(state: Array) -> Array:
        return (state[1] < steps) & (state[2] >= 1e-8)

    return lax.while_loop(unfinished, step, (jnp.zeros_like(b), 0, jnp.inf))[0]


def k_means(steps: int, points: Array) -> Array:
    def step(centres: Array) -> Array:
        distances = sum(jnp.square(points[:, k, None] - centres[:, k]) for k in range(4))
        nearest = jnp.argmin(distances, 1)
        counts = jnp.zeros(8).at[nearest].add(1)
        return jnp.zeros((8, 4)).at[nearest].add(points) / jnp.maximum(counts, 1)[:, None]

    return repeat(steps, step, points[:8])


def logistic_regression(steps: int, x: Array, y: Array) -> Array:
    def step(state: Array) -> Array:
        w, bias = state
        error = 1 / (1 + jnp.exp(-(x @ w + bias))) - y
        return w - 0.5 * (error @ x) / len(y), bias - 0.5 * error.mean()

    w, bias = repeat(steps, step, (jnp.zeros(x.shape[1]), 0.0))
    return w + bias
