import csv
import io
from dataclasses import replace
from math import isnan, nan

import pytest

from familiar_depth_ros.detection import Detection
from familiar_depth_ros.errors import MediaError
from familiar_depth_ros.evaluation import TruthBox
from familiar_depth_ros.geometry.boxes import Box
from familiar_depth_ros.media.tables import TableWriter, read_detections, read_truth, unknown_names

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
    assert text.endswith("a.jpg,mug,0.5,1.00,2.00,3.00,4.00,1.25,,,,2,7" + "," * 13 + "\n")
    (back,) = read_detections(saved(tmp_path, text))["a.jpg"]
    assert (back.box, back.depth_m, back.relative_depth, back.id) == (detection.box, 1.25, 2, "7")
    assert isnan(back.depth_sd_m)


def test_pose_motion_and_the_rival_come_back(tmp_path):
    box = Box(1, 2, 3, 4)
    detection = Detection(
        "mug",
        0.5,
        box,
        (0.25, 0.5, 2),
        rivals=(Detection("=cup", 0.25, box),),
        orientation=(0, 0.6, 0, 0.8),
        orientation_sd_rad=(0.01, 0.02, 0.02),
        velocity_mps=(1, 2, -4),
        ttc_s=0.5,
    )
    text = io.StringIO()
    TableWriter(text).write("a.jpg", [detection], time_s=86400.04)
    assert text.getvalue().endswith(",86400.04,0,0.6,0,0.8,0.03,1,2,-4,0.5,'=cup,0.25,\n")
    (back,) = read_detections(saved(tmp_path, text.getvalue()))["a.jpg"]
    assert back.angle_sd_rad == pytest.approx(0.03)
    assert replace(back, orientation_sd_rad=detection.orientation_sd_rad) == detection


@pytest.mark.parametrize("row", ["b.jpg\n", "b.jpg,,,,,,,\n", "b.jpg,,,,,,,0"])
def test_a_row_with_only_a_name_is_an_empty_frame(tmp_path, row):
    assert read_truth(saved(tmp_path, CLEAN + row))["b.jpg"] == []


def test_truth_may_have_a_pose_and_a_speed(tmp_path):
    text = "image,object,x0,y0,x1,y1,qx,qy,qz,qw,vx_mps,vz_mps\na,mug,1,2,3,4,0,0,0,1,7,-2"
    (true,) = read_truth(saved(tmp_path, text))["a"]
    assert (true.orientation, true.vz_mps) == ((0, 0, 0, 1), -2)


@pytest.mark.parametrize("in_folder", [False, True])
@pytest.mark.parametrize(
    ("name", "content", "kind"),
    [
        ("a.json", '{\n "images": [' + "1, " * 100_000, "COCO"),
        ("a.json", '[{"image_id": 1, "bbox": [1, 2, 3, 4]}]', "COCO"),
        ("a.xml", "\ufeff<annotation>\r\n<folder>", "VOC"),
        ("a.txt", "15 0.5 0.25 0.125 1\r\n0 0.1 0.1 0.1 0.1", "YOLO"),
        ("a.txt", "# data.yaml\ntrain: images\nnames:\n  0: mug", "YOLO"),
    ],
    ids=range(5),
)
def test_other_programs_labels_are_named(tmp_path, name, content, kind, in_folder):
    (tmp_path / name).write_text(content, encoding="utf-8")
    with pytest.raises(MediaError, match=f"{kind}.* columns image,object,x0,y0,x1,y1"):
        read_truth(tmp_path if in_folder else tmp_path / name)


def test_a_name_in_another_case_is_pointed_out_first():
    words = unknown_names([*"abcdefg", "mug", "CAN"], ["mug", "can"])
    assert words == "'CAN' (only the case differs from 'can'), 'a', 'b', 'c', 'd'"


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
