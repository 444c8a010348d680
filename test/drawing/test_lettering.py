"""Letters that DejaVu lacks, with a font that the test makes and installs."""

import numpy as np
import pytest
from fontTools.fontBuilder import FontBuilder
from fontTools.pens.ttGlyphPen import TTGlyphPen
from matplotlib import font_manager

from familiar_depth_ros.drawing import lettering as module
from familiar_depth_ros.drawing.lettering import font_files, lettering

LETTERS = "茶のद"


@pytest.fixture
def system_font(tmp_path, monkeypatch):
    """The system's only sound font, in which each of `LETTERS` is a filled square."""
    pen = TTGlyphPen(None)
    pen.moveTo((0, 0))
    for corner in (0, 500), (500, 500), (500, 0):
        pen.lineTo(corner)
    pen.closePath()
    font = FontBuilder(1000)
    font.setupGlyphOrder([".notdef", "square"])
    font.setupCharacterMap(dict.fromkeys(map(ord, LETTERS), "square"))
    font.setupGlyf({".notdef": TTGlyphPen(None).glyph(), "square": pen.glyph()})
    font.setupHorizontalMetrics({".notdef": (600, 0), "square": (600, 0)})
    font.setupHorizontalHeader(ascent=800, descent=-200)
    font.setupNameTable({"familyName": "Squares", "styleName": "Regular"})
    font.setupPost()
    font.save(path := str(tmp_path / "squares.ttf"))
    (tmp_path / "broken.ttf").write_text("no font")
    monkeypatch.setattr(font_manager, "findSystemFonts", lambda: [*map(str, tmp_path.iterdir())])
    caches = module._system_fonts, module._font_file, module._word
    for cache in caches:
        cache.cache_clear()
    yield path
    for cache in caches:
        cache.cache_clear()


@pytest.mark.parametrize("letter", LETTERS)
def test_a_letter_comes_from_the_font_that_has_it(system_font, letter):
    assert lettering(letter, 40).sum() / 255 == pytest.approx(20 * 20, rel=0.1)
    mixed = lettering(f"é{letter}#1", 40)
    assert np.array_equal(mixed, np.hstack([lettering(part, 40) for part in ("é", letter, "#1")]))
    assert font_files(f"é{letter}")[1:] == [system_font]


def test_a_letter_that_no_font_has_is_still_drawn(system_font):
    assert lettering("한", 40).any()
