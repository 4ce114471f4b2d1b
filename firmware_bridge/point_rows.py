"""The numbers in a point table, read a block at a time."""

import contextlib
import math
from collections.abc import Iterator
from typing import TextIO

import numpy as np
from numpy.typing import NDArray

from firmware_bridge.errors import UserError
from firmware_bridge.point_columns import Columns, parse_header, split_row

MAX_LINE_CHARS = 65_536
MAX_TITLE_LINES = 100
_BLOCK_CHARS = 1 << 20
_MISSING = {"", "na", "n/a", "#n/a", "null", "none", "-"}


def read_rows(file: TextIO) -> tuple[Columns, Iterator[NDArray[np.float64]]]:
    """The layout, and arrays of (rows, quantities) in the order of its `positions`.

    A missing value is NaN.
    """
    columns, header_line, lines_read = _find_header(file)
    text = file.readline(MAX_LINE_CHARS)
    if not any(map(str.isdigit, text)) and not text.startswith("#"):  # a row of units
        columns, text = parse_header(header_line, text) or columns, "\n"
    return columns, _blocks(file, text, columns, lines_read)


def _find_header(file: TextIO) -> tuple[Columns, str, int]:
    """Skip any title. Gives the header's layout, text and line number."""
    problem = UserError(
        "no header row names columns x and y; start the table with a row such as "
        "frame,x,y,z,doppler,intensity."
    )
    for number in range(1, MAX_TITLE_LINES + 1):
        line = file.readline(MAX_LINE_CHARS)
        if "\0" in line:
            raise UserError("it is not UTF-8 text; save it as 'CSV UTF-8'.")
        try:
            if columns := parse_header(line):
                return columns, line, number
        except UserError as error:  # unless this is a title that mentions x and y
            problem = error
    raise problem


def _blocks(
    file: TextIO, text: str, columns: Columns, lines_read: int
) -> Iterator[NDArray[np.float64]]:
    while text := text + file.read(_BLOCK_CHARS) + file.readline(MAX_LINE_CHARS):
        text = text.rstrip("\0")  # a power cut leaves zeros at the end of an open file
        lines = text.split("\n")
        if max(map(len, lines)) >= MAX_LINE_CHARS:
            raise UserError(
                f"a line is longer than {MAX_LINE_CHARS:,} characters; give one point a row."
            )
        block = _parse_regular(text, lines, columns)
        yield _parse_irregular(lines, columns, lines_read) if block is None else block
        text, lines_read = "", lines_read + len(lines) - 1


def _parse_regular(text: str, lines: list[str], columns: Columns) -> NDArray[np.float64] | None:
    """numpy's fast parser, for text in which every row is whole and numeric."""
    if columns.delimiter not in text:
        return None
    if columns.delimiter != "," and "." not in text:
        lines = text.replace(",", ".").split("\n")
    with contextlib.suppress(ValueError):
        block = np.loadtxt(
            lines,
            delimiter=columns.delimiter,
            usecols=list(columns.positions.values()),
            comments=None,
            quotechar='"',
            ndmin=2,
        )
        if text.count(columns.delimiter) == len(block) * (len(columns.header) - 1):
            return block
    return None


def _parse_irregular(lines: list[str], columns: Columns, lines_read: int) -> NDArray[np.float64]:
    """Cell by cell, past blank rows, comments and repeated headers, naming what is wrong."""
    rows = []
    marks: set[str] = set()
    places = list(columns.positions.values())
    for index, line in enumerate(lines):
        cells = split_row(line, columns.delimiter) if line.strip(columns.delimiter) else []
        if not any(cells) or cells == columns.header or line.startswith("# "):
            continue
        where = f"line {lines_read + index + 1}"
        too_short = len(cells) <= max(places)
        if too_short and (index == len(lines) - 1 or line.startswith("#")):
            continue  # a comment, or the logger was stopped in the middle of its last row
        if too_short or any(cells[len(columns.header) :]):
            raise UserError(
                f"{where} has {len(cells)} cells under {len(columns.header)} column names; "
                "correct or remove that line."
            )
        rows.append([_number(cells[at], f"{where}, {columns.header[at]}") for at in places])
        marks.update(mark for at in places for mark in ".," if mark in cells[at])
        if len(marks) > 1:
            raise UserError(
                f"{where} mixes '.' and ',' in its numbers; save them with one decimal mark "
                "and no thousands separator."
            )
    return np.array(rows, np.float64).reshape(-1, len(places))


def _number(cell: str, where: str) -> float:
    if cell.casefold() in _MISSING:
        return math.nan
    try:
        return float(cell.replace(",", ".").replace("−", "-"))
    except ValueError:
        raise UserError(
            f"{where}: {cell[:40]!r} is not a number; correct or remove that line."
        ) from None
