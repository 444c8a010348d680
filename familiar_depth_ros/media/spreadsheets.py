"""CSV files as programs, people and spreadsheets save them."""

import csv
import io
import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from math import isfinite, nan
from pathlib import Path

from ..errors import MediaError

_DELIMITERS = ",;\t|"
_TITLE_LINES = 20
_UNKNOWN = {"", "nan", "na", "n/a", "#n/a", "null", "none", "-"}
_FLAGS = {"0": False, "false": False, "no": False, "1": True, "true": True, "yes": True}
# Unlike 1,234, these cannot be whole numbers in groups of thousands.
_CERTAIN_DECIMAL_COMMA = re.compile(r"(^-?0|\d{4}),\d|,(\d{1,2}|\d{4,})(?!\d)")
_FORMULA = re.compile(r"'*[=+\-@\t\r]")
_HEAD_BYTES = 4096
_FILES_TRIED = 20  # Of a folder, which may also hold images, and empty files for empty images.
# Other programs' label files are recognised, so that an error can name them.
_LABEL_SIGNS = {
    "COCO or other JSON": re.compile(r'\s*(\[\s*)?\{\s*"'),
    "Pascal VOC or other XML": re.compile(r"\s*<(\?xml|annotation)"),
    # A class number and then shares of the image; or the file that describes such a set.
    "YOLO": re.compile(r"\s*\d+( +-?[01](\.\d*)?(e-\d+)?){4,} *(\r|\n|$)|(?ms:.*^(nc|names):)"),
}


def as_text(name: str) -> str:
    """A cell that no spreadsheet runs as a formula, and that `Row.text` reads back as `name`."""
    return f"'{name}" if _FORMULA.match(name) else name


def format_lines(rows: Iterable[Iterable[object]]) -> str:
    """Rows of cells as CSV."""
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(rows)
    return text.getvalue()


@dataclass(frozen=True)
class Row:
    """One line's cells by column name. Without a `default`, an empty cell is an error."""

    path: Path
    line: int
    cells: dict[str, str]
    decimal_comma: bool

    def text(self, column: str, default: str | None = None) -> str:
        cell = self.cells.get(column) or default
        if cell is None:
            raise self.error(column, "must not be empty")
        return cell.removeprefix("'") if _FORMULA.match(cell) else cell

    def number(self, column: str, default: float | None = None) -> float:
        cell = self.cells.get(column, "").replace("−", "-")
        if default is not None and cell.lower() in _UNKNOWN:
            return default
        mark, other = ",." if self.decimal_comma else ".,"
        if other in cell:
            raise self.error(column, f"is ambiguous; write numbers like 1234{mark}5")
        try:
            value = float(cell.replace(mark, "."))
        except ValueError:
            value = nan
        if not isfinite(value):
            raise self.error(column, "is not a number")
        return value

    def flag(self, column: str) -> bool:
        cell = re.sub(r"[.,]0*$", "", self.text(column, "0").lower())
        if cell not in _FLAGS:
            raise self.error(column, "must be 0 or 1")
        return _FLAGS[cell]

    def error(self, column: str, problem: str) -> MediaError:
        cell = self.cells.get(column, "")
        return MediaError(f"{self.path}, line {self.line}: {column} {cell!r} {problem}")


def read_rows(
    path: Path,
    texts: Sequence[str],
    numbers: Sequence[str],
    optional: Sequence[str],
    further: Sequence[str] = (),
) -> Iterator[Row]:
    """The rows under the header, which must name the columns `texts` and `numbers`.

    Titles above the header and empty rows are skipped. The header tells the delimiter, and the
    columns of numbers tell the decimal mark.

    Args:
        optional: Columns of numbers that may be missing, but not misspelt.
        further: Likewise, but with names too like unrelated ones to tell a misspelling.
    """
    try:
        if kind := _label_format(path):
            needed = ",".join((*texts, *numbers))
            raise MediaError(
                f"{path}: {kind} labels are not read; convert them to one CSV table "
                f"with the columns {needed}, in pixels"
            )
        with path.open(encoding="utf-8-sig") as file:
            lines = [unicodedata.normalize("NFC", line) for line in file]
        start, delimiter, header = _find_header(path, lines, (*texts, *numbers), optional)
        reader = csv.reader(lines[start:], delimiter=delimiter, skipinitialspace=True)
        records = [(start + reader.line_num, [cell.strip() for cell in cells]) for cells in reader]
    except OSError as error:
        raise MediaError(f"{path}: {error.strerror}") from error
    except (UnicodeError, csv.Error) as error:
        raise MediaError(f"{path}: not a CSV file in UTF-8; save it as 'CSV UTF-8'") from error
    numeric = [i for i, column in enumerate(header) if column in (*numbers, *optional, *further)]
    decimal_comma = any(
        _CERTAIN_DECIMAL_COMMA.search(cells[i])
        for _, cells in records
        for i in numeric
        if i < len(cells) and "," in cells[i]
    )
    for line, cells in records:
        if any(cells[len(header) :]):
            raise MediaError(f"{path}, line {line}: more cells than the header has columns")
        # Joined files repeat their header.
        if any(cells) and cells != records[0][1]:
            yield Row(path, line, dict(zip(header, cells, strict=False)), decimal_comma)


def _find_header(
    path: Path, lines: list[str], required: Sequence[str], optional: Sequence[str]
) -> tuple[int, str, list[str]]:
    """The header's index in `lines`, its delimiter and its column names."""
    candidates = [
        (index, delimiter, _column_names(line, delimiter))
        for index, line in enumerate(lines[:_TITLE_LINES] or [""])
        for delimiter in _DELIMITERS
    ]
    index, delimiter, header = max(candidates, key=lambda each: len({*each[2]} & {*required}))
    unknown = [name for name in header if name not in (*required, *optional)]
    for column in (*required, *optional):
        # A misspelt optional column would silently leave all its values unknown.
        close = get_close_matches(column, unknown, 1, 0.8)
        if column not in header and (close or column in required):
            hint = f"is {close[0]!r} meant?" if close else f"it needs {','.join(required)}"
            raise MediaError(f"{path}: the header has no column {column!r}; {hint}")
    if twice := [column for column in header if column and header.count(column) > 1]:
        raise MediaError(f"{path}: the header has the column {twice[0]!r} twice")
    return index, delimiter, header


def _column_names(line: str, delimiter: str) -> list[str]:
    """With `Depth (m)` read as `depth_m`."""
    cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
    return ["_".join(re.findall(r"[^\W_]+", cell.lower())) for cell in cells]


def _label_format(path: Path) -> str | None:
    """The name of the format of a label file, or of a folder of them, if it is a known one."""
    files = [path]
    if path.is_dir():
        files = sorted(f for f in path.iterdir() if f.suffix.lower() in (".json", ".xml", ".txt"))
    for file in filter(Path.is_file, files[:_FILES_TRIED]):  # A pipe can be read only once.
        with file.open("rb") as opened:
            head = opened.read(_HEAD_BYTES).decode("utf-8-sig", "replace")
        for name, sign in _LABEL_SIGNS.items():
            if sign.match(head):
                return name
    return None
