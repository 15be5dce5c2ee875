"""The best linear estimate of unknowns with variance 1, from noisy sums of them."""

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from masklab import _native, compute
from masklab.stats.inputs import Integers, Singles

if TYPE_CHECKING:
    from scipy.sparse import csr_array

#: `solve` takes its cases so few at a time, or so many.
FEW_SIDES, SIDES = _native.RIDGE_SIDES
#: With more unknowns than this, few trials have enough of each kind.
MANY_UNKNOWNS = 300_000
MOST_STEPS = 150
#: The observations that are whitened together, and the least factor that is worth keeping.
BLOCK, LEAST_OF_DIAGONAL = 48, 0.04


def _arrays(matrix: "csr_array") -> tuple[NDArray[np.int32], NDArray[np.int32], Singles]:
    indices = (each.astype(np.int32, copy=False) for each in (matrix.indptr, matrix.indices))
    return next(indices), next(indices), matrix.data.astype(np.float32, copy=False)


class Ridge:
    """For observations `matrix` · unknowns + noise."""

    def __init__(self, matrix: "csr_array", noise: float) -> None:
        self.matrix, self.noise = matrix, noise
        self._transposed = matrix.T.tocsr()

    def solve(self, observed: Singles) -> Singles:
        """From observations x cases to unknowns x cases."""
        matrices, parts = (_arrays(self.matrix), _arrays(self._transposed)), []
        for first in range(0, observed.shape[1], SIDES):
            given = observed[:, first : first + SIDES]
            sides = FEW_SIDES if given.shape[1] <= FEW_SIDES else SIDES
            padded = np.zeros((len(observed), sides), np.float32)
            padded[:, : given.shape[1]] = given
            found = np.empty((self.matrix.shape[1], sides), np.float32)
            _native.solve_ridge(
                matrices, self.noise**2, padded, found, MOST_STEPS, compute.native()
            )
            parts.append(found[:, : given.shape[1]])
        return np.hstack(parts)

    def filters(self, unknowns: Integers) -> Singles:
        """Those rows of the matrix that `solve` stands for. It is dense, so it suits few
        observations and many cases."""
        from scipy.linalg import solve

        precise = self.matrix.astype(np.float64)
        covariance = (precise @ precise.T).toarray()
        covariance[np.diag_indices_from(covariance)] += self.noise**2
        wanted = self._transposed[unknowns].toarray().T
        filters = solve(covariance, wanted, assume_a="pos", overwrite_a=True, check_finite=False).T
        # Far samples get weights so small that arithmetic on them is slow.
        return np.where(np.abs(filters) > 1e-12, filters, 0).astype(np.float32, order="C")

    def trials(self) -> tuple[Singles, Singles]:
        """Random unknowns x cases, and their estimates: they show how good an estimate is."""
        rng, (rows, columns) = np.random.default_rng(0), self.matrix.shape
        cases = FEW_SIDES if columns > MANY_UNKNOWNS else SIDES
        unknowns = rng.standard_normal((columns, cases), np.float32)
        noise = np.float32(self.noise) * rng.standard_normal((rows, cases), np.float32)
        return unknowns, self.solve(self.matrix @ unknowns + noise)


def whitening(matrix: "csr_array", noise: float) -> "csr_array":
    """A sparse matrix that makes such observations about uncorrelated, with variance 1.

    It takes them in blocks, and so leaves what correlation there is between far ones.
    """
    from scipy.sparse import csr_array

    entries, count = matrix.tocoo(), matrix.shape[0]
    in_blocks = entries.col.astype(np.int64) * count + entries.row // BLOCK
    apart = csr_array((entries.data, (entries.row, np.unique(in_blocks, return_inverse=True)[1])))
    covariance = (apart @ apart.T).tocoo()
    blocks = np.tile(
        np.float32(noise**2) * np.eye(BLOCK, dtype=np.float32), (-(-count // BLOCK), 1)
    )
    blocks[covariance.row, covariance.col % BLOCK] += covariance.data
    factors = np.linalg.inv(np.linalg.cholesky(blocks.reshape(-1, BLOCK, BLOCK)))
    diagonals = factors[:, np.arange(BLOCK), np.arange(BLOCK), None]
    factors = (factors * (np.abs(factors) > LEAST_OF_DIAGONAL * diagonals)).reshape(-1, BLOCK)[
        :count
    ]
    rows, columns = np.nonzero(factors)
    return csr_array(
        (factors[rows, columns], (rows, rows // BLOCK * BLOCK + columns)), (count, count)
    )
