"""From a transition matrix, in whatever form a user has it, to the chain that the solvers take.

Row s of the matrix P holds the chances of a step from s. The chain keeps the positive entries off
the diagonal, in the rows outside the goal. The diagonal serves only to check that a row sums to 1.
"""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.sparse import coo_array, csr_array, issparse

from sparsechain.formats.frames import Frame
from sparsechain.runtime import machine
from sparsechain.runtime.arrays import Array, Floats, Integers, Mask
from sparsechain.runtime.errors import InputError
from sparsechain.runtime.jit import kernel
from sparsechain.solvers.chains.sparse import SparseChain
from sparsechain.solvers.states import States, align

ROW_SUM_TOLERANCE = 1e-12
# The solvers number states and edges in 32 bits, and a search may add an edge for each state.
MOST_STATES_AND_ENTRIES = 2**31 - 2
BYTES_PER_STATE, BYTES_PER_ENTRY = 100, 24  # the least that a solve takes
NORMALIZE = "normalize=True (--normalize)"


def check_size(states: int, entries: int) -> None:
    """Refuse a matrix that is too large, before anything of that size is allocated."""
    if states + entries > MOST_STATES_AND_ENTRIES:
        raise InputError(
            f"the matrix has {states:,} states and {entries:,} entries, and the limit is "
            f"{MOST_STATES_AND_ENTRIES:,} together: merge or drop some states"
        )
    if not machine.fits(needed := states * BYTES_PER_STATE + entries * BYTES_PER_ENTRY):
        raise InputError(
            f"a matrix of {states:,} states and {entries:,} entries needs over {needed / 1e9:.1f} "
            "GB of memory, which is not free: use a larger machine"
        )


@dataclass(frozen=True)
class TransitionMatrix:
    """It may share its arrays with the user's matrix, and never changes them."""

    rows: csr_array
    states: States
    epsilon: float  # of the number format that it came in

    @classmethod
    def of(cls, matrix: Any, labels: Sequence[Hashable] | None = None) -> "TransitionMatrix":
        own, epsilon = None, 0.0
        if isinstance(matrix, Frame):
            matrix, own, epsilon = _from_frame(matrix)
        elif isinstance(matrix, Mapping) and not issparse(matrix):
            matrix, own = _from_mapping(matrix)
        elif not issparse(matrix):
            matrix = _real(matrix)
        if (
            matrix.ndim != 2
            or not 0 < matrix.shape[0] == matrix.shape[1]
            or matrix.dtype.kind == "c"
        ):
            raise InputError(
                f"the matrix is {matrix.shape} of {matrix.dtype}: give a real, square one"
            )
        size = matrix.shape[0]
        check_size(size, matrix.nnz if issparse(matrix) else int(np.count_nonzero(matrix)))
        epsilon = max(epsilon, _epsilon(matrix.dtype))
        rows = csr_array(matrix.astype(np.float64, copy=False))
        return cls(rows, States(size, own if labels is None else list(labels)), epsilon)

    def chain(self, goal: Mask, normalize: bool) -> SparseChain:
        """The chain that stops at the goal. With `normalize`, each row is divided by its sum."""
        rows, size = self.rows, self.states.size
        starts, sums = np.empty(size + 1, np.int64), np.empty(size)
        ends, weights = np.empty(rows.nnz, np.int32), np.empty(rows.nnz)
        regular, in_order = _moves(
            rows.indptr, rows.indices, rows.data, goal, (starts, ends, weights), sums
        )
        ends, weights = ends[: starts[-1]], weights[: starts[-1]]
        if not regular and self._check(sums, normalize):
            weights /= np.repeat(sums, np.diff(starts))
            if not weights.all():
                raise InputError("a row's entries span more than double precision: drop the least")
        if in_order:
            return SparseChain(starts, ends, weights, 1.0)
        moves = csr_array((weights, ends, starts.astype(np.int32)), (size, size))
        moves.sum_duplicates()
        return SparseChain(moves.indptr.astype(np.int64), moves.indices, moves.data, 1.0)

    def _check(self, sums: Floats, normalize: bool) -> bool:
        """Refuse what rounding does not explain, and say whether the rows need normalising."""
        try:
            self.rows.check_format()
        except ValueError as error:
            raise InputError(f"the matrix is damaged ({error}): build it again") from None
        entries, counts = self.rows.tocoo(), np.diff(self.rows.indptr)
        data, diagonal, label = entries.data, entries.row == entries.col, self.states.label
        with np.errstate(over="ignore"):
            # Single precision often arrives as double, by way of a list or a file.
            was_single = np.array_equal(data.astype(np.float32), data)
        epsilon = max(self.epsilon, _epsilon(np.float32) * was_single)
        slack = np.maximum(ROW_SUM_TOLERANCE, epsilon * (2 + np.sqrt(counts)))
        bad = ~((data >= -slack[entries.row] * diagonal) & (data < np.inf))
        if bad.any():
            first = int(bad.argmax())
            rates = diagonal[bad].all() and np.abs(sums).max() < 1e-6 * np.abs(data).max()
            raise InputError(
                f"row {label(entries.row[first])!r}, column {label(entries.col[first])!r} is "
                f"{data[first]}: "
                + (
                    "these look like rates in continuous time. With r at least the largest rate "
                    "of leaving a state, give I + Q / r, and divide the mean times by r"
                    if rates
                    else "give a chance from 0 to 1"
                )
            )
        filled = np.bincount(entries.row[data > 0], minlength=len(sums)) > 0
        misses = np.abs(sums - 1) * filled
        if normalize and not ((sums[filled] > 0) & (sums[filled] < np.inf)).all():
            raise InputError("a row's sum is beyond double precision: rescale the entries")
        if not normalize and (misses > slack).any():
            first = int((misses > slack).argmax())
            cause = self._cause(sums[filled], misses.max())
            raise InputError(
                f"row {label(first)!r} sums to {sums[first]:.15g}, and not to 1: {cause}"
            )
        return bool(misses.max() > ROW_SUM_TOLERANCE)

    def _cause(self, sums: Floats, miss: float) -> str:
        columns, data = self.rows.sum(axis=0), self.rows.data
        columns = columns[columns > 0]
        if np.abs(columns - 1).max() < min(miss / 10, 0.02):
            return "the columns sum to 1, so transpose the matrix: row s is for the steps from s"
        if np.abs(sums / 100 - 1).max() < 0.02:
            cause = "the entries look like percentages"
        elif not (data % 1).any():
            cause = "the entries look like counts"
        elif miss <= 0.02:
            cause = "the entries look rounded"
        else:
            cause = "put the chance of staying on the diagonal, and give every ending a state"
        return f"{cause}. To divide each row by its sum, give {NORMALIZE}"


def _epsilon(dtype: Any) -> float:
    is_coarse = np.issubdtype(dtype, np.floating) and np.finfo(dtype).bits < 64
    return float(np.finfo(dtype if is_coarse else np.float64).eps)


def _real(cells: Any) -> Array:
    """Numbers of any kind as an array, in which none that was positive has become 0."""
    try:
        given = np.asarray(np.ma.filled(cells, 0))
        if given.dtype.kind in "biuc" or given.dtype in (np.float16, np.float32, np.float64):
            return given
        doubles = given.astype(np.float64)
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(
            f"the matrix cannot be read ({error}): give rows of numbers, all as long"
        ) from None
    if given.dtype.kind in "Of" and given[doubles == 0].astype(np.bool_).any():
        raise InputError(
            "an entry of the matrix is text, or too small for double precision: give 0 for it"
        )
    return doubles


def _from_frame(frame: Any) -> tuple[coo_array, Sequence[Hashable] | None, float]:
    """The matrix, its labels, and the precision of its coarsest column. A missing cell is 0."""
    if frame.ndim != 2 or frame.empty:
        raise InputError("the matrix has no rows and columns: give a DataFrame with both")
    if _only_counts(frame.index) and isinstance(frame.iloc[0, 0], str):
        frame = frame.set_index(frame.columns[0])
    types = [getattr(each, "numpy_dtype", getattr(each, "subtype", each)) for each in frame.dtypes]
    epsilon = max(_epsilon(each if isinstance(each, np.dtype) else np.float64) for each in types)
    values = _real(np.where(frame.isna().to_numpy(), 0, frame.to_numpy()))
    cells = coo_array(values.astype(np.result_type(values, np.float64), copy=False))
    rows, columns = frame.index.tolist(), frame.columns.tolist()
    bare = _only_counts(frame.index), _only_counts(frame.columns)
    if all(bare):
        return cells, None, epsilon
    if any(bare) and len(rows) == len(columns) and {*map(str, rows)} != {*map(str, columns)}:
        if not {*map(str, rows)}.isdisjoint(map(str, columns)):
            raise InputError(
                "only the rows or only the columns have labels of their own: label both"
            )
        return cells, columns if bare[0] else rows, epsilon
    return *align(cells, rows, columns), epsilon


def _only_counts(axis: Any) -> bool:
    """Whether an axis has just the numbers that pandas supplies."""
    return axis.name is None and axis.tolist() == list(range(len(axis)))


def _from_mapping(steps: Mapping[Hashable, Any]) -> tuple[coo_array, list[Hashable]]:
    if not steps or not all(isinstance(row, Mapping) for row in steps.values()):
        raise InputError("the matrix cannot be read: map each state to {next state: chance}")
    columns = dict.fromkeys(end for row in steps.values() for end in row)
    places = {end: place for place, end in enumerate(columns)}
    sources = np.arange(len(steps)).repeat([len(row) for row in steps.values()])
    ends = np.array([places[end] for row in steps.values() for end in row], np.int64)
    chances = _real([chance for row in steps.values() for chance in row.values()])
    cells = coo_array((chances, (sources, ends)), (len(steps), len(places)))
    return align(cells, list(steps), list(places))


@kernel
def _moves(
    starts: Array,
    columns: Array,
    entries: Floats,
    goal: Mask,
    moves: tuple[Integers, Array, Floats],
    sums: Floats,
) -> tuple[bool, bool]:
    """Fill `moves` with the chain's rows, and `sums` with those of the matrix, in one pass.

    Says whether all entries and sums are plainly valid, and whether each row's ends ascend.
    """
    move_starts, ends, weights = moves
    count, regular, in_order = 0, True, True
    for state in range(len(goal)):
        move_starts[state] = count
        if not starts[state] <= starts[state + 1] <= len(ends):
            regular = False
            break
        total, last = 0.0, -1
        for entry in range(starts[state], starts[state + 1]):
            end, chance = columns[np.uint32(entry)], entries[np.uint32(entry)]
            total += chance
            regular &= (chance >= -ROW_SUM_TOLERANCE * (end == state)) & (0 <= end < len(goal))
            if chance > 0 and end != state and not goal[state]:
                ends[np.uint32(count)], weights[np.uint32(count)] = end, chance
                in_order &= end > last
                count, last = count + 1, end
        sums[state] = total
        is_empty = total == 0 and count == move_starts[state]
        regular &= abs(total - 1) <= ROW_SUM_TOLERANCE or is_empty
    move_starts[len(goal)] = count
    return regular, in_order
