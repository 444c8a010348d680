"""Run a COCO detector from the Hugging Face hub on a video, and write the table for `range`.

    pip install torch transformers timm av pillow    # in an environment of its own
    python examples/detect_with_detr.py drive.mp4 boxes.csv
    familiar-depth range drive.mp4 --proposals boxes.csv --focal-px 1000 -o ranged.mp4

It needs nothing of this package. The first run downloads the network's weights.
"""

import argparse
import csv
from itertools import islice
from pathlib import Path

import av
from transformers import pipeline


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("video")
    parser.add_argument("table", type=Path, help="the CSV file to write, which must not exist")
    parser.add_argument("--model", default="facebook/detr-resnet-50", help="its name or folder")
    parser.add_argument("--threshold", type=float, default=0.7, help="the lowest score to keep")
    parser.add_argument("--frames", type=int, help="stop after so many")
    arguments = parser.parse_args()

    detect = pipeline("object-detection", arguments.model)
    with av.open(arguments.video) as video, arguments.table.open("x", newline="") as file:
        table = csv.writer(file)
        table.writerow(["image", "object", "score", "x0", "y0", "x1", "y1"])
        for number, frame in enumerate(islice(video.decode(video=0), arguments.frames)):
            # `range` turns a phone's video upright, so the boxes must be in that picture.
            image = frame.to_image().rotate(frame.rotation, expand=True)
            found = detect(image, threshold=arguments.threshold)
            for each in found:
                edges = [each["box"][edge] for edge in ("xmin", "ymin", "xmax", "ymax")]
                table.writerow([number, each["label"], f"{each['score']:.3f}", *edges])
            print(f"frame {number}: {len(found)} boxes", flush=True)


if __name__ == "__main__":
    main()
