"""The rendered demo, made once for all tests. Imports wait until a fixture is asked for."""

import resource
from contextlib import contextmanager

import pytest


@pytest.fixture(scope="session")
def demo_set(tmp_path_factory):
    """A folder with the demo's first 12 frames, their truth, camera and templates. Read only."""
    from familiar_depth_ros.demo.files import write_set

    return write_set(tmp_path_factory.mktemp("demo_set"), count=12)


@pytest.fixture(scope="session")
def demo_templates(demo_set):
    """The demo's template folder. Copy it before changing it."""
    return demo_set / "templates"


@pytest.fixture(scope="session")
def demo_model(demo_templates):
    from familiar_depth_ros import train

    return train(demo_templates)


@pytest.fixture(scope="session")
def demo_model_path(demo_model, tmp_path_factory):
    """The demo's model as a file. Copy it before changing it."""
    path = tmp_path_factory.mktemp("demo_model") / "demo.npz"
    demo_model.save(path)
    return path


@pytest.fixture
def full_disk():
    """A context in which no file can grow beyond a kilobyte."""

    @contextmanager
    def context():
        limits = resource.getrlimit(resource.RLIMIT_FSIZE)
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, limits[1]))
        try:
            yield
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)

    return context
