"""What the user has shown and told of each object."""

from dataclasses import dataclass, replace
from math import isnan, nan

import cv2
import numpy as np

from .geometry.boxes import Box
from .geometry.camera import Camera
from .geometry.symmetry import Symmetry
from .support.arrays import Flags, Floats, Image, Ints


@dataclass(frozen=True, eq=False)
class RightAngle:
    """Two directions in a template that may be square to each other on the real object.

    Attributes:
        vanishing_points: (2, 3), homogeneous, in the template's pixels.
        angle_sd: Of the angle between them, in radians.
        perspective_sd_per_px: Of the inverse distance to either point.
        odds: That they are square, by the amount of straight edge that runs along them.
    """

    vanishing_points: Floats
    angle_sd: float
    perspective_sd_per_px: float
    odds: float


@dataclass(frozen=True, eq=False)
class Face:
    """The flat face that a template shows. It is the plane z = 0 of the object's frame.

    Attributes:
        to_template: (3, 3): the warp from x and y in metres to the template's pixels.
        corners_m: (4, 2): the rectangle around what the template shows.
        covariance: (8, 8): of where those points of the template really are, as x0, y0, x1, ….
        settled: Its slant in the template is known, so that its pose can be fitted to pixels.
        joined: If not, nothing ties it to the object's first face, and the frame is its own.
    """

    to_template: Floats
    corners_m: Floats
    covariance: Floats
    settled: bool
    joined: bool


@dataclass(frozen=True, eq=False)
class Template:
    """One photo of an object, cut to the object and its surroundings and shrunk if it was large.

    Pixels are those of `image` unless stated otherwise. Whatever is unknown is NaN or None.

    Attributes:
        source: The photo's path inside the template folder.
        image: Always three channels.
        box: Where the object is, in whole pixels.
        mask: Its silhouette, of the image's size, if the user gave one.
        photo_scale: Pixels of `image` for each pixel of the photo; at most 1.
        metres_per_px: On the object, from a distance and a focal length or from a size.
        distance_m: Along the optical axis.
        camera_size_px: Width and height of the uncalibrated camera that took the photo.
        bearing: x/z and y/z of the box's centre as the photo's camera saw it. A tight crop no
            longer tells where in the photo it was.
        right_angle: Found by training.
        pose: (4, 4): the object's frame in the optical frame of the photo's camera.
        orientation_sd_rad: Of that pose, where a scan has estimated it.
        outline_px: (n, 2): the polygon around all of a solid, if `mask` leaves out what hides it.
        corners_px: (4, 2): those of a rectangular face, which is the object's frame.
        face_size_m: That face's width and height.
        face: Found by training, unless the object is a solid or its size is unknown.
    """

    source: str
    image: Image
    box: Box
    mask: "Flags | None" = None
    photo_scale: float = 1.0
    metres_per_px: float = nan
    distance_m: float = nan
    camera_size_px: tuple[int, int] | None = None
    bearing: tuple[float, float] | None = None
    right_angle: RightAngle | None = None
    pose: "Floats | None" = None
    corners_px: "Floats | None" = None
    face_size_m: tuple[float, float] | None = None
    face: Face | None = None
    orientation_sd_rad: float = 0.0
    outline_px: "Floats | None" = None

    @property
    def camera_matrix(self) -> "Floats | None":
        """K of the photo's camera, for `Box` coordinates. Without a bearing it faces the box."""
        focal_px = self.distance_m / self.metres_per_px
        if isnan(focal_px):
            return None
        x, y = self.box.centre - np.multiply(self.bearing or (0, 0), focal_px)
        return np.array([[focal_px, 0, x], [0, focal_px, y], [0, 0, 1]])

    @property
    def camera(self) -> Camera | None:
        """The pinhole camera of `image`, if its focal length is known."""
        if (matrix := self.camera_matrix) is None:
            return None
        (focal_px, _, x), (_, _, y), _ = matrix.tolist()
        height, width = self.image.shape[:2]
        return Camera(width, height, focal_px, focal_px, x - 0.5, y - 0.5)

    @property
    def silhouette(self) -> Flags:
        """The mask or, without one, the box as a mask."""
        if self.mask is not None:
            return self.mask
        x0, y0, x1, y1 = (round(edge) for edge in self.box)
        filled = np.zeros(self.image.shape[:2], bool)
        filled[y0:y1, x0:x1] = True
        return filled

    @property
    def outline(self) -> Floats:
        """(n, 2): the corners of the silhouette's convex hull, in a `Box`'s coordinates."""
        if self.mask is None:
            x0, y0, x1, y1 = self.box
            return np.array([[x0, y0], [x1, y0], [x1, y1], [x0, y1]], float)
        mask = self.mask.astype(np.uint8)
        borders = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
        centres = cv2.convexHull(np.vstack(borders)).reshape(-1, 1, 2)
        corners = centres + np.array([[0, 0], [1, 0], [1, 1], [0, 1]], np.int32)
        return cv2.convexHull(corners.reshape(-1, 2)).reshape(-1, 2).astype(float)


@dataclass(frozen=True, eq=False)
class Surface:
    """The shape of a solid, as triangles in the object's frame. Its print is in its posed views.

    Attributes:
        kind: `box`, `cylinder` or `mesh` if the user gave it, or `hull` if the views did.
        vertices_m: (n, 3).
        triangles: (m, 3): numbers of vertices, in either winding.
    """

    kind: str
    vertices_m: Floats
    triangles: Ints

    @property
    def is_given(self) -> bool:
        """Whether the user stated it, so that it is exact even where no view shows it."""
        return self.kind != "hull"

    @property
    def centre_m(self) -> Floats:
        """(3,): the middle of the box around it."""
        return (self.vertices_m.min(0) + self.vertices_m.max(0)) / 2

    @property
    def radius_m(self) -> float:
        """Of the ball around `centre_m` that holds it."""
        return float(np.linalg.norm(self.vertices_m - self.centre_m, axis=1).max())


@dataclass(frozen=True, eq=False)
class FamiliarObject:
    """One folder of a template folder.

    Attributes:
        name: The folder's name.
        templates: May be empty, for an object that is known by its height alone.
        category: Many individuals of about one size, such as cars, and not one object.
        height_m: Of the real object, or NaN.
        bounds_m: The least and the greatest corner of its box in its own frame, if that is known.
        surface: Its shape, if it is a solid.
        symmetry: Turns that the user has declared to make no difference.
    """

    name: str
    templates: tuple[Template, ...]
    category: bool = False
    height_m: float = nan
    bounds_m: tuple[tuple[float, float, float], ...] = ()
    surface: Surface | None = None
    symmetry: Symmetry | None = None

    @property
    def centred_symmetry(self) -> Symmetry | None:
        """With its axis through the middle of the object, whose origin may lie on its front."""
        if not (self.symmetry and self.bounds_m):
            return self.symmetry
        x, y, z = np.mean(self.bounds_m, axis=0).tolist()
        return replace(self.symmetry, centre_m=(x, y, z))
