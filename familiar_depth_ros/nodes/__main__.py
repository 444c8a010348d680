"""`python -m familiar_depth_ros.nodes NODE`, for starting a node wherever it is installed."""

import sys

from .main import run

run(sys.argv[1])
