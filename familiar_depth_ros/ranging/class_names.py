"""What other detectors call their classes: numbers, and names in several spellings."""

from collections.abc import Iterable, Mapping
from functools import lru_cache

# A dash is a number that the paper's list has and the data set does not use.
_COCO_91 = """-, person, bicycle, car, motorcycle, airplane, bus, train, truck, boat, traffic light,
    fire hydrant, -, stop sign, parking meter, bench, bird, cat, dog, horse, sheep, cow, elephant,
    bear, zebra, giraffe, -, backpack, umbrella, -, -, handbag, tie, suitcase, frisbee, skis,
    snowboard, sports ball, kite, baseball bat, baseball glove, skateboard, surfboard,
    tennis racket, bottle, -, wine glass, cup, fork, knife, spoon, bowl, banana, apple, sandwich,
    orange, broccoli, carrot, hot dog, pizza, donut, cake, chair, couch, potted plant, bed, -,
    dining table, -, -, toilet, -, tv, laptop, mouse, remote, keyboard, cell phone, microwave, oven,
    toaster, sink, refrigerator, -, book, clock, vase, scissors, teddy bear, hair drier,
    toothbrush"""
_VOC = """-, airplane, bicycle, bird, boat, bottle, bus, car, cat, chair, cow, dining table, dog,
    horse, motorcycle, person, potted plant, sheep, couch, train, tv"""
_SYNONYMS = {
    "aeroplane": "airplane",
    "motorbike": "motorcycle",
    "pedestrian": "person",
    "sofa": "couch",
    "tvmonitor": "tv",
}


def _numbered(text: str) -> dict[int, str]:
    return {i: name for i, name in enumerate(map(str.strip, text.split(","))) if name != "-"}


NUMBERINGS = {
    "coco80": dict(enumerate(_numbered(_COCO_91).values())),
    "coco91": _numbered(_COCO_91),
    "voc": _numbered(_VOC),
}


@lru_cache(maxsize=1024)
def folded(name: str) -> str:
    """What the spellings of one name have in common: `Dining_Table` equals `diningtable`."""
    letters = "".join(name.casefold().replace("_", " ").replace("-", " ").split())
    return _SYNONYMS.get(letters, letters)


class ClassNames:
    """Finds the known name that a detector's class stands for."""

    def __init__(self, known: Iterable[str], labels: Mapping[int, str]) -> None:
        """Of two `known` names that fold alike, the later one has the other spellings."""
        self._known = dict.fromkeys(known)
        self._by_folded = {folded(name): name for name in self._known}
        # Tables that went through an array of floats write class 2 as 2.0.
        self._labels = {f"{i}{end}": name for i, name in labels.items() for end in ("", ".0")}

    def label(self, class_id: str) -> str:
        """A number's name. Any other class, and a number that is a known name, stays as it is."""
        return class_id if class_id in self._known else self._labels.get(class_id, class_id)

    def known(self, class_id: str) -> str | None:
        """The known name, if there is one."""
        name = self.label(class_id)
        return name if name in self._known else self._by_folded.get(folded(name))
