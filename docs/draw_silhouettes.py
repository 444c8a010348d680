"""Draw images/silhouettes.jpg: loose boxes of the rendered demo on their way through the CRF."""

import tempfile
from pathlib import Path

import cv2
import numpy as np
from skimage.segmentation import find_boundaries

from familiar_depth_ros import Detection, train
from familiar_depth_ros.demo.files import write_templates
from familiar_depth_ros.demo.scene import demo_shot
from familiar_depth_ros.media.images import write_image
from familiar_depth_ros.rescorer import Rescorer
from familiar_depth_ros.silhouettes.features import Silhouette
from familiar_depth_ros.silhouettes.segments import segment
from familiar_depth_ros.silhouettes.windows import WindowCutter
from familiar_depth_ros.support.arrays import Image

TILE_PX = 192


def column(cutter: WindowCutter, silhouette: Silhouette) -> Image:
    """The window with its box, its segments, and its silhouette."""
    window = cutter.cut(silhouette.box)
    picture = cutter.crop(window.area, TILE_PX)[0]
    inside, labels, flags = (
        cv2.resize(layer.astype(np.uint8), (TILE_PX, TILE_PX), interpolation=cv2.INTER_NEAREST)
        for layer in (window.inside, segment(window.pixels).labels, silhouette.flags)
    )
    tiles = (
        np.where(find_boundaries(inside)[..., None], (0, 230, 255), picture),
        np.where(find_boundaries(labels, mode="inner")[..., None], 255, picture),
        np.where(flags[..., None], picture, picture // 6),
    )
    framed = (np.pad(tile, ((3, 3), (3, 3), (0, 0)), constant_values=255) for tile in tiles)
    return np.vstack(list(framed)).astype(np.uint8)


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        rescorer = Rescorer(train(write_templates(Path(folder))))
    shot = demo_shot(10)
    boxes = [Detection(true.name, 0.5, true.box.enlarged(1.2)) for true in shot.truth]
    silhouettes = filter(None, rescorer.refine(shot.image, boxes).silhouettes)
    picture = np.hstack([column(WindowCutter(shot.image), each) for each in silhouettes])
    write_image(Path(__file__).parent / "images" / "silhouettes.jpg", picture)


if __name__ == "__main__":
    main()
