"""The room around the demo's objects.

The picture on the wall is scikit-image's copy of the Hubble eXtreme Deep Field (NASA, public
domain). The rest is computed.
"""

from functools import cache

import cv2
import numpy as np

from ..support.arrays import Floats
from .props import Colour, Prop, framed, photograph, plain
from .rendering import Panel, Placement, Point, Sprite

TABLE_Y_M = 0.34
"""How far the table's top is below the origin."""

_FLOOR_Y_M = 1.05
_WALL_Z_M = 3.3
_OAK: Colour = (118, 165, 205)
_WHITE: Colour = (232, 236, 238)


@cache
def room_panels() -> tuple[Panel, ...]:
    """Everything but the objects, back to front."""
    random = np.random.default_rng(1)
    picture = framed(photograph("hubble_deep_field"), 1.4, _WHITE, margin=0.1)
    table = Placement((0.0, TABLE_Y_M, 1.15), pitch_deg=-90)
    floor = Placement((0.0, _FLOOR_Y_M, _WALL_Z_M - 1.2), pitch_deg=-90)
    return (
        *Prop("wall", (9.0, 4.5, 0), _bricks(random)).panels(
            Placement((0, _FLOOR_Y_M - 2.25, _WALL_Z_M))
        ),
        *Prop("floor", (9.0, 2.4, 0), _planks(random, (78, 98, 122), 14)).panels(floor),
        *_on_wall(plain(_WHITE), (9.0, 0.1, 0.02), 0.0, _FLOOR_Y_M - 0.05),
        *_on_wall(_window(), (1.15, 1.05, 0.03), -1.35, -0.42),
        *_on_wall(picture, (0.7, 0.5, 0.03), 0.0, -0.42),
        *_shelf(random, 1.35, -0.02),
        *_shelf(random, 1.35, -0.48),
        *Prop("table", (2.3, 1.6, 0.04), _planks(random, _OAK, 7), _OAK).panels(table),
    )


def shadow(size_m: Point, pose: Placement) -> Panel:
    """The soft shadow around a box of this size that stands on the table."""
    width_m, _, thickness_m = size_m
    centre = pose.to_world(np.array([0.012, 0, thickness_m / 2]))
    lying = Placement((centre[0], TABLE_Y_M, centre[2]), pose.yaw_deg, pitch_deg=-90)
    return Prop("shadow", (width_m * 1.45, thickness_m + 0.15, 0), _blot()).panels(lying)[0]


def _on_wall(front: Sprite, size_m: Point, x_m: float, y_m: float) -> list[Panel]:
    pose = Placement((x_m, y_m, _WALL_Z_M - size_m[2]))
    return Prop("fitting", size_m, front, (170, 175, 180)).panels(pose)


def _shelf(random: np.random.Generator, x_m: float, y_m: float) -> list[Panel]:
    """A board with a row of books on it."""
    cloths = [(96, 84, 60), (70, 88, 160), (150, 190, 205), (104, 128, 98), (150, 120, 100)]
    books, right_m = [], x_m + 0.5
    for _ in range(random.integers(11, 16)):
        width_m, height_m = random.uniform((0.035, 0.2), (0.075, 0.3))
        cloth = cloths[random.integers(len(cloths))]
        spine = np.full((40, 8, 3), cloth)
        spine[random.integers(4, 9) : random.integers(10, 16), 2:6] = (190, 210, 220)
        pose = Placement((right_m - width_m / 2, y_m - height_m / 2, _WALL_Z_M - 0.17))
        books += Prop("book", (width_m, height_m, 0.17), Sprite.opaque(spine), cloth).panels(pose)
        right_m -= width_m + 0.003
    board = Prop("board", (1.15, 0.035, 0.2), plain(_OAK), _OAK)
    return [*board.panels(Placement((x_m, y_m + 0.0175, _WALL_Z_M - 0.2))), *books]


def _bricks(random: np.random.Generator) -> Sprite:
    """Painted bricks, lit from above the table."""
    rows, columns = np.ogrid[:720, :1440]
    course, below_joint = np.divmod(rows, 14)
    brick, beside_joint = np.divmod(columns + 21 * (course % 2), 42)
    shade = random.normal(1, 0.014, (course.max() + 1, brick.max() + 1))[course, brick]
    wall = np.where((below_joint == 0) | (beside_joint == 0), 0.92, shade)[..., None]
    return Sprite.opaque(wall * _pool_of_light(wall, (0.47, 0.5), 0.3) * (206, 213, 214))


def _planks(random: np.random.Generator, colour: Colour, count: int) -> Sprite:
    """Boards that run from left to right."""
    boards = []
    for _ in range(count):
        grain = sum(
            cv2.resize(random.normal(0, depth, cells), (1024, 96), interpolation=cv2.INTER_CUBIC)
            for cells, depth in [((8, 4), 0.025), ((40, 12), 0.022), ((96, 60), 0.015)]
        )
        board = np.asarray(random.uniform(0.94, 1.04) + grain)
        board[0] *= 0.7
        boards.append(board)
    wood = np.vstack(boards)[..., None]
    return Sprite.opaque(wood * _pool_of_light(wood, (0.42, 0.5), 0.6) * colour)


def _pool_of_light(surface: Floats, centre: tuple[float, float], radius: float) -> Floats:
    down, across = (np.linspace(0, 1, count) for count in surface.shape[:2])
    squared = (across - centre[0]) ** 2 + (down[:, None] - centre[1]) ** 2
    return 0.62 + 0.42 * np.exp(-squared / radius**2)[..., None]


def _window() -> Sprite:
    """Sky and hills behind four panes."""
    side = 400
    view = np.linspace((235, 180, 120), (250, 240, 225), side)[:, None].repeat(side, axis=1)
    rows, columns = np.mgrid[:side, :side] / side
    for level, phase, colour in (0.7, 0.5, (185, 180, 145)), (0.82, 3.0, (115, 160, 115)):
        view[rows > level + 0.05 * np.sin(5 * columns + phase)] = colour
    for start, end in (0, 18), (194, 206), (382, 400):
        view[start:end] = view[:, start:end] = _WHITE
    return Sprite.opaque(view)


@cache
def _blot() -> Sprite:
    pixels = np.zeros((64, 64, 4), np.uint8)
    pixels[19:45, 10:54, 3] = 150
    return Sprite(cv2.GaussianBlur(pixels, (0, 0), 3.5, sigmaY=6.5))
