"""The squared distance between descriptors, for kernels.

Left to itself, LLVM fills only half of each vector register with this loop, which takes 1.7 times
as long. So it is given as one operation on whole descriptors, for whichever processor there is.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from .descriptors import DIMENSIONS


@intrinsic
def squared_distance(typing: Any, first: Any, i: Any, second: Any, j: Any) -> Any:
    """|first[i] - second[j]|², of contiguous (n, 128) arrays of bytes or of 16-bit numbers."""
    if first.layout != "C" or second.layout != "C":
        return None

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        def vector(bits: int) -> Any:
            return ir.VectorType(ir.IntType(bits), DIMENSIONS)

        def row(at: int) -> Any:
            kind, index_kind = signature.args[at : at + 2]
            data = context.make_array(kind)(context, builder, arguments[at]).data
            rows = builder.bitcast(data, vector(kind.dtype.bitwidth).as_pointer())
            index = context.cast(builder, arguments[at + 1], index_kind, types.intp)
            return builder.zext(builder.load(builder.gep(rows, [index]), align=1), vector(16))

        def lanes(values: Any, chosen: range) -> Any:
            mask = ir.Constant(ir.VectorType(ir.IntType(32), len(chosen)), list(chosen))
            return builder.shuffle_vector(values, values, mask)

        differences = builder.sext(builder.sub(row(0), row(2)), vector(32))
        squares, count = builder.mul(differences, differences), DIMENSIONS // 2
        # Multiplying and adding neighbours is one instruction on x86.
        sums = builder.add(*(lanes(squares, range(odd, DIMENSIONS, 2)) for odd in (0, 1)))
        while count := count // 2:
            sums = builder.add(lanes(sums, range(count)), lanes(sums, range(count, 2 * count)))
        return builder.zext(builder.extract_element(sums, ir.IntType(32)(0)), ir.IntType(64))

    return types.int64(first, i, second, j), generate
