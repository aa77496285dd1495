"""A matrix product for use inside Numba kernels, on operands small enough to stay in the cache.

A library call costs more than such a product does, and Numba would not keep a loop's sums in
registers. So the innermost block is written with LLVM's vectors.
"""

from typing import Any

import numba
import numpy as np
from llvmlite import binding, ir
from numba.core import cgutils
from numba.extending import intrinsic

from whenwhy.blackbox.graph.kernels import helper

# A product's rows and columns come in multiples of these.
ROWS, COLUMNS = 8, 32
# As many sums as the processor's registers hold.
_HIGH, _WIDE = (8, 32) if binding.get_host_cpu_features().get("avx512f") else (4, 16)


@helper
def multiply(left: np.ndarray, right: np.ndarray, out: np.ndarray) -> None:
    """`out[:] = left @ right`, for float32 arrays whose rows are each contiguous."""
    for column in range(0, out.shape[1], _WIDE):
        for row in range(0, out.shape[0], _HIGH):
            _multiply_block(left, right, out, row, column)


@intrinsic
def _multiply_block(typing: Any, left: Any, right: Any, out: Any, row: Any, column: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        kinds, (row, column) = signature.args, arguments[3:]
        left, right, out = (
            (kind, context.make_array(kind)(context, builder, array))
            for kind, array in zip(kinds[:3], arguments[:3], strict=True)
        )
        vector, lanes = ir.VectorType(ir.FloatType(), _WIDE), ir.VectorType(ir.IntType(32), _WIDE)
        rows = [builder.add(row, row.type(offset)) for offset in range(_HIGH)]

        def address(array: Any, *index: Any) -> Any:
            return cgutils.get_item_pointer(context, builder, *array, index)

        def vector_at(array: Any, row: Any) -> Any:
            return builder.bitcast(address(array, row, column), vector.as_pointer())

        sums = [cgutils.alloca_once_value(builder, vector(None)) for _ in rows]
        with cgutils.for_range(builder, builder.extract_value(left[1].shape, 1)) as inner:
            values = builder.load(vector_at(right, inner.index), align=4)
            for total, row in zip(sums, rows, strict=True):
                factor = builder.load(address(left, row, inner.index))
                factors = builder.insert_element(vector(None), factor, lanes.element(0))
                factors = builder.shuffle_vector(factors, factors, lanes(None))
                term = builder.fmul(factors, values, flags=["contract"])
                builder.store(builder.fadd(builder.load(total), term, flags=["contract"]), total)
        for total, row in zip(sums, rows, strict=True):
            builder.store(builder.load(total), vector_at(out, row), align=4)

    return numba.void(left, right, out, row, column), generate
