"""The cover tree and the classifier, each beside its peers, on one thread.

Needs the extra [benchmarks].
"""

import argparse
from collections.abc import Callable
from functools import partial
from pathlib import Path

from harness import DEMO, LabelledSet, call, print_header, print_row, scratch_folder

# isort: split
import cv2
import faiss
import numpy as np
from sklearn.kernel_approximation import Nystroem
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from threadpoolctl import threadpool_limits

from familiar_depth_ros import DetectorSettings, train
from familiar_depth_ros.features.cover_tree import CoverTree
from familiar_depth_ros.features.mklr import NEIGHBOURS, Mklr
from familiar_depth_ros.features.sift import SiftSettings, extract_features
from familiar_depth_ros.media.images import list_images, read_image

QUERIES = 500
RECALLS = (0.5, 0.7, 0.9)
Search = Callable[[int], np.ndarray]


def grey_frames(folder: Path) -> list[np.ndarray]:
    return [cv2.cvtColor(read_image(p), cv2.COLOR_BGR2GRAY) for p in list_images(folder)[:120]]


def microseconds_at_recalls(search: Search, nearest: np.ndarray) -> np.ndarray:
    """A query's time at each of RECALLS, interpolated over a search's effort."""
    recalls, times_us, effort = [0.0], [], 1.0
    while recalls[-1] < RECALLS[-1]:
        found = search(int(effort))
        recalls.append(
            np.mean([np.isin(*pair).mean() for pair in zip(nearest, found, strict=True)])
        )
        times_us.append(1000 * call(partial(search, int(effort)), 2).wall_ms / len(nearest))
        effort = effort * 1.6 + 1
    return np.interp(RECALLS, recalls[1:], times_us)


def compare_indexes(points: np.ndarray, queries: np.ndarray) -> None:
    floats, asked = points.astype(np.float32), queries.astype(np.float32)
    flat = faiss.IndexFlatL2(128)
    flat.add(floats)
    nearest, tree = flat.search(asked, NEIGHBOURS)[1], CoverTree.build(points)
    flann = cv2.flann_Index(floats, {"algorithm": 1, "trees": 4})
    lists = faiss.index_factory(128, f"IVF{int(2 * len(points) ** 0.5)},Flat")
    lists.train(floats)
    lists.add(floats)

    def probe(count: int) -> np.ndarray:
        lists.nprobe = count
        return lists.search(asked, NEIGHBOURS)[1]

    searches: dict[str, Search] = {
        "cover tree": lambda n: tree.nearest(queries, NEIGHBOURS, 30 * n)[0],
        "FLANN, 4 kd-trees": lambda n: flann.knnSearch(
            asked, NEIGHBOURS, params={"checks": 30 * n}
        )[0],
        "faiss IVF": probe,
        "faiss flat (exact)": lambda n: flat.search(asked, NEIGHBOURS)[1],
    }
    for name, search in searches.items():
        print_row(f"{len(points):,}", name, *microseconds_at_recalls(search, nearest).tolist())


def compare_classifiers(points: np.ndarray, labels: np.ndarray) -> None:
    """A ninth is held out. Nystroem's rank is raised until it is as accurate, or 2,048."""
    (test, known), (wanted, told) = (np.split(a, [len(a) // 9]) for a in (points, labels))
    fit = partial(Mklr.fit, known, told, labels.max() + 1)
    classifier, full = fit(), fit().full_probabilities(test)
    guessed = classifier.predict(test, DetectorSettings().search_distances).probabilities.argmax(1)
    accuracy = (guessed == wanted).mean()
    print_header("Classifier", "fit, ms", "held-out accuracy, %")
    print_row("MKLR", call(fit, 3).wall_ms, 100 * accuracy)
    for rank in 128, 512, 2048:
        peer = make_pipeline(
            Nystroem(gamma=4.0, n_components=rank, random_state=0),
            LogisticRegression(C=100, max_iter=300),
        )
        cost = call(partial(peer.fit, known / np.float32(512), told))
        theirs = peer.score(test / np.float32(512), wanted)
        print_row(f"Nystroem, rank {rank}", cost.wall_ms, 100 * theirs)
        if theirs >= accuracy:
            break
    agreement = (guessed == full.argmax(1))[full.max(1) > 0.9].mean()
    print(f"\nWhere the full sums are 90 % sure, the default search agrees in {agreement:.1%}.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("set", nargs="?", default=DEMO, help="its templates are classified")
    parser.add_argument(
        "--photos", type=Path, help="their features are searched; default: the frames"
    )
    parser.add_argument("--features", type=int, default=100_000, help="in the largest index")
    arguments = parser.parse_args()
    most = arguments.features
    cv2.setNumThreads(1)
    threadpool_limits(1)
    with scratch_folder() as scratch:
        folder = LabelledSet.named(arguments.set, scratch).folder
        learnt = train(folder / "templates").database.classifier
        frames = grey_frames(arguments.photos or folder / "frames")
    random = np.random.default_rng(0)
    parts = [extract_features(grey, SiftSettings(), (100, 100)).descriptors for grey in frames]
    queries = random.permutation(np.concatenate(parts[-5:]))[:QUERIES]
    points = random.permutation(np.concatenate(parts[:-5]))
    print_header("Features", "Index", *(f"µs a query, recall {recall}" for recall in RECALLS))
    for count in most // 10, most:
        compare_indexes(points[:count], queries)
    order = random.permutation(len(learnt.labels))[: most * 9 // 100]
    compare_classifiers(learnt.tree.points[order], learnt.labels[learnt.tree.indices][order])
    print_header("Features", "MKLR fit, ms", "µs a feature")
    for some in points[: most * 8 // 100], points[: most // 4], points[:most]:
        # Which quarter of a descriptor is strongest, and on which side: eight learnable classes.
        labels = some.reshape(len(some), 8, 16).sum(2).argmax(1).astype(np.int32)
        cost_ms = call(partial(Mklr.fit, some, labels, 8), 2).wall_ms
        print_row(f"{len(some):,}", cost_ms, 1000 * cost_ms / len(some))


if __name__ == "__main__":
    main()
