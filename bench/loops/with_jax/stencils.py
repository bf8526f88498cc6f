"""Stencils in JAX."""

from stencils import d_dx, d_dy, diffused, laplacian, neighbours

from . import Array, jax, jnp, lax, put, repeat


def with_inside(u: Array, inside: Array) -> Array:
    """A select over the whole array, which XLA runs several times as fast as an update."""
    return jnp.where(jnp.pad(jnp.ones(inside.shape, bool), 1), jnp.pad(inside, 1), u)


def heat_1d(steps: int, u: Array) -> Array:
    return repeat(steps, lambda u: with_inside(u, (u[:-2] + u[1:-1] + u[2:]) / 3), u)


def heat_2d(steps: int, u: Array) -> Array:
    return repeat(steps, lambda u: with_inside(u, 0.2 * (u[1:-1, 1:-1] + neighbours(u))), u)


def heat_3d(steps: int, a: Array) -> Array:
    return repeat(2 * steps, lambda a: with_inside(a, diffused(a)), a)


def with_pressure_walls(inside: Array) -> Array:
    p = jnp.pad(inside, 1)
    p = put(p, p[:, -2:-1], 0, len(p) - 1)
    p = put(p, p[:, 1:2], 0, 0)
    return put(p, p[1:2], 0, 0)


def poisson(steps: int, b: Array) -> Array:
    def step(p: Array) -> Array:
        return with_pressure_walls(0.25 * neighbours(p) - 1e-3 * b[1:-1, 1:-1])

    return repeat(steps, step, jnp.zeros_like(b))


def fdtd_2d(steps: int, hz: Array) -> Array:
    """Differences are padded with zeros, so that each field is updated whole."""
    edge = jnp.arange(len(hz))[:, None] == 0

    def step(t: Array, state: Array) -> Array:
        ex, ey, hz = state
        ey = jnp.where(
            edge, jnp.sin(0.1 * t), ey - 0.5 * jnp.pad(hz[1:] - hz[:-1], ((1, 0), (0, 0)))
        )
        ex += 0.5 * jnp.pad(hz[:, 1:] - hz[:, :-1], ((0, 0), (1, 0)))
        curl = ex[:-1, 1:] - ex[:-1, :-1] - ey[1:, :-1] + ey[:-1, :-1]
        return ex, ey, hz + 0.5 * jnp.pad(curl, (0, 1))

    return lax.fori_loop(0, steps, step, (jnp.zeros_like(hz), jnp.zeros_like(hz), hz))[2]


def cavity_flow(steps: int, u: Array, v: Array) -> Array:
    dt, viscosity = 0.1, 0.5

    def step(state: Array) -> Array:
        u, v, p = state

        def advected(f: Array) -> Array:
            change = viscosity * laplacian(f) - u[1:-1, 1:-1] * d_dx(f) - v[1:-1, 1:-1] * d_dy(f)
            return f + dt * jnp.pad(change, 1)

        u, v = advected(u), advected(v)
        b = (d_dx(u) + d_dy(v)) / dt
        p = repeat(10, lambda p: with_pressure_walls(0.25 * (neighbours(p) - b)), p)
        return u - dt * jnp.pad(d_dx(p), 1), v - dt * jnp.pad(d_dy(p), 1), p

    u, v = jnp.pad(u[1:-1, 1:-1], 1).at[-1].set(1), jnp.pad(v[1:-1, 1:-1], 1)
    u, v, _ = repeat(steps, step, (u, v, jnp.zeros_like(u)))
    return u + v


def horizontal_diffusion(steps: int, u: Array, rate: Array) -> Array:
    def step(u: Array) -> Array:
        curve = laplacian(u)
        fx = curve[1:, 1:-1] - curve[:-1, 1:-1]
        fx = jnp.where(fx * (u[2:-1, 2:-2] - u[1:-2, 2:-2]) > 0, 0, fx)
        fy = curve[1:-1, 1:] - curve[1:-1, :-1]
        fy = jnp.where(fy * (u[2:-2, 2:-1] - u[2:-2, 1:-2]) > 0, 0, fy)
        outflow = fx[1:] - fx[:-1] + fy[:, 1:] - fy[:, :-1]
        return u - jnp.pad(rate * outflow, ((2, 2), (2, 2), (0, 0)))

    return repeat(steps, step, u)


def heat_gradient(steps: int, first: Array, rate: Array) -> Array:
    def loss(k: Array) -> Array:
        u = repeat(steps, lambda u: u + jnp.pad(k * (u[:-2] - 2 * u[1:-1] + u[2:]), 1), first)
        return 0.5 * (u * u).sum()

    return jax.grad(loss)(rate)
