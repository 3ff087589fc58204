"""The public functions take arguments as people write them, or refuse them clearly."""

import inspect
import pydoc

import numpy as np
import pytest
from astropy import units as u
from astropy.table import Column, Table

import lensfind_core as lf
from tests.making import folder_of, galaxy

FUNCTIONS = [name for name in lf.__all__ if name[0].islower()]


@pytest.fixture
def stack():
    return np.array([[galaxy(3 * at + band) for band in range(3)] for at in range(12)])


@pytest.fixture
def review(stack, tmp_path):
    np.save(tmp_path / "stack.npy", stack)
    (path,) = lf.deal(tmp_path / "stack.npy", "me", out=tmp_path / "team")
    return path


@pytest.mark.parametrize("name", FUNCTIONS)
def test_every_parameter_refuses_what_it_cannot_use(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    function = getattr(lf, name)
    parameters = inspect.signature(function).parameters.values()
    needed = {
        p.name: "x" for p in parameters if p.default is p.empty and p.kind != p.VAR_POSITIONAL
    }
    if name == "analyse":
        needed["function"] = len
    if name == "render":
        needed["cutout"] = lf.open_cutouts(galaxy()[None])["0"]
    for parameter in (p for p in parameters if p.kind != p.VAR_POSITIONAL):
        for wrong in (object(), 3 * u.kg, float("nan"), [object()]):
            with pytest.raises(lf.LensfindError, match=f"`{parameter.name}` cannot be"):
                function(**needed | {parameter.name: wrong})
    with pytest.raises(lf.LensfindError, match="has no parameter `colour`"):
        function(**needed, colour=1)


@pytest.mark.parametrize("ids", ["10", 10, np.int64(10), ["10"], np.array([b"10"]), Column([10])])
def test_one_id_is_one_object(review, stack, tmp_path, ids):
    assert list(lf.export(review, ids=ids)["id"]) == ["10"]
    assert list(lf.deal(stack, "me", ids=ids, out=tmp_path / "again").values()) == [1]


def test_a_selection_that_cannot_be_met_is_refused(review, tmp_path, lensfind):
    out = tmp_path / "out.png"
    for options, message in [
        ({"ids": ["1", "J7", "J8"]}, "no object 'J7', nor 1 more"),
        ({"top": -1}, "`top` cannot be -1; give 1 or more"),
        ({"top": 1.5}, "give a whole number"),
    ]:
        with pytest.raises(lf.LensfindError, match=message):
            lf.export(review, **options)
        with pytest.raises(lf.LensfindError, match=message):
            lf.sheet(review, out=out, **options)
    with pytest.raises(lf.LensfindError, match="is selected"):
        lf.sheet(review, out=out, ids=[])
    for command in ("sheet", "subjects"):
        said = lensfind(command, review, "--where", "grade > 2", "--out", out, status=1).err
        assert "so change --where" in said and not out.exists()


@pytest.mark.parametrize("scale", [200 * u.mas, 0.2 * u.arcsec / u.pix, (0.2 * u.arcsec).to("deg")])
def test_a_quantity_is_converted(stack, scale):
    assert lf.open_cutouts(stack, pixel_scale_arcsec=scale)["0"].pixel_scale_arcsec == 0.2


def test_quantities_in_lists_and_lengths(stack, tmp_path):
    with pytest.raises(lf.LensfindError, match="`radii_arcsec` cannot be in m"):
        lf.completeness(stack, radii_arcsec=[1, 2] * u.m)
    with pytest.raises(lf.LensfindError, match="the lower first"):
        lf.completeness(stack, radii_arcsec=(1 * u.arcmin, 2 * u.arcsec))
    for name, width in {"a.png": 9 * u.cm, "b.png": 90}.items():
        lf.sheet(stack[:2], out=tmp_path / name, width=width)
    assert (tmp_path / "a.png").read_bytes() == (tmp_path / "b.png").read_bytes()


def test_lists_of_arrays_and_arrays_of_names(stack, tmp_path):
    expected = lf.open_cutouts(stack, bands="i,r,g")["1"]
    for bands in (np.array(["i", "r", "g"]), np.array([b"i", b"r", b"g"]), Column(list("irg"))):
        found = lf.open_cutouts(list(stack), bands=bands)[1:]["1"]
        assert found.bands == expected.bands and np.array_equal(found.pixels, expected.pixels)
    assert list(lf.list_cutouts([stack[0], stack[1, :, 2:, 4:]])["width"]) == [21, 17]
    assert len(lf.score_artifacts(list(stack))) == len(stack)
    table = Table({"id": ["obj000"], "z": [1]})
    assert lf.open_cutouts(folder_of(tmp_path, 1), table=table, bands=np.array(["r"])).bands == (
        "r",
    )


@pytest.mark.parametrize(
    ("option", "remedy"),
    [
        ("pixel_scale", "give `pixel_scale_arcsec` to open_cutouts"),
        ("bands", "give `bands` to open_cutouts"),
        ("model", "it has data, finder,"),
    ],
)
def test_an_option_that_only_the_command_has(stack, option, remedy):
    with pytest.raises(lf.LensfindError, match=remedy):
        lf.score(stack, **{option: 1})


def test_help_shows_the_parameters_and_no_types():
    shown = " ".join(pydoc.render_doc(lf.score, renderer=pydoc.plaintext).split())
    assert "score(data, finder=None, *, version=None, base_rate=None," in shown
