"""Builds the C library for the Python package, with the project's own Makefile."""

import os
import re
import shutil
import subprocess
from pathlib import Path

from setuptools import Extension, setup
from setuptools.command.bdist_wheel import bdist_wheel
from setuptools.command.build_ext import build_ext


class BuildLibrary(build_ext):
    def get_ext_filename(self, fullname: str) -> str:
        return os.path.join(*fullname.split(".")) + ".so"

    def build_extension(self, ext: Extension) -> None:
        if not shutil.which("make"):
            raise SystemExit("refops needs GNU Make and a C compiler to build")
        # Relative, since make cannot take a path with spaces.
        build = "build/setuptools/c"
        library, flags = f"{build}/librefops.so", os.environ.get("CFLAGS", "-O2")
        # Always afresh, since CC or CFLAGS may have changed.
        make = ["make", "--always-make", f"-j{os.cpu_count() or 1}"]
        subprocess.run([*make, f"BUILD={build}", f"CFLAGS={flags}", library], check=True)
        target = Path(self.get_ext_fullpath(ext.name))
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(library, target)


class AnyPythonWheel(bdist_wheel):
    """ctypes loads the library, so one wheel serves every Python of its platform."""

    def get_tag(self) -> tuple[str, str, str]:
        return "py3", "none", super().get_tag()[2]


setup(
    version=re.findall(r'REFOPS_VERSION "(.*)"', Path("include/refops/types.h").read_text())[0],
    ext_modules=[Extension("refops.librefops", sources=[])],
    cmdclass={"build_ext": BuildLibrary, "bdist_wheel": AnyPythonWheel},
    options={"build": {"build_base": "build/setuptools"}},
)
