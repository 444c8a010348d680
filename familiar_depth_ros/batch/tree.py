"""Finding the recordings in the paths that a user gives, and naming them."""

import logging
import os
from collections import Counter, deque
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from ..errors import MediaError
from ..media.formats import BAG_METADATA, is_bag, is_bag_file, is_picture, is_video
from ..media.images import list_folder, natural_order
from ..media.sources import Pictures
from ..media.tables import ProposalTable

EACH_INPUT = "{input}"

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Recording:
    """A video, a bag, a folder of images, or images that were named one by one.

    Attributes:
        name: What tables call it: its path as given, or relative to the one tree that was given.
        label: What `{input}` stands for; the labels of one run differ.
        tree: The folder in which it was found, unless it was named itself.
        pictures: Set if only these images are meant, and not all in `path`.
        proposals: Another detector's boxes in it, or the table or bag that holds them.
    """

    path: Path
    name: str
    label: str
    tree: Path | None = None
    pictures: Pictures | None = None
    proposals: ProposalTable | Path | None = None

    def fill(self, pattern: str) -> str:
        """`pattern` with this recording's label for `{input}`."""
        return pattern.replace(EACH_INPUT, self.label)

    def files(self) -> Sequence[Path]:
        """Those that its frames are read from."""
        if self.pictures:
            return self.pictures.files
        folder = self.path.parent if self.path.name == BAG_METADATA else self.path
        if not folder.is_dir():
            return [self.path]
        return [each for each in list_folder(folder) if is_picture(each) or is_bag_file(each)]


def find_recordings(*inputs: str | os.PathLike[str]) -> list[Recording]:
    """The recordings that `inputs` name or hold, in a fixed order, or `MediaError`.

    Several images, as from `*.jpg`, are one recording. So is a folder that directly holds images.
    """
    paths = [*map(Path, inputs)]
    if missing := [path for path in paths if not path.exists()]:
        raise MediaError(f"{missing[0]}: no such file or folder")
    if len(paths) > 1 and all(map(is_picture, paths)):
        folder = paths[0].parent
        return [Recording(folder, str(folder), _stem(folder), pictures=Pictures(folder, paths))]
    recordings = []
    for path in paths:
        if (inside := _inside(path)) is None:
            recordings.append(Recording(path, str(path), _stem(path)))
            continue
        for each in inside:
            relative = each.relative_to(path)
            name, label = str(relative if len(paths) == 1 else each), relative.parent / _stem(each)
            recordings.append(Recording(each, name, str(label), tree=path))
    return _labelled_apart(_without_repeats(recordings))


def _without_repeats(recordings: list[Recording]) -> list[Recording]:
    """Of those that are one file or folder, as `week/*` and a link `latest` give, the real one."""
    kept: dict[str, Recording] = {}
    for each in sorted(recordings, key=lambda each: (each.tree or each.path).is_symlink()):
        kept.setdefault(os.path.realpath(each.path), each)
    return [each for each in recordings if kept[os.path.realpath(each.path)] is each]


def _inside(path: Path) -> list[Path] | None:
    """The recordings in a tree, or None if `path` is to be read as one."""
    if not path.is_dir():
        return None
    found = _found_once(path)
    if found in ([], [path]):
        return None
    if not _is_whole_bag(path) and any(map(is_picture, list_folder(path))):
        if skipped := [each for each in found if is_video(each) or is_bag(each)]:
            _log.warning(
                "%s holds images, so only those are searched; give %s to search also %s",
                *(path, path / "*", skipped[0]),
            )
        return None
    return None if len(found) == 1 and is_bag_file(found[0]) and found[0].parent == path else found


def _found_once(tree: Path) -> list[Path]:
    """What links lead to counts once: where it lies in the tree, or else at its first link."""
    found, links, seen = list[Path](), deque([tree]), set[str]()
    while links:
        found += _walk(links.popleft(), links, seen)
    return sorted(found, key=lambda path: [natural_order(Path(part)) for part in path.parts])


def _walk(path: Path, links: deque[Path], seen: set[str]) -> Iterator[Path]:
    """The recordings at a path that has not been `seen`. Links below it are left for later."""
    if (real := os.path.realpath(path)) in seen:
        return
    seen.add(real)
    if not path.is_dir():
        yield path
        return
    try:
        entries = list_folder(path)
    except MediaError:
        yield path  # Opening it will fail, with a message that names it.
        return
    if _is_whole_bag(path):
        yield path
        return
    has_pictures = any(map(is_picture, entries))
    has_parts = not has_pictures and sum(map(is_bag_file, entries)) > 1 and is_bag(path)
    if has_pictures or has_parts:
        yield path
    for entry in entries:
        if entry.is_dir() or is_video(entry) or (is_bag_file(entry) and not has_parts):
            if entry.is_symlink():
                links.append(entry)
            else:
                yield from _walk(entry, links, seen)


def _is_whole_bag(folder: Path) -> bool:
    with suppress(OSError):
        return (folder / BAG_METADATA).exists() and is_bag(folder)
    return False


def _stem(path: Path) -> str:
    path = Path(os.path.normpath(path.absolute()))
    return path.name if path.is_dir() else path.stem


def _labelled_apart(recordings: list[Recording]) -> list[Recording]:
    """Where labels clash, all take the path from a common folder; then a clash takes its suffix."""
    if len({each.label for each in recordings}) == len(recordings):
        return recordings
    paths = [Path(os.path.normpath(each.path.absolute())) for each in recordings]
    common = os.path.commonpath([path.parent for path in paths])
    labels = [str(path.parent.relative_to(common) / _stem(path)) for path in paths]
    counts = Counter(labels)
    return [
        replace(each, label=label if counts[label] == 1 else str(path.relative_to(common)))
        for each, label, path in zip(recordings, labels, paths, strict=True)
    ]
