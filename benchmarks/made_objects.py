"""Objects for composed sets: printed and plain, flat and round, and strangers like them."""

from dataclasses import dataclass, replace
from functools import cached_property

import cv2
import numpy as np

SHAPES = ("card", "card", "card", "cutout", "carton", "carton", "can", "can", "cup", "toy")
PRINTS = ("photo", "photo", "label", "label", "plain")
FINE_PRINTS = ("squares", "code", "tag", "text", "marks")
REGULAR_PRINTS = ("bands", "stripes", "turning", "tiles", "emblem")
PICTURE_PX = 256
FACETS = 20


@dataclass
class Face:
    """A BGRA picture between four 3-D corners, clockwise from the top left, and its reverse."""

    picture: np.ndarray
    corners: np.ndarray
    gloss: float
    inside: np.ndarray | None = None


@dataclass(frozen=True)
class Design:
    """One object. Its `seed` fixes the details of its shape, and `colour` is BGR.

    One that `is_mounted` is a part of a larger print, and so has no outline of its own.
    """

    shape: str
    seed: int
    aspect: float
    print: str
    colour: np.ndarray
    picture: np.ndarray
    is_mounted: bool = False

    @classmethod
    def drawn(
        cls, random: np.random.Generator, photo: np.ndarray, shape: str, style: str = ""
    ) -> "Design":
        given, style = style, "plain" if shape == "toy" else random.choice(PRINTS)
        if shape in ("card", "carton") and random.random() < 0.45:
            style = random.choice(REGULAR_PRINTS + FINE_PRINTS * (shape == "card"))
        style = given or style
        colour, aspect = any_colour(random), np.exp(random.uniform(-0.7, 0.5))
        aspect *= 5 if style == "marks" else 1
        picture = printed(random, photo, style, colour)
        is_mounted = shape == "card" and style in PRINTS[:-1] and random.random() < 0.25
        return cls(shape, random.integers(2**32), aspect, style, colour, picture, is_mounted)

    @property
    def stands(self) -> bool:
        return self.shape in ("can", "cup", "toy")

    def recoloured(self, random: np.random.Generator) -> "Design":
        """The same print in another flavour."""
        turn = np.full(3, random.choice([-1, 1]) * random.uniform(0.25, 1.2))
        mix = cv2.Rodrigues(turn)[0] * random.uniform(0.8, 1.2, 3)
        return replace(self, colour=mix @ self.colour, picture=cv2.transform(self.picture, mix))

    def reworded(self, random: np.random.Generator) -> "Design":
        """The same print with one more word."""
        word, at = (
            "".join(map(chr, random.integers(65, 91, 4))),
            random.integers(30, 170, 2).tolist(),
        )
        ink, size = any_colour(random).tolist(), random.uniform(0.7, 1.5)
        return replace(self, picture=cv2.putText(self.picture.copy(), word, at, 0, size, ink, 4))

    def sister(self, random: np.random.Generator, photo: np.ndarray) -> "Design":
        """The same print but for one or two patches, which are in its style and colours."""
        other, picture = printed(random, photo, self.print, self.colour), self.picture.copy()
        for _ in range(8):
            (width, height), before = random.integers(60, 150, 2), picture.copy()
            x, y = random.integers(10, PICTURE_PX - 10 - np.array([width, height]))
            picture[y : y + height, x : x + width] = other[y : y + height, x : x + width]
            if (cv2.absdiff(picture, self.picture).max(2) > 70).mean() > 0.07:
                return replace(self, picture=picture)
            picture = before if random.random() < 0.3 else picture
        return replace(
            self, picture=cv2.putText(picture, "NEW", (30, 150), 0, 3, (20, 20, 220), 14)
        )

    def stranger(self, random: np.random.Generator, photo: np.ndarray) -> "Design":
        """Another object with much of this one's outline, colour or print."""
        kind, vivid = random.random(), np.ptp(self.colour) > 60
        if kind < 0.2 and vivid:
            return self.recoloured(random)
        if kind > 0.75 and self.print in ("label", "tag", "code", "emblem") and not self.stands:
            return self.sister(random, photo)
        if kind < 0.5 and self.print in ("photo", "label"):
            return replace(self, picture=self.picture[:, ::-1].copy())
        other = Design.drawn(random, photo, random.choice(SHAPES))
        colour = self.colour + random.normal(0, 12, 3)
        if 0.5 < kind < 0.6:
            shape = "toy" if other.shape == self.shape else other.shape
            return replace(other, shape=shape, picture=printed(random, photo, self.print, colour))
        style = {"plain": "label", "squares": "code", "marks": "text"}.get(self.print, self.print)
        aspect = self.aspect * np.exp(random.normal(0, 0.15))
        return replace(self, aspect=aspect, picture=printed(random, photo, style, colour))

    @cached_property
    def faces(self) -> list[Face]:
        """Around the middle of a flat front, or of a round body."""
        random = np.random.default_rng(self.seed)
        picture, gloss = cv2.cvtColor(self.picture, cv2.COLOR_BGR2BGRA), random.uniform(0, 90)
        x, y, z = np.diag([0.18 * self.aspect**0.5, 0.18 / self.aspect**0.5, 0.07])
        if self.shape == "toy":
            return [face for _ in range(4) for face in limb(random, picture, gloss)]
        if self.stands:
            radius, foot = 0.33 * x[0], 1 if self.shape == "can" else random.uniform(0.6, 0.85)
            faces = lathe(picture, [(radius, -y[1] / 2), (radius * foot, y[1] / 2)], gloss)
            if self.shape == "cup":
                inside = np.full((2, 2, 4), (225, 230, 235, 255), np.uint8)
                return [replace(face, inside=inside) for face in faces]
            top = np.array([[-1, 0, 1], [1, 0, 1], [1, 0, -1], [-1, 0, -1]]) * radius - y / 2
            return [*faces, Face(lid(random), top, gloss)]
        if self.shape == "cutout":
            hull = cv2.convexHull(random.integers(0, PICTURE_PX, (12, 2), np.int32))
            picture[..., 3] = cv2.fillConvexPoly(np.zeros(picture.shape[:2], np.uint8), hull, 255)
        at = -(x + y) / 2
        sides = [(picture, at, x, y)]
        if self.shape == "carton":
            others = (at + z, -z, y), (at + x, z, y), (at + z, x, -z), (at + y, x, z)
            sides += [(np.rot90(picture, n)[:, 80:180].copy(), *s) for n, s in enumerate(others)]
        return [Face(p, np.array([o, o + u, o + u + v, o + v]), gloss / 3) for p, o, u, v in sides]


def mount(card: Face) -> Face:
    """The larger print that a card is the middle of."""
    picture = cv2.copyMakeBorder(card.picture, *[PICTURE_PX // 3] * 4, cv2.BORDER_REFLECT)
    return replace(card, picture=picture, corners=card.corners * len(picture) / PICTURE_PX)


def any_colour(random: np.random.Generator) -> np.ndarray:
    """Vivid, or else from black to white."""
    if random.random() < 0.3:
        return random.choice([25, 50, 130, 220]) + random.normal(0, 5, 3)
    hsv = np.uint8([[random.uniform((0, 110, 90), (180, 240, 240))]])
    return cv2.cvtColor(hsv, cv2.COLOR_HSV2BGR)[0, 0].astype(float)


def printed(
    random: np.random.Generator, photo: np.ndarray, style: str, colour: np.ndarray
) -> np.ndarray:
    """A square picture: a crop of the photo, lettering and patches on a colour, or hardly any."""
    if style in FINE_PRINTS:
        return finely_printed(random, style, colour)
    if style in REGULAR_PRINTS:
        return regularly_printed(random, style, colour, printed(random, photo, "label", colour))
    side = int(min(photo.shape[:2]) * random.uniform(0.5, 0.9))
    y, x = (random.integers(size - side) for size in photo.shape[:2])
    crop = cv2.resize(photo[y : y + side, x : x + side], (PICTURE_PX, PICTURE_PX))
    crop = cv2.transform(crop, 2 * np.eye(3) - 1 / 3)  # Packages are more colourful than snapshots.
    if style == "photo":
        return crop
    picture = np.full_like(crop, np.clip(colour, 0, 255))
    for _ in range(random.integers(4, 12) if style == "label" else random.integers(2)):
        (x, y), (width, height) = random.integers(0, 200, 2), random.integers(15, 100, 2)
        ink, kind = any_colour(random).tolist(), random.random()
        if kind < 0.6:
            word = "".join(map(chr, random.integers(65, 91, 6)))
            cv2.putText(picture, word, (x - 40, y + 30), 0, width / 50, ink, 1 + width // 25)
        elif kind < 0.8:
            picture[y : y + height, x : x + width] = crop[y : y + height, x : x + width]
        else:
            picture[y : y + height // 2] = np.clip(ink, 0, 255)
    return picture


def regularly_printed(
    random: np.random.Generator, style: str, colour: np.ndarray, label: np.ndarray
) -> np.ndarray:
    """A print that looks much the same when it slides or turns; half of them have one word."""
    y, x = np.indices((PICTURE_PX, PICTURE_PX))
    inks = np.uint8(np.clip([colour, *(any_colour(random) for _ in range(3))], 0, 255))
    if abs(inks[0].mean() - inks[1].mean()) < 50:
        inks[1] = 20 if inks[0].mean() > 110 else 235
    if style == "bands":
        picture = inks[np.digitize(y, np.sort(random.integers(20, 236, random.integers(2, 7)))) % 4]
    elif style == "stripes":
        angle, period_px = random.uniform(0, np.pi), random.uniform(25, 90)
        picture = inks[((x * np.cos(angle) + y * np.sin(angle)) * 2 // period_px % 2).astype(int)]
    elif style == "tiles":
        count = random.choice([2, 4])
        picture = np.tile(label[: PICTURE_PX // count, : PICTURE_PX // count], (count, count, 1))
    elif style == "emblem":  # A few strokes, such as a frame, a cross or an arrow of tape.
        picture = inks[np.zeros_like(x)]
        corners = np.int32(random.integers(0, 3, (random.integers(4, 8), 2)) * 98 + 30)
        cv2.polylines(picture, [corners], True, inks[1].tolist(), int(random.integers(20, 60)))
    else:
        picture = np.where((y < PICTURE_PX // 2)[..., None], label, np.rot90(label, 2))
    if style != "emblem" and random.random() < 0.5:
        word, at = "".join(map(chr, random.integers(65, 91, 4))), random.integers(30, 170, 2)
        cv2.putText(picture, word, at.tolist(), 0, 1.0, any_colour(random).tolist(), 3)
    return picture


def finely_printed(random: np.random.Generator, style: str, colour: np.ndarray) -> np.ndarray:
    """Dark ink that repeats, or is much the same all over."""
    ink = np.zeros((PICTURE_PX, PICTURE_PX), np.uint8)
    if style == "text":
        for y in range(24, 240, random.integers(9, 16)):
            words = "".join(random.choice(list("abcdefghijklmnopqrstuvw    "), 34))
            cv2.putText(ink, words, (16, y), 0, 0.38, 255, 1, cv2.LINE_AA)
    elif style == "marks":
        pitch = random.integers(2, 5)
        ink[:60, ::pitch] = ink[:130, :: 5 * pitch] = 255
    else:
        cells = np.indices(random.integers(5, 10, 2)).sum(0) % 2
        if style == "code":
            cells, eye = (
                random.integers(0, 2, (23, 23)),
                np.pad(np.pad(np.ones((3, 3)), 1), 1, constant_values=1),
            )
            cells[:7, :7] = cells[:7, -7:] = cells[-7:, :7] = eye
        elif style == "tag":
            cells = np.pad(random.integers(0, 2, (6, 6)), 1, constant_values=1)
        cells = np.uint8(255 * np.pad(cells, random.integers(2)))
        ink = cv2.resize(cells, ink.shape, interpolation=cv2.INTER_NEAREST)
    return np.uint8(np.clip(170 + colour / 4, 0, 255) * (1 - ink[..., None] / 290))


def lathe(picture: np.ndarray, profile: list[tuple[float, float]], gloss: float) -> list[Face]:
    """The picture wrapped around the y axis, at the `profile`'s radii and heights."""
    angles = np.linspace(-np.pi, np.pi, FACETS + 1)
    rings = np.array([[(r * np.sin(a), y, -r * np.cos(a)) for a in angles] for r, y in profile])
    return [
        Face(strip, rings[[row, row, row + 1, row + 1], [n, n + 1, n + 1, n]], gloss)
        for row, band in enumerate(np.array_split(picture, len(profile) - 1))
        for n, strip in enumerate(np.array_split(band, FACETS, axis=1))
    ]


def limb(random: np.random.Generator, picture: np.ndarray, gloss: float) -> list[Face]:
    """A rounded part of a toy, turned any way."""
    radius, length = random.uniform(0.015, 0.055), random.uniform(0.04, 0.09)
    profile = [(radius * r, length * y) for r, y in ((0.1, -1), (0.9, -0.5), (1, 0.4), (0.1, 1))]
    turn, shift = cv2.Rodrigues(random.normal(0, 1, 3))[0], random.normal(0, 0.025, 3)
    return [replace(f, corners=f.corners @ turn + shift) for f in lathe(picture, profile, gloss)]


def lid(random: np.random.Generator) -> np.ndarray:
    picture, grey = np.zeros((64, 64, 4), np.uint8), random.uniform(130, 230)
    cv2.circle(picture, (32, 32), 32, (240, 240, 240, 255), cv2.FILLED)
    cv2.circle(picture, (32, 32), 27, (grey, grey, grey, 255), cv2.FILLED)
    return cv2.circle(picture, (32, 42), int(random.integers(12)), (40, 40, 40, 255), cv2.FILLED)
