"""Posteriors as NetCDF files in ArviZ's layout.

They are held as plain arrays and become xarray trees when asked for, as xarray is slow to import.
"""

import io
from collections import UserDict
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import h5netcdf
import h5py
import numpy as np

if TYPE_CHECKING:
    import xarray as xr


class Variable(NamedTuple):
    dimensions: tuple[str, ...]  # a coordinate is named as its dimension
    values: np.ndarray


Groups = dict[str, dict[str, Variable]]


class Fits(UserDict):
    """Takes `Groups` by name, and gives xarray trees. `.data` holds the plain arrays."""

    def __getitem__(self, name: str) -> "xr.DataTree":
        import xarray as xr

        return xr.DataTree.from_dict({key: xr.Dataset(group) for key, group in self.data[name].items()})


def variable_name(name: str) -> str:
    return name.replace("/", "|")  # a cue's label may hold the one character that NetCDF forbids


def write_groups(groups: Groups, path: Path) -> None:
    contents = io.BytesIO()  # HDF5 crashes the process if it meets a full disk itself
    with h5netcdf.File(contents, "w") as file:
        for key, variables in groups.items():
            group = file.create_group(key)
            group.dimensions = {n: len(values) for n, (dims, values) in variables.items() if dims == (n,)}
            for name, (dimensions, values) in variables.items():
                dtype: Any = {"O": h5py.string_dtype(), "b": np.int8}.get(values.dtype.kind, values.dtype)
                variable = group.create_variable(
                    name, dimensions, dtype, data=values.astype(dtype, copy=False)
                )
                if values.dtype == bool:
                    variable.attrs["dtype"] = "bool"  # xarray's mark for the type that NetCDF lacks
    path.write_bytes(contents.getbuffer())


def read_groups(path: Path) -> Groups:
    def values(variable: h5netcdf.Variable) -> np.ndarray:
        return variable[...].astype(bool) if variable.attrs.get("dtype") == "bool" else variable[...]

    with h5netcdf.File(path, "r", decode_vlen_strings=True) as file:
        return {
            key: {name: Variable(v.dimensions, values(v)) for name, v in group.variables.items()}
            for key, group in file.groups.items()
        }
