import pytest

from familiar_depth_ros.errors import SettingError
from familiar_depth_ros.media.sizes import read_sizes
from familiar_depth_ros.ranging.sizes import Size, Stance

TEXT = "Gabelstapler: {height_m: 2.1, spread: 0.1, stance: Floor}\n7:\n  width_m: 8e-1\n"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_file_is_read_as_editors_save_it(tmp_path, encoding, newline):
    (tmp_path / "sizes.yaml").write_bytes(TEXT.replace("\n", newline).encode(encoding))
    assert read_sizes(tmp_path / "sizes.yaml") == {
        "Gabelstapler": Size(2.1, height_spread=0.1, width_spread=0.1, stance=Stance.FLOOR),
        "7": Size(width_m=0.8),
    }


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("cone: 0.7", "cone: say which side"),
        ("cone: {height: 0.7}", "did you mean height_m"),
        ("cone: {height_m: 70}", "from 0.001 to 50"),
        ("cone: {height_m: 70 cm}", "plain number"),
        ("cone: {height_m: 0,7}", "decimal point"),
        ("cone:\n  height_m: 0,7", "plain number"),
        ("cone: {height_m: .nan}", "plain number"),
        ("cone: {length_m: 1}", "needs height_m or width_m"),
        ("cone: {height_m: 1, stance: up}", "road, floor"),
        ("cone: {height_m: 1}\nCone: {height_m: 2}", "same class as cone"),
    ],
)
def test_a_mistake_is_named(tmp_path, text, message):
    (tmp_path / "sizes.yaml").write_text(text)
    with pytest.raises(SettingError, match=rf"sizes\.yaml: .*{message}"):
        read_sizes(tmp_path / "sizes.yaml")
