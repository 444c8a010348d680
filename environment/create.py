"""Set up a virtual environment with real ROS 2 and this package, without root.

rclpy and Fast DDS come as wheels. vision_msgs and tf2_msgs have none, so rosidl generates them.
This file keeps to syntax that any Python 3.6 parses, so that an old one gets the message too.
"""

import argparse
import importlib.util
import os
import platform
import re
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
DISTROS = ("kilted", "jazzy")
GENERATED = ("vision_msgs", "tf2_msgs")
COLCON_ROUTE = "Otherwise install ROS 2 and build with colcon, as docs/install.md describes."


def unmet_need() -> str:
    """What this machine lacks, or an empty string."""
    if (platform.system(), platform.machine()) != ("Linux", "x86_64"):
        return f"x86-64 Linux, not {platform.machine()} {platform.system()}"
    if not (3, 10) <= sys.version_info[:2] <= (3, 13):
        return f"Python 3.10 to 3.13, not {platform.python_version()} (make PYTHON=python3.12)"
    if not Path(sysconfig.get_path("include"), "Python.h").exists():
        return "Python's headers (apt install python3-dev)"
    if not importlib.util.find_spec("ensurepip"):
        return "Python's venv module (apt install python3-venv)"
    if not shutil.which(os.environ.get("CXX", "c++")):
        return "a C++ compiler (apt install g++)"
    return ""


class Environment:
    """A virtual environment, which is also the ROS prefix."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder.resolve()
        self.python = self.folder / "bin" / "python"
        # A ROS installation that the shell has sourced must not mix with the wheels.
        foreign = ("PYTHONPATH", "LD_LIBRARY_PATH", "_ROS_WHEELS_BOOTSTRAP_COMPLETE")
        self.variables = {k: v for k, v in os.environ.items() if k not in foreign}
        self.variables.update(
            AMENT_PREFIX_PATH=str(self.folder),
            CMAKE_PREFIX_PATH=str(self.folder),
            PATH=os.pathsep.join([str(self.python.parent), os.environ["PATH"]]),
        )

    def run(self, *command: object) -> str:
        """A command's output, which the user sees only if it fails."""
        words = [str(word) for word in command]
        done = subprocess.run(
            words, env=self.variables, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
        )
        output = done.stdout.decode(errors="replace").strip()
        if done.returncode:
            sys.exit(f"{output}\n\nThis failed: {' '.join(words)}\n{COLCON_ROUTE}")
        return output

    def install(self, *requirements: object) -> None:
        self.run(self.python, "-m", "pip", "install", *requirements)

    def repoint_headers(self) -> None:
        """The wheels' CMake files name two include folders of the machine that built them."""
        numpy_headers = self.run(self.python, "-c", "import numpy; print(numpy.get_include())")
        python_headers = sysconfig.get_path("include")
        for path in self.folder.glob("share/*/cmake/*.cmake"):
            text = path.read_text()
            mended = re.sub(r'/opt/python/[^;"]*/numpy/_?core/include', numpy_headers, text)
            mended = re.sub(r'/opt/python/[^;"]*/include/python3[.\d]*', python_headers, mended)
            if mended != text:
                path.write_text(mended)

    def generate(self, package: str) -> None:
        """Build the messages in `interfaces/<package>` with rosidl, and install them."""
        interfaces = HERE / "interfaces"
        with tempfile.TemporaryDirectory() as scratch:
            source, build = Path(scratch, package), Path(scratch, "build")
            shutil.copytree(interfaces / package, source / "msg")
            shutil.copy(interfaces / "CMakeLists.txt", source)
            manifest = (interfaces / "package.xml.in").read_text().format(package=package)
            (source / "package.xml").write_text(manifest)
            options = {
                "PACKAGE": package,
                "BUILD_TESTING": "OFF",
                "CMAKE_INSTALL_PREFIX": self.folder,
                "Python3_EXECUTABLE": self.python,
            }
            definitions = [f"-D{name}={value}" for name, value in options.items()]
            self.run("cmake", "-S", source, "-B", build, "-G", "Ninja", *definitions)
            self.run("cmake", "--build", build, "--target", "install")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--distro", choices=DISTROS, default=DISTROS[0])
    parser.add_argument(
        "--libraries",
        choices=("pip", "system"),
        default="pip",
        help="`system` keeps the NumPy, OpenCV and Numba that this Python has, as on a robot",
    )
    arguments = parser.parse_args()
    need = unmet_need()
    if need:
        sys.exit(f"ROS 2 from wheels needs {need}. {COLCON_ROUTE}")

    environment = Environment(arguments.folder)
    print(f"Installing ROS 2 {arguments.distro.title()} and the package into {arguments.folder}")
    create, ros = (sys.executable, "-m", "venv"), ("-r", HERE / f"{arguments.distro}.txt")
    if arguments.libraries == "system":
        environment.run(*create, "--system-site-packages", environment.folder)
        environment.install(*ros, "rosbags", "trimesh")
        # pip does not know apt's OpenCV, and its own would bring a newer NumPy.
        environment.install("--no-deps", "-e", HERE.parent)
    else:
        environment.run(*create, environment.folder)
        environment.install(*ros, "-e", f"{HERE.parent}[bags,cluster,mesh]")
    environment.repoint_headers()
    for package in GENERATED:
        print(f"Generating {package}", flush=True)
        environment.generate(package)


if __name__ == "__main__":
    main()
