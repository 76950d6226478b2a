"""Text whose cells are separated by commas, tabs and the like."""

import csv
import re
from collections import Counter
from collections.abc import Callable, Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from nightreel.tasks.sources.sheet import (
    TOP_ROWS,
    Positions,
    Row,
    line_blocks,
    make_block,
    sample_lines,
    split_lines,
)

# Earlier ones win a tie, since `1;2;3,5` splits evenly at commas too.
SEPARATORS = {"::": "'::'", "\t": "tab", ";": "semicolon", ",": "comma", "|": "'|'", " ": "space"}
DIGIT = re.compile(r"\d")


class DelimitedSheet:
    """Arrow splits the plain lines, and `csv` those whose quotes hide a separator or a line end."""

    def __init__(self, data: bytes, is_header: Callable[[Row], bool]) -> None:
        self._lines = split_lines(data)
        self._has_last_line_end = data.endswith(b"\n")
        self._has_quotes = b'"' in data
        top = self._lines.slice(0, TOP_ROWS).to_pylist()
        self._separator, self._start = _known_header(top, is_header) or self._guess_layout(top)
        self.form = f"{SEPARATORS[self._separator]}-separated text"
        self.size = len(self._lines) - self._start

        rows = [split_row(line, self._separator) for line in sample_lines(self._lines, self._start)]
        self._header_line = top[self._start - 1].rstrip("\n") if self._start else None
        self.header = (
            _trimmed(split_row(self._header_line, self._separator)) if self._start else None
        )
        self._width = len(self.header) if self.header else _usual_width(rows)[0]
        self.sample = [
            row[: self._width] for row in rows if 0 < len(_trimmed(row)) <= self._width <= len(row)
        ]

    def _guess_layout(self, top: list[str]) -> tuple[str, int]:
        """The separator and the first row of data, when no line has the usual column names."""
        sample = sample_lines(self._lines)
        splits = {mark: [split_row(line, mark) for line in sample] for mark in SEPARATORS}
        shares = {mark: _usual_width(rows)[1] for mark, rows in splits.items()}
        shares[" "] = min(shares[" "], 0.4)  # titles and dates hold spaces
        separator = max(shares, key=shares.__getitem__)
        width = _usual_width(splits[separator])[0]
        whole = [row for row in splits[separator] if len(_trimmed(row)) == width]
        if whole and _stands_out_as_header(whole[0], whole[1:]):
            for number, line in enumerate(top, 1):
                if split_row(line, separator) == whole[0]:
                    return separator, number
        return separator, 0

    def read(self, positions: Positions) -> Iterator[pa.Table]:
        read_up_to = 0  # a quoted cell may run on into the next block
        for line, text in line_blocks(self._lines, self._start):
            plain = text
            if self._has_quotes and self._separator != "::":
                is_plain = _quotes_hide_nothing(text, self._separator) & (line > read_up_to)
                records = []
                for number in line[~is_plain].tolist():
                    if number > read_up_to:
                        cells, lines = self._quoted_record(number)
                        records.append((number, "".join(lines).rstrip("\n"), cells))
                        read_up_to = number + len(lines) - 1
                        is_plain[number - line[0] : read_up_to - line[0] + 1] = False
                if records:
                    numbers, texts, rows = zip(*records, strict=True)
                    lists = pa.array(rows, pa.list_(pa.large_string()))
                    yield self._block(np.array(numbers), pa.array(texts), lists, positions)
                line, text = line[is_plain], text.filter(is_plain)
                plain = pc.replace_substring(text, '"', "")
            if len(line):
                yield self._block(line, text, self._split(plain), positions)

    def _split(self, text: pa.Array) -> pa.Array:
        if self._separator == " ":
            return pc.ascii_split_whitespace(pc.ascii_trim_whitespace(text))
        return pc.split_pattern(text, self._separator)

    def _quoted_record(self, number: int) -> tuple[Row, list[str]]:
        """The cells and the lines of the record that starts on a line."""
        lines: list[str] = []

        def onwards() -> Iterator[str]:
            for index in range(number - 1, len(self._lines)):
                lines.append(self._lines[index].as_py())
                yield lines[-1]

        try:
            return next(_reader(onwards(), self._separator)), lines
        except csv.Error:  # a stray quote costs its own line, and not those after it
            return split_row(lines[0], self._separator), lines[:1]

    def _block(
        self, line: np.ndarray, text: pa.Array, rows: pa.Array, positions: Positions
    ) -> pa.Table:
        offsets, values = rows.offsets.to_numpy(), rows.values
        widths = np.diff(offsets)
        is_ragged = widths < self._width
        if (widths > self._width).any():
            extra = pc.binary_join(pc.list_slice(rows, self._width), pa.scalar("", values.type))
            is_ragged |= pc.binary_length(pc.utf8_trim_whitespace(extra)).to_numpy() > 0
        faults = {f"does not have {self._width} fields": is_ragged}
        if self._header_line:
            faults["repeats the header"] = pc.equal(text, self._header_line).to_numpy(False)
        if line[-1] == len(self._lines) and self._is_cut_off(rows[-1].as_py(), positions):
            faults["the last line is cut off"] = line == line[-1]
        fault = pa.nulls(len(line), pa.large_string())
        for reason, applies in faults.items():
            if applies.any():
                fault = pc.if_else(applies, reason, fault)

        cells = {
            role: values.take(np.minimum(offsets[:-1] + position, len(values) - 1))
            for role, position in positions.items()
        }
        if self._separator == ";" and "rating" in cells:  # here even 3,125 has a decimal comma
            cells["rating"] = pc.replace_substring(cells["rating"], ",", ".")
        return make_block(line, text, fault, cells)

    def _is_cut_off(self, last: Row, positions: Positions) -> bool:
        """Whether the file stops within a time, which would else pass for a much earlier one."""
        if self._has_last_line_end or positions.get("time") != len(last) - 1:
            return False
        times = [re.match(r"\d{4}[\d:T -]*", row[len(last) - 1]) for row in self.sample[:-1]]
        lengths = [len(time[0]) if time else 0 for time in times]
        return len(last[-1].strip()) < min(lengths, default=0)


def split_row(line: str, separator: str) -> Row:
    """One line's cells, without padding. A line with an unclosed quote stays in one piece."""
    line = line.rstrip("\n")
    cells = line.split(None if separator == " " else separator)
    if '"' in line and separator != "::":
        try:
            cells = next(_reader(iter([line.rstrip(" ")]), separator))
        except csv.Error:
            unpadded = re.sub(f'" +(?={re.escape(separator)})', '"', line)
            if unpadded != line:
                return split_row(unpadded, separator)
            cells = [line] if line.count('"') % 2 else cells
    return [cell.strip() for cell in cells]


def _reader(lines: Iterator[str], separator: str) -> Iterator[Row]:
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)


def _quotes_hide_nothing(text: pa.Array, separator: str) -> np.ndarray:
    mark = f"\\x{ord(separator):02x}"
    cell = f'("[^"{mark}]+"|[^"{mark}]*)'
    return pc.match_substring_regex(text, f"^{cell}({mark}{cell})*$").to_numpy(False)


def _known_header(top: list[str], is_header: Callable[[Row], bool]) -> tuple[str, int] | None:
    for number, line in enumerate(top, 1):
        for separator in SEPARATORS:
            if separator in line and is_header(split_row(line, separator)):
                # Rows of data above it mean that this header came in with an appended file.
                above = [split_row(earlier, separator) for earlier in top[: number - 1]]
                width = len(_trimmed(split_row(line, separator)))
                is_data = [sum(bool(DIGIT.search(cell)) for cell in row) >= width for row in above]
                return None if any(is_data) else (separator, number)
    return None


def _stands_out_as_header(first: Row, rest: list[Row]) -> bool:
    """Whether a row has words where the other rows have numbers, and no number of its own."""
    if not all(re.search(r"[^\W\d]", cell) for cell in first if cell) or not rest:
        return False
    return any(
        not DIGIT.search(name) and np.mean([bool(DIGIT.search(cell)) for cell in cells]) > 0.9
        for name, *cells in zip(_trimmed(first), *rest, strict=False)
    )


def _usual_width(rows: list[Row]) -> tuple[int, float]:
    """The commonest number of cells above one, and the share of rows that have it."""
    widths = Counter(width for row in rows if (width := len(_trimmed(row))) > 1)
    width, count = max(widths.items(), key=lambda pair: pair[::-1], default=(1, 0))
    return width, count / max(len(rows), 1)


def _trimmed(row: Row) -> Row:
    end = len(row)
    while end and not row[end - 1]:
        end -= 1
    return row[:end]
