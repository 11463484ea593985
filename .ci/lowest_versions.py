"""Print pip constraints that pin what users install to the floors in pyproject.toml."""

import tomllib
from pathlib import Path

project = tomllib.loads(Path("pyproject.toml").read_text("utf-8"))["project"]
extras = project["optional-dependencies"]
for requirement in project["dependencies"] + extras["dask"] + extras["plot"]:
    name, floor = requirement.split(">=")
    print(f"{name}=={floor}")
