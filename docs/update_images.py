"""Draw the demo's animation, still and plots into docs/images/."""

from pathlib import Path
from tempfile import TemporaryDirectory

import PIL.Image

from familiar_depth_ros import Detector, DetectorSettings, train
from familiar_depth_ros.demo.files import write_templates
from familiar_depth_ros.demo.scene import demo_shots
from familiar_depth_ros.drawing.overlay import draw_detections
from familiar_depth_ros.drawing.plots import save_plots
from familiar_depth_ros.evaluation import TruthBox, evaluate

IMAGES = Path(__file__).with_name("images")
STILL = 14


def main() -> None:
    with TemporaryDirectory() as folder:
        detector = Detector(train(write_templates(Path(folder))), DetectorSettings(track=True))
    truth, detections, pictures = {}, {}, []
    for index, shot in enumerate(demo_shots()):
        truth[str(index)] = [TruthBox(true.name, true.box, true.depth_m) for true in shot.truth]
        detections[str(index)] = found = detector.detect(shot.image, shot.camera, index / 30)
        pictures.append(
            PIL.Image.fromarray(draw_detections(shot.image, found, camera=shot.camera)[..., ::-1])
        )
    save_plots(IMAGES / "plots.png", evaluate(truth, detections))
    pictures[STILL].save(IMAGES / "overlay.jpg", quality=90, subsampling=0)
    # As a GIF it would be several times the size.
    first, *others = pictures[::2]
    first.save(IMAGES / "demo.webp", save_all=True, append_images=others, duration=110, quality=55)


if __name__ == "__main__":
    main()
