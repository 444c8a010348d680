"""Changed copies of records."""

from dataclasses import replace

import pytest

from familiar_depth_ros.detection import Detection
from familiar_depth_ros.geometry.boxes import Box
from familiar_depth_ros.support.records import changed


def test_a_changed_copy_is_what_replace_gives():
    found = Detection("book", 0.5, Box(0, 0, 9, 9))
    assert changed(found, id="7", score=0.9) == replace(found, id="7", score=0.9)
    assert (found.id, found.score) == ("", 0.5)
    with pytest.raises(TypeError, match="no field depth"):
        changed(found, depth=1.0)
