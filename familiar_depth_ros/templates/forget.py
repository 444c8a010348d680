"""Taking lessons back. Their files are moved aside, from where the user can move them back."""

from itertools import count
from pathlib import Path

from ..errors import MediaError, TemplateError
from ..media.images import list_folder
from ..support.atomic import locked
from ..support.yaml_files import suggestion
from .description import composed
from .folder import TAUGHT_FILE, list_subfolders
from .teach import LOCK, check_name, object_folder

_ASIDE = ".forgotten"  # Hidden, so that training passes it by.


def set_aside(root: Path, name: str, last: bool = False) -> Path:
    """Move an object's folder, or only its `last` lesson, and return where that now is.

    A lesson's entries stay in `object.yaml`, where they are ignored while its photos are away.

    Raises:
        TemplateError: If there is no such object or lesson, or the files cannot be moved.
    """
    check_name(name)
    try:
        names = [folder.name for folder in list_subfolders(root)]
        with locked(root / LOCK):
            folder = object_folder(root, name, must_be_inside=last)
            if folder is None:
                raise TemplateError(f"{root}: there is no object {name!r}{suggestion(name, names)}")
            files = _last_lesson(folder) if last else []
            places = (root / _ASIDE / f"{composed(name)}-{number}" for number in count(1))
            aside = next(each for each in places if not (each.exists() or each.is_symlink()))
            (aside if last else aside.parent).mkdir(parents=True, exist_ok=True)
            for file in files:
                file.rename(aside / file.name)
            return aside if last else folder.rename(aside)
    except MediaError as error:
        raise TemplateError(str(error)) from error
    except OSError as error:
        raise TemplateError(f"{root}: cannot move the files aside: {error.strerror}") from error


def _last_lesson(folder: Path) -> list[Path]:
    """Its photos, then their masks: a photo left without its mask would be learnt whole."""
    found = [(m, path) for path in list_folder(folder) if (m := TAUGHT_FILE.fullmatch(path.name))]
    numbers = [int(match["lesson"]) for match, _ in found if not match["mask"]]
    if not numbers:
        raise TemplateError(f"{folder}: holds no taught photo, so there is no last lesson")
    found.sort(key=lambda each: bool(each[0]["mask"]))
    return [path for match, path in found if int(match["lesson"]) == max(numbers)]
