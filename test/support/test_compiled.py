import ast
from pathlib import Path

import numpy as np
import pytest

import familiar_depth_ros
from familiar_depth_ros.support.compiled import checksum
from familiar_depth_ros.support.linear import invert, product

FILES = {
    "upper/user.py": "from ..lower.near import A\nfrom ..lower import (\n    listed,\n)\n",
    "lower/near.py": "from .far import A\n",
    "lower/far.py": "A = 1\n",
    "lower/listed.py": "B = 1\n",
    "lower/unused.py": "C = 1\n",
}


@pytest.mark.parametrize("changed", FILES)
def test_a_kernels_cache_notices_a_change_in_any_module_that_it_uses(tmp_path, changed):
    for version in "old", "new":
        for name, text in FILES.items():
            path = tmp_path / version / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text + "D = 2\n" * (version == "new" and name == changed))
    old, new = (checksum(tmp_path / version / "upper/user.py") for version in ("old", "new"))
    assert (old == new) == (changed == "lower/unused.py")


def test_no_inlined_step_returns_an_array_or_is_given_a_new_one():
    """It counts no references, so the first would be freed too soon and the second never."""
    package, makers, steps = Path(familiar_depth_ros.__file__).parent, set(), []
    for path in package.rglob("*.py"):
        for function in ast.parse(path.read_bytes()).body:
            marks = {ast.unparse(each) for each in getattr(function, "decorator_list", ())}
            if marks & {"kernel", "inlined"}:
                words = ast.unparse(function.returns)
                if any(array in words for array in ("Floats", "Ints", "Bytes", "Flags", "ndarray")):
                    makers.add((path if function.name.startswith("_") else None, function.name))
                steps += [(path, function)] * ("inlined" in marks)
    assert len(steps) > 20
    for path, step in steps:
        calls = (each.func for each in ast.walk(step) if isinstance(each, ast.Call))
        names = {step.name, *map(ast.unparse, calls)}
        assert not makers & {(where, name) for name in names for where in (path, None)}, step.name


def test_small_matrices_are_inverted_and_multiplied_as_by_numpy():
    root = np.random.default_rng(0).normal(size=(7, 9))
    matrix = product(root, root.T.copy())
    np.testing.assert_allclose(matrix, root @ root.T)
    np.testing.assert_allclose(invert(matrix), np.linalg.inv(matrix), rtol=1e-6)
