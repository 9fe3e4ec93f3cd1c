"""Finds the packages. The experiments stay at the top of the checkout and travel inside the package."""

from setuptools import find_packages, setup

setup(
    packages=[*find_packages("src"), "ffbench.experiments"],
    package_dir={"ffbench": "src/ffbench", "ffbench.experiments": "experiments"},
)
