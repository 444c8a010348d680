"""Helpers that compile beside the process which needs the kernels."""

import json
import os
import subprocess
import sys
from typing import NamedTuple

import numba
import numpy as np
import pytest

from familiar_depth_ros.support.kernel_cache import FOLDER_VARIABLE
from familiar_depth_ros.support.kernel_list import _example, describe_type

# `invert` is called first. The list says that `product` always follows, and `_blur` only at times.
PROGRAM = """
import sys, threading
sys.path.remove("")
import numpy as np
from familiar_depth_ros.support import kernel_list, linear, parallel_compile, progress
kernel_list.LIST_FILE = kernel_list.Path("list.json")
parallel_compile.HELPERS.count, ready = 1, threading.Event()
progress.compiling.append(lambda stage, done: done == 1 and ready.set())
print(linear.invert(np.eye(2) / 2)[0, 0], ready.wait(300))
print(linear.product(np.eye(2), np.eye(2))[0, 0], len(linear.product.stats.cache_misses))
"""


class Pair(NamedTuple):
    values: np.ndarray
    size: tuple


@pytest.mark.parametrize(
    "value",
    [
        *(1, 1.5, True, None, np.float32(1), (1.0, 2.0), (1, 2.0)),
        *(np.ones((3, 3), np.uint8), np.ones((3, 3)).T, np.ones((3, 3))[:, 1:], np.ones(3, bool)),
        np.frombuffer(bytes(8), np.int32),
        np.zeros(3, [("depth", float), ("axes", float, (2, 2))]),
        Pair(np.ones(3), (1, 2)),
    ],
)
def test_a_type_is_the_same_after_its_description(value):
    kind = numba.typeof(value)
    assert numba.typeof(_example(json.loads(json.dumps(describe_type(kind))))) == kind


def test_a_helper_compiles_what_is_sure_to_be_called_and_bears_a_stale_entry(tmp_path):
    matrix, package = {"array": ["float64", 2, "C", True]}, "familiar_depth_ros"
    listed = [
        [f"{package}.support.linear.invert", ["a", "b"], [matrix]],
        [f"{package}.support.linear.product", ["a", "b", "c"], [matrix, matrix]],
        [f"{package}.support.linear.gone", ["a", "b"], [matrix]],
        [f"{package}.features.scale_space._blur", ["a"], [matrix]],
    ]
    (tmp_path / "list.json").write_text(json.dumps(listed))
    (tmp_path / "queue.py").write_text("raise SystemExit")  # A user's file, and not Python's.
    variables = {FOLDER_VARIABLE: f"{tmp_path}/none", "NUMBA_CACHE_DIR": f"{tmp_path}/cache"}
    printed = subprocess.check_output(
        [sys.executable, "-c", PROGRAM], cwd=tmp_path, env=os.environ | variables, text=True
    )
    assert printed.split() == ["2.0", "True", "1.0", "0"]
    names = {path.name.split(".")[-3] for path in tmp_path.rglob("[!.]*.kernel")}
    assert names == {"invert", "eliminate", "product"}  # The first calls the second.
