"""Opens a file of data with the library for its kind."""

import bz2
import gzip
import io
import lzma
import zipfile
import zlib
from pathlib import Path
from typing import Any

import charset_normalizer
import numpy as np

from robustcheck._arguments import InvalidArgument, one_of, show
from robustcheck._cases.own_data import MAX_CELLS, as_frame, require_size

MAX_BYTES = 32 * MAX_CELLS  # a float takes at most 24 characters
_OPENERS: dict[str, Any] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
# Left to choose among all that it knows, the library takes a short Western header for Big5.
_ENCODINGS = ["utf_8", "utf_16", "cp1252", "latin_1"]
_DAMAGE = (EOFError, KeyError, ValueError, SyntaxError, lzma.LZMAError, zipfile.error, zlib.error)


def open_table(path: Path, sheet: str | None) -> Any:
    """Return a data frame if the file has typed columns, and otherwise its text."""
    suffix = path.suffix.lower()
    if sheet is not None and suffix not in (".xlsx", ".xlsm"):
        raise InvalidArgument(f"{path} is no .xlsx workbook; leave out --sheet.")
    try:
        _require_bytes(path, path.stat().st_size)
        if not path.is_file():
            raise InvalidArgument(
                f"{path} is a folder or a stream; name a file that holds a table."
            )
        if suffix == ".npy":
            return _array(path)
        if suffix in (".parquet", ".pq"):
            return _parquet(path)
        if suffix in (".xlsx", ".xlsm"):
            return _worksheet(path, sheet)
        return _text(path)
    except InvalidArgument:
        raise
    except ImportError:
        raise InvalidArgument(
            f"Reading {path} needs the extra `data`; install pytest-robustcheck[data] from where "
            "you installed it, or run `pip install openpyxl pyarrow`."
        ) from None
    except (OSError, *_DAMAGE) as error:
        cause = getattr(error, "strerror", None) or f"it is damaged, or is no {suffix} file"
        raise InvalidArgument(f"Cannot read {path}: {cause}.") from None


def _require_bytes(path: Path, size: int) -> None:
    if size > MAX_BYTES:
        raise InvalidArgument(
            f"{path} holds more than the limit of {MAX_BYTES:,} bytes; pass a random subset."
        )


def _text(path: Path) -> str:
    content = io.BytesIO()
    with _OPENERS.get(path.suffix.lower(), open)(path, "rb") as file:
        while block := file.read(2**20):
            _require_bytes(path, content.tell() + len(block))
            content.write(block)
    # The library scores text as prose, and a table of numbers must not be turned down for that.
    guesses = charset_normalizer.from_bytes(
        content.getvalue(), cp_isolation=_ENCODINGS, threshold=np.inf
    )
    return str(min(guesses, key=lambda guess: _ENCODINGS.index(guess.encoding), default=""))


def _array(path: Path) -> Any:
    try:
        # Mapping reads only the header, and never unpickles.
        array = np.lib.format.open_memmap(path, mode="r")
    except ValueError:
        raise InvalidArgument(
            f"{path} is damaged, or is no .npy file of numbers; write it with "
            "numpy.save(path, table.astype(float))."
        ) from None
    return as_frame(str(path), array)


def _parquet(path: Path) -> Any:
    from pyarrow import parquet

    with parquet.ParquetFile(path) as file:
        require_size(file.metadata.num_rows, file.metadata.num_columns)
        return file.read().to_pandas().reset_index(drop=True)


def _worksheet(path: Path, name: str | None) -> str:
    """Return a sheet as text, since it may hold all that text does: a title, units, totals."""
    import pandas as pd

    with zipfile.ZipFile(path) as archive:
        _require_bytes(path, sum(member.file_size for member in archive.infolist()))
    with pd.ExcelFile(path, engine="openpyxl") as book:
        names = book.sheet_names
        if name is None:
            heads = pd.read_excel(book, sheet_name=None, nrows=200)
            tables = [n for n in names if heads[n].map(_is_real).to_numpy().sum() > 1]
            if len(tables) > 1:
                raise InvalidArgument(
                    f"{path} has numbers in the sheets {show(tables)}; choose one with --sheet."
                )
            name = (tables or names)[0]
        cells = pd.read_excel(
            book, one_of("sheet", name, names), header=None, dtype=object, na_filter=False
        )
    return cells.to_csv(header=False, index=False)


def _is_real(cell: Any) -> bool:
    return isinstance(cell, int | float) and cell == cell
