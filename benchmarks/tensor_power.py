"""The overcomplete power method on tensors with Gaussian components and weights from 1 to 2."""

from harness import command_line, print_table, timed  # isort: skip

import warnings

import numpy as np

from sosproofs import tensors
from sosproofs.learning import closeness
from sosproofs.tensors.lifting import unit_rows

# Order, dimension, rank, and the length of the noise relative to the tensor's.
SIZES = [
    (3, 6, 8, 0),
    (3, 8, 12, 0),
    (3, 10, 15, 0),
    (3, 10, 20, 0),
    (3, 20, 40, 0),
    (3, 10, 15, 0.01),
    (4, 8, 24, 0),
]
FOUND = 0.01
"""A component is found if 1 − Cor is below this."""


def planted(dimension, rank, order, rng):
    vectors = unit_rows(rng.standard_normal((rank, dimension)))
    return tensors.Decomposition(rng.uniform(1, 2, rank), vectors, order)


def row(order, dimension, rank, noise, trials, rng):
    results = []
    for _ in range(trials):
        terms = planted(dimension, rank, order, rng)
        tensor, error = terms.to_tensor(), planted(dimension, 50 * rank, order, rng).to_tensor()
        tensor += noise * np.linalg.norm(tensor) * error / np.linalg.norm(error)
        with warnings.catch_warnings(record=True) as warned:
            warnings.simplefilter("always")
            found, seconds = timed(tensors.overcomplete_power_method, tensor, rank, random_state=rng)
        # Noise moves the best fit away from the planted components.
        best = tensors.joint_fit(tensor, terms.vectors) if noise else terms
        results.append((closeness(best.vectors, found.vectors) < FOUND, bool(warned), seconds))
    right, warned, seconds = np.transpose(results)
    silent = int(np.sum((1 - right) * (1 - warned)))
    return (
        order,
        dimension,
        rank,
        noise,
        f"{right.sum():.0f}/{trials}",
        silent,
        f"{warned.sum():.0f}",
        f"{seconds.mean():.2f}",
    )


def main():
    parser = command_line(__doc__)
    parser.add_argument("--trials", type=int, default=20)
    arguments = parser.parse_args()
    print(f"seed {arguments.seed}\n")
    rng = np.random.default_rng(arguments.seed)
    header = [
        "Order",
        "Dimension",
        "Rank",
        "Noise",
        "All found",
        "Wrong, with no warning",
        "Warned",
        "Mean seconds",
    ]
    print_table(header, (row(*size, arguments.trials, rng) for size in SIZES))


if __name__ == "__main__":
    main()
