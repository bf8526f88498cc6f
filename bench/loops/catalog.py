"""Each program's inputs and sizes. A program is called as `run(steps, *inputs(n))`."""

from collections.abc import Callable
from typing import NamedTuple

import iterations
import numpy as np
import stencils
import sweeps
import triangular
from inputs import Floats, data, dominant


class Program(NamedTuple):
    run: Callable[..., Floats]
    inputs: Callable[[int], list[Floats]]
    small: tuple[int, int]  # n and steps; steps is 1, and ignored, where n sets their number
    large: tuple[int, int]


def vector(n: int) -> list[Floats]:
    return [data(n)]


def rod(n: int) -> list[Floats]:
    return [data(n), 0.5 * data(n - 2, seed=2)]


def grid(n: int) -> list[Floats]:
    return [data(n, n)]


def two_grids(n: int) -> list[Floats]:
    return [data(n, n), data(n, n, seed=2)]


def layers(n: int) -> list[Floats]:
    return [data(n, n, 16), 0.02 * data(n - 4, n - 4, 16, seed=2)]


def matrix(n: int) -> list[Floats]:
    return [dominant(n)]


def system(n: int) -> list[Floats]:
    return [dominant(n), data(n, seed=2)]


def correlations(n: int) -> list[Floats]:
    return [0.04 * data(n) / np.arange(2, n + 2)]


def plane(n: int) -> list[Floats]:
    return [3 * data(n, n) - 2, 2 * data(n, n, seed=3) - 1]


def samples(n: int) -> list[Floats]:
    x = data(n, 32) - 0.5
    return [x, (x[:, 0] + data(n, seed=2) > 0.5).astype(np.float64)]


TABLE = [
    Program(stencils.heat_1d, vector, (4000, 12_000), (3_000_000, 30)),
    Program(stencils.heat_gradient, rod, (1000, 4000), (200_000, 60)),
    Program(stencils.heat_2d, grid, (200, 800), (2000, 15)),
    Program(stencils.heat_3d, lambda n: [data(n, n, n)], (32, 200), (150, 5)),
    Program(stencils.poisson, grid, (64, 5000), (1500, 25)),
    Program(stencils.fdtd_2d, grid, (128, 800), (1200, 20)),
    Program(stencils.cavity_flow, two_grids, (64, 250), (1000, 3)),
    Program(stencils.horizontal_diffusion, layers, (32, 400), (400, 5)),
    Program(sweeps.thomas, grid, (250, 40), (1500, 14)),
    Program(sweeps.adi, two_grids, (128, 25), (1000, 3)),
    Program(sweeps.gauss_seidel, grid, (100, 15), (700, 1)),
    Program(sweeps.knapsack, vector, (10_000, 12_000), (3_000_000, 40)),
    Program(sweeps.recursive_filter, lambda n: [data(n, 4)], (40_000, 1), (160_000, 1)),
    Program(sweeps.ring, vector, (10, 20_000), (10, 1_000_000)),
    Program(sweeps.kalman_filter, lambda n: [data(n, 2)], (6000, 1), (24_000, 1)),
    Program(triangular.substitution, system, (300, 250), (2500, 60)),
    Program(triangular.cholesky, matrix, (350, 1), (700, 1)),
    Program(triangular.elimination, matrix, (450, 1), (850, 1)),
    Program(triangular.gram_schmidt, matrix, (250, 1), (450, 1)),
    Program(triangular.durbin, correlations, (9000, 1), (20_000, 1)),
    Program(triangular.shortest_paths, grid, (350, 1), (600, 1)),
    Program(iterations.escape_times, plane, (128, 500), (1000, 25)),
    Program(iterations.n_body, lambda n: [data(n, 3)], (100, 200), (1000, 7)),
    Program(iterations.pendulums, vector, (1000, 7000), (2_000_000, 12)),
    Program(iterations.conjugate_gradients, vector, (20_000, 800), (1_000_000, 40)),
    Program(iterations.jacobi, lambda n: [data(n, n), data(n, seed=2)], (200, 15_000), (2000, 500)),
    Program(iterations.k_means, lambda n: [data(n, 4)], (2000, 200), (400_000, 3)),
    Program(iterations.logistic_regression, samples, (2000, 2500), (200_000, 50)),
]
PROGRAMS = {program.run.__name__: program for program in TABLE}
