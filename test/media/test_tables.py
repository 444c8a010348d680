import csv
import io
from math import isnan, nan

import pytest

from familiar_depth_ros.detection import Detection
from familiar_depth_ros.errors import MediaError
from familiar_depth_ros.evaluation import TruthBox
from familiar_depth_ros.geometry.boxes import Box
from familiar_depth_ros.media.tables import TableWriter, read_detections, read_truth

HEADER = "image,object,x0,y0,x1,y1,depth_m,ignore\n"
ROW = "a.jpg,café,1.5,2,30,40,0.75,0\n"
CLEAN = HEADER + ROW


def saved(tmp_path, content):
    path = tmp_path / "table.csv"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def written(detections, frame="a.jpg", **options):
    text = io.StringIO()
    TableWriter(text, **options).write(frame, detections)
    return text.getvalue()


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", "\t"),
        "sep=;\n" + CLEAN.replace(",", ";").replace("1.5", "1,5").replace("0.75", "0,75"),
        CLEAN.replace("1.5", '"1,5"').replace("0.75", '"0,75"'),
        "Kitchen, first run\n\n" + HEADER + "\n" + ROW + ",,,,,,,\n" + HEADER,
        CLEAN.replace(",", " , ").replace("\n", ",,\n"),
        "Image,OBJECT,X0,Y0,X1,Y1,Depth (m),Ignore\n" + ROW.replace(",0\n", ",FALSE\n"),
        CLEAN.replace("é", "e\u0301"),
        "remark,depth_m,y1,x1,y0,x0,object,image\nfine,7.5E-01,40,30,2,1.5,café,a.jpg",
    ],
)
def test_tables_as_people_save_them(tmp_path, content):
    expected = {"a.jpg": [TruthBox("café", Box(1.5, 2, 30, 40), 0.75)]}
    assert read_truth(saved(tmp_path, content)) == expected


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "no column 'image'"),
        (CLEAN.replace("object", "objcet"), "is 'objcet' meant"),
        (CLEAN.replace("depth_m", "depth"), "is 'depth' meant"),
        (CLEAN.replace("ignore", "x0"), "'x0' twice"),
        (CLEAN.replace("30", '"1,030"'), "line 2: x1 '1,030' is ambiguous"),
        (CLEAN.replace("0.75", '"0,75"'), "line 2: x0 '1.5' is ambiguous"),
        (CLEAN.replace("0.75", "0,75"), "line 2: more cells"),
        (CLEAN + "b.jpg,café,1,2\n", "line 3: x1 '' is not a number"),
        (CLEAN.replace("30", "inf"), "x1 'inf' is not a number"),
        (CLEAN.replace("30", "1"), "two corners, not a size"),
        (CLEAN.replace("0.75", "0"), "must be above 0"),
        (CLEAN.replace("café", ""), "object '' must not be empty"),
        (CLEAN.replace(",0\n", ",2\n"), "ignore '2' must be 0 or 1"),
        (CLEAN.encode("cp1252"), "save it as 'CSV UTF-8'"),
    ],
)
def test_a_doubtful_table_is_refused_with_its_cause(tmp_path, content, message):
    with pytest.raises(MediaError, match=f"table.csv.*{message}"):
        read_truth(saved(tmp_path, content))


def test_unknown_values_are_empty_and_come_back_as_nan(tmp_path):
    detection = Detection("mug", 0.5, Box(1, 2, 3, 4), (nan, nan, 1.25), relative_depth=2, id="7")
    text = written([detection])
    assert text.startswith("image,object,score,x0,y0,x1,y1,depth_m,depth_sd_m,")
    assert text.endswith("a.jpg,mug,0.5,1.00,2.00,3.00,4.00,1.25,,,,2,7" + "," * 12 + "\n")
    (back,) = read_detections(saved(tmp_path, text))["a.jpg"]
    assert (back.box, back.depth_m, back.relative_depth, back.id) == (detection.box, 1.25, 2, "7")
    assert isnan(back.depth_sd_m)


def test_exact_boxes_lose_no_digit(tmp_path):
    box = Box(1 / 3, 0.149999, 1234.56789012, 7)
    path = saved(tmp_path, written([Detection("mug", 1, box)], exact_boxes=True))
    assert read_detections(path)["a.jpg"][0].box == box


@pytest.mark.parametrize("name", ["=1+1", "+a", "-a", "@a", "'=a", "'a", "007", 'a,"b"', "nan"])
def test_names_stay_text(tmp_path, name):
    text = written([Detection(name, 1, Box(0, 0, 1, 1), id=name)], frame=name)
    _, cells = csv.reader(io.StringIO(text))
    assert not any(cell.startswith(("=", "+", "-", "@")) for cell in cells)
    (back,) = read_detections(saved(tmp_path, text))[name]
    assert back.name == back.id == name
