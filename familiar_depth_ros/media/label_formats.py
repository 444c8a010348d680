"""Telling other programs' label files from tables, so that an error can name them."""

import re
from pathlib import Path

_HEAD_BYTES = 4096
_FILES_TRIED = 20  # Of a folder, which may also hold images, and empty files for empty images.
_SIGNS = {
    "COCO or other JSON": re.compile(r'\s*(\[\s*)?\{\s*"'),
    "Pascal VOC or other XML": re.compile(r"\s*<(\?xml|annotation)"),
    # A class number and then shares of the image; or the file that describes such a set.
    "YOLO": re.compile(r"\s*\d+( +-?[01](\.\d*)?(e-\d+)?){4,} *(\r|\n|$)|(?ms:.*^(nc|names):)"),
}


def label_format(path: Path) -> str | None:
    """The name of the format of a label file, or of a folder of them, if it is a known one."""
    files = [path]
    if path.is_dir():
        files = sorted(f for f in path.iterdir() if f.suffix.lower() in (".json", ".xml", ".txt"))
    for file in filter(Path.is_file, files[:_FILES_TRIED]):  # A pipe can be read only once.
        with file.open("rb") as opened:
            head = opened.read(_HEAD_BYTES).decode("utf-8-sig", "replace")
        for name, sign in _SIGNS.items():
            if sign.match(head):
                return name
    return None
