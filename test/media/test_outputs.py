from importlib.util import find_spec

import numpy as np
import PIL.Image
import pytest

from familiar_depth_ros.detection import Detection
from familiar_depth_ros.drawing.overlay import draw_detections
from familiar_depth_ros.errors import MediaError
from familiar_depth_ros.geometry.boxes import Box
from familiar_depth_ros.media.frames import InputFrame
from familiar_depth_ros.media.images import read_image
from familiar_depth_ros.media.outputs import open_output
from familiar_depth_ros.media.sources import open_source
from familiar_depth_ros.messages.detections import from_message, stamp_ns

OFFICIAL_HASH = "RIHS01_214274120007f4a683866481336b70310268cfa107aebe9d594a6acf75bda968"
MUG = Detection("mug", 0.75, Box(10, 40, 50, 70), (0.25, 0.5, 1.0), (0.25, 0.5, 0.125), id="3")
FRAMES = [
    InputFrame(
        f"{index}.png", np.full((75, 101, 3), 60 * index, np.uint8), 10**18 + index, None, "eye"
    )
    for index in range(3)
]
needs_rosbags = pytest.mark.skipif(not find_spec("rosbags"), reason="needs the extra [bags]")


def bags(*names):
    return [pytest.param(name, marks=needs_rosbags) for name in names]


def write_all(path, frames=FRAMES, **options):
    with open_output(path, 20, **options) as write:
        for index, frame in enumerate(frames):
            write(frame, [MUG] * (index != 1))
    return path


@pytest.mark.parametrize("name", ["out.mcap", "out.db3", "out"])
def test_a_bag_explains_itself(tmp_path, name):
    highlevel = pytest.importorskip("rosbags.highlevel")
    with highlevel.AnyReader([write_all(tmp_path / name, folder_is_bag=True)]) as reader:
        (connection,) = reader.connections
        assert connection.topic == "/detections"
        assert reader.typestore.hash_rihs01(connection.msgtype) == OFFICIAL_HASH
        messages = [reader.deserialize(data, connection.msgtype) for *_, data in reader.messages()]
    assert [from_message(message) for message in messages] == [[MUG], [], [MUG]]
    assert (stamp_ns(messages[2].header), messages[2].header.frame_id) == (10**18 + 2, "eye")
    assert [path.name for path in tmp_path.iterdir()] == [name]


@needs_rosbags
def test_a_bags_folder_is_never_replaced(tmp_path):
    write_all(tmp_path / "out", folder_is_bag=True)
    with pytest.raises(MediaError, match="exists already"):
        write_all(tmp_path / "out", folder_is_bag=True)


def test_pictures(tmp_path):
    drawn = draw_detections(FRAMES[0].image, [MUG])
    write_all(tmp_path / "one.png", FRAMES[:1], single_frame=True)
    write_all(tmp_path / "many.png")
    write_all(tmp_path / "folder")
    for name in "one.png", "many_000000.png", "folder/0.png":
        assert np.array_equal(read_image(tmp_path / name), drawn)
    assert len(list(tmp_path.rglob("*.png"))) == 7


def test_a_gif_loops_at_the_rate_and_keeps_each_frames_colours(tmp_path):
    with PIL.Image.open(write_all(tmp_path / "out.gif")) as gif:
        assert (gif.n_frames, gif.info["duration"], gif.info["loop"]) == (3, 50, 0)
        gif.seek(2)
        last = np.asarray(gif.convert("RGB"))[..., ::-1]
    assert np.abs(last.astype(int) - draw_detections(FRAMES[2].image, [MUG])).mean() < 3


@pytest.mark.parametrize("name", ["out.mp4", "out.gif"])
def test_an_animation_takes_odd_changing_and_grey_frames(tmp_path, name):
    frames = [FRAMES[1], InputFrame("", np.full((300, 200), 200, np.uint8))]
    first, second = open_source(write_all(tmp_path / name, frames))
    assert first.image.shape == second.image.shape
    assert second.image[:70, :45].mean() == pytest.approx(200, abs=6)


@pytest.mark.parametrize("name", ["out.csv", "out.mp4", "out.gif", *bags("out.mcap", "out.db3")])
def test_an_interrupted_output_leaves_the_old_file_and_nothing_else(tmp_path, name):
    old = write_all(tmp_path / name).read_bytes()
    with pytest.raises(KeyboardInterrupt), open_output(tmp_path / name) as write:
        write(FRAMES[0], [MUG])
        raise KeyboardInterrupt
    assert [(path.name, path.read_bytes()) for path in tmp_path.iterdir()] == [(name, old)]


PICTURES = [f"out.{kind}" for kind in ("png", "jpg", "bmp", "tif", "webp", "ppm")]
ANIMATIONS = [f"out.{kind}" for kind in ("gif", "mp4", "mov", "mkv", "avi")]


@pytest.mark.parametrize("name", ["out.csv", *PICTURES, *ANIMATIONS, *bags("out.mcap", "out.db3")])
def test_only_an_earlier_output_is_replaced(tmp_path, name):
    path, frames = tmp_path / name, FRAMES[:1] if name in PICTURES else FRAMES
    path.touch()  # As `mktemp` leaves it.
    for _ in range(2):
        write_all(path, frames, single_frame=True)
    if name in PICTURES + ANIMATIONS:
        assert len(list(open_source(path))) == len(frames)
    others = path.read_bytes().replace(b"familiar", b"stranger").replace(b"depth_m", b"remark")
    path.write_bytes(others)
    with pytest.raises(MediaError, match=f"{name} exists, and is not an earlier output"):
        write_all(path, frames, single_frame=True)
    assert [each.read_bytes() for each in tmp_path.iterdir()] == [others]


def test_a_photo_in_an_output_folder_is_kept(tmp_path):
    PIL.Image.new("L", (9, 9)).save(tmp_path / "1.png")
    with pytest.raises(MediaError, match=r"1\.png exists"):
        write_all(tmp_path)
    assert read_image(tmp_path / "1.png").shape[:2] == (9, 9)


@pytest.mark.parametrize(
    ("name", "message"),
    [("out.xlsx", "use .csv"), ("file/out.csv", "cannot write"), ("file/out.gif", "cannot write")],
)
def test_an_impossible_output_is_named(tmp_path, name, message):
    (tmp_path / "file").touch()
    with pytest.raises(MediaError, match=f"{name}: .*{message}"):
        write_all(tmp_path / name)
