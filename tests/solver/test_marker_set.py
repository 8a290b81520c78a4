import pytest

from barehand.capture.marker_set import load_marker_set
from barehand.errors import InputError


@pytest.mark.parametrize(("name", "count"), [("paper-23", 23), ("Phalanx-19", 19)])
def test_shipped_sets_cover_both_hands(name, count):
    assert [marker.side for marker in load_marker_set(name).markers] == ["left"] * count + ["right"] * count


@pytest.mark.parametrize("export", ["{}", "Anna:{}", "Anna : {} ", "Anna_{}", "Lab:7:{}"])
@pytest.mark.parametrize("spell", [str, str.upper, lambda name: name.replace("_", " ")])
def test_names_are_matched_as_exported(export, spell):
    marker_set = load_marker_set("paper-23")
    names = ["*1", *(export.format(spell(marker.name)) for marker in marker_set.markers[::-1])]
    assert list(marker_set.find(names, "take").values()) == list(range(46, 0, -1))


@pytest.mark.parametrize(
    ("names", "cause"), [(["A:L_thumb_1", "B:L_thumb_1"], "could both be"), (["LFHD", "RFHD"], "`LFHD`")]
)
def test_ambiguous_or_foreign_names_are_refused(names, cause):
    with pytest.raises(InputError, match=cause):
        load_marker_set("paper-23").find(names, "take")


def test_a_labs_own_set(tmp_path):
    (tmp_path / "lab.yaml").write_text("diameter_mm: 6.5\nright:\n  01: Pinky tip\n  a: hand\n  b: hand\n")
    marker_set = load_marker_set(tmp_path / "lab.yaml")
    assert marker_set.diameter_mm == 6.5
    assert [(marker.name, marker.place.name) for marker in marker_set.markers] == [
        ("01", "little_nail"),
        ("a", "hand"),
        ("b", "hand"),
    ]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("right: {a: index_pop}", "nearest is `index_pip`"),
        ("right: {a: index_pip, b: index_pip}", "both at"),
        ("both: {a: index_pip}", "<side>"),
        ("rihgt: {a: index_pip}", "nearest is `right`"),
        ("", "no markers"),
    ],
)
def test_faulty_sets_name_the_cause(tmp_path, text, cause):
    (tmp_path / "lab.yaml").write_text(f"diameter_mm: 4\n{text}")
    with pytest.raises(InputError, match=cause):
        load_marker_set(tmp_path / "lab.yaml")


def test_an_unknown_set_lists_the_shipped_ones():
    with pytest.raises(InputError, match="paper-23 or phalanx-19"):
        load_marker_set("paper23")
