"""What each of the rescorer's features contributes on a labelled set with proposals.

The set is a folder with templates/, frames/, truth.csv and proposals.csv. If it has a validation/
folder of the last three, every choice of features is tuned anew on that; otherwise the other
features' weights from training are set to 0.
"""

import argparse
from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from familiar_depth_ros import RescorerSettings, train
from familiar_depth_ros.evaluation import evaluate
from familiar_depth_ros.media.images import list_images, read_image
from familiar_depth_ros.media.tables import read_detections, read_truth
from familiar_depth_ros.silhouettes.features import Measurer
from familiar_depth_ros.silhouettes.learning import learn_silhouettes
from familiar_depth_ros.silhouettes.model import Feature, SilhouetteModel, Weights
from familiar_depth_ros.silhouettes.walk import Table, search_weights
from familiar_depth_ros.support.arrays import Image
from familiar_depth_ros.training.tuning import tabulate, with_tuning


def frames(folder: Path, names: Iterable[str]) -> Iterator[tuple[str, Image]]:
    wanted = set(names)
    paths = (path for path in list_images(folder / "frames") if path.name in wanted)
    return ((path.name, read_image(path)) for path in paths)


def weights_with(
    chosen: Collection[Feature], model: SilhouetteModel, table: Table | None
) -> dict[str, Weights]:
    used = np.isin(list(Feature), list(chosen))
    weights = {
        entry.name: replace(entry.weights, features=tuple(used * entry.weights.features))
        for entry in model.objects
    }
    if table:
        weights |= search_weights(replace(table, features=np.where(used, table.features, np.nan)))
    return weights


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("set", type=Path)
    folder = parser.parse_args().set
    model = learn_silhouettes(train(folder / "templates").objects)
    table, settings = None, RescorerSettings()
    if (validation := folder / "validation").exists():
        boxes = read_detections(validation / "proposals.csv")
        labels = read_truth(validation / "truth.csv")
        table, coefficients = tabulate(model, frames(validation, boxes), boxes, labels)
        model = with_tuning(model, search_weights(table), coefficients)
    truth, proposals = read_truth(folder / "truth.csv"), read_detections(folder / "proposals.csv")
    measurer = Measurer(model, settings.max_silhouettes)
    measured = {
        name: measurer.measure(image, proposals[name]) for name, image in frames(folder, proposals)
    }

    def figures(chosen: Collection[Feature]) -> str:
        weights, rescored = weights_with(chosen, model, table), {}
        for name, boxes in proposals.items():
            own = [weights[found.name] for found in boxes]
            scores = measured[name].scores(boxes, own, settings.same_object_overlap)
            rescored[name] = [replace(b, score=s) for b, s in zip(boxes, scores, strict=True)]
        return "{map:.3f} {ap:.3f}".format(**evaluate(truth, rescored).figures)

    print("Each pair is mean AP and pooled AP.")
    print("proposals          {map:.3f} {ap:.3f}".format(**evaluate(truth, proposals).figures))
    print(f"no feature         {figures([])}")
    print(f"the paper's four   {figures(list(Feature)[: Feature.FIT])}")
    print(f"all                {figures(Feature)}\n{'':19}{'alone':14}all others")
    for feature in Feature:
        name = feature.name.lower().replace("_", " ")
        print(f"{name:19}{figures([feature]):14}{figures(set(Feature) - {feature})}", flush=True)


if __name__ == "__main__":
    main()
