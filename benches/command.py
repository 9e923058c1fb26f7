"""Timing the whole `truefit` process beside Polars and NumPy, whose imports are not counted."""

import subprocess
import tempfile
from functools import cache
from pathlib import Path

import data
import numpy as np
from timing import Result, race

ROOT = Path(__file__).resolve().parent.parent


@cache
def build(manifest: str, program: str) -> Path:
    """Builds a program for release and returns its path."""
    target = ROOT / "target"
    options = [
        "--manifest-path",
        str(ROOT / manifest),
        "--target-dir",
        str(target),
        "--bin",
        program,
    ]
    subprocess.run(["cargo", "build", "--quiet", "--release", *options], check=True)
    return target / "release" / program


def run(*arguments: object) -> None:
    """Runs the command and discards its output."""
    program = build("crates/truefit-cli/Cargo.toml", "truefit")
    subprocess.run(
        [program, *map(str, arguments)],
        check=True,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )


def fit_file(kind: str, rows: int) -> Result:
    """A cubic fit of a file that is `plain`, `quoted`, `wide`, `dated`, `parquet` or `xlsx`."""
    import polars as pl

    x, y = data.curve(rows)
    frame = pl.DataFrame({"x": x, "y": y})
    if kind == "wide":
        frame = frame.with_columns(
            (pl.col("y") * k).round(4).alias(f"other{k}") for k in range(2, 40)
        )
    if kind == "dated":
        frame = frame.with_columns(x=np.datetime64("2020-01-01", "ms") + 1000 * np.arange(rows))
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "data")
        if kind == "parquet":
            frame.write_parquet(path)
        elif kind == "xlsx":
            frame.write_excel(path := path.with_suffix(".xlsx"))
        else:
            frame.write_csv(path, quote_style="always" if kind == "quoted" else "necessary")

        def peer() -> object:
            if kind in ("parquet", "xlsx"):
                table = pl.read_parquet(path) if kind == "parquet" else pl.read_excel(path)
            else:
                table = pl.read_csv(path, columns=["x", "y"], try_parse_dates=kind == "dated")
            return np.polyfit(table["x"].to_physical().to_numpy(), table["y"].to_numpy(), 3)

        run("--version")
        return race(lambda: run("fit", path, "-x", "x", "-y", "y", "-d", 3), peer, "polars + numpy")


def write_residuals(rows: int) -> Result:
    """A fit that writes a table as long as the one that it reads."""
    import polars as pl

    x, y = data.curve(rows)
    with tempfile.TemporaryDirectory() as folder:
        path, out = Path(folder, "data.csv"), Path(folder, "residuals.csv")
        pl.DataFrame({"x": x, "y": y}).write_csv(path)

        def peer() -> None:
            table = pl.read_csv(path)
            x, y = table["x"].to_numpy(), table["y"].to_numpy()
            fitted = np.polyval(np.polyfit(x, y, 3), x)
            table.with_columns(fitted=fitted, residual=y - fitted).write_csv(out)

        run("--version")
        return race(lambda: run("fit", path, "-d", 3, "--residuals", out), peer, "polars + numpy")
