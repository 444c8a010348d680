# For a machine without ROS. On a robot, use colcon.
#   make test DISTRO=jazzy VENV=.venv-jazzy PYTHON=python3.12
PYTHON ?= python3
DISTRO ?= kilted
LIBRARIES ?= pip
VENV ?= .venv
# More than there are cores, because the nodes' tests mostly wait. 0 runs all in one process.
WORKERS ?= 3

READY := $(VENV)/.ready-$(DISTRO)
export ROS_AUTOMATIC_DISCOVERY_RANGE := LOCALHOST
# A ROS installation that the shell has sourced must not mix with the wheels.
unexport PYTHONPATH LD_LIBRARY_PATH AMENT_PREFIX_PATH

.PHONY: demo env test lint pytest
.NOTPARALLEL:

demo: env
	@rm -f out/demo.gif
	$(VENV)/bin/familiar-depth demo

env: $(READY)

test: lint pytest

lint: env
	$(VENV)/bin/ruff check
	$(VENV)/bin/ruff format --check
	$(VENV)/bin/mypy

pytest: env
	$(VENV)/bin/pytest --numprocesses $(WORKERS) --dist loadfile

$(READY): setup.py $(wildcard environment/*.* environment/interfaces/*.* environment/interfaces/*/*)
	@$(PYTHON) environment/create.py $(VENV) --distro $(DISTRO) --libraries $(LIBRARIES)
	@rm -f $(VENV)/.ready-*
	@touch $@
