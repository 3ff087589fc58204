"""Alerts as brokers hand them out."""

import io
import pickle
from itertools import islice

import fastavro
import numpy as np
import pytest
from astropy.io import fits

import lensfind_core as lf
from lensfind_core.identity.objects import share_a_band
from lensfind_core.screening.model import load
from lensfind_core.screening.questions import ARTIFACTS
from lensfind_core.screening.watching import watch
from lensfind_core.sources.source import Source
from tests.making import galaxy

STAMPS = ("cutoutScience", "cutoutTemplate", "cutoutDifference")
POSITION = [{"name": name, "type": "double"} for name in ("ra", "dec")]
SCHEMA = {
    "type": "record",
    "name": "alert",
    "fields": [
        {"name": "diaSourceId", "type": "long"},
        {"name": "diaSource", "type": {"type": "record", "name": "source", "fields": POSITION}},
        *({"name": name, "type": "bytes"} for name in STAMPS),
    ],
}


def packet(number, change=15):
    """Return the alert of a star whose peak has changed. All have the same template."""
    template, science = galaxy(0, (31, 31), peak=80), galaxy(number, (31, 31), peak=80 + change)
    made = {"diaSourceId": number, "diaSource": {"ra": float(number), "dec": 2.0}}
    for name, pixels in zip(STAMPS, (science, template, science - template), strict=True):
        fits.writeto(content := io.BytesIO(), pixels)
        made[name] = content.getvalue()
    return made


def save(path, packets, **options):
    with path.open("wb") as file:
        fastavro.writer(file, SCHEMA, packets, **options)


@pytest.mark.parametrize("codec", ["null", "deflate", "snappy", "zstandard", "lz4", "bzip2", "xz"])
@pytest.mark.parametrize("block_bytes", [1, 40_000, 10**6])
def test_batches_beside_single_packets(tmp_path, codec, block_bytes):
    save(tmp_path / "a.avro", [packet(9)], codec=codec)
    save(tmp_path / "b.avro", map(packet, (11, 12, 13)), codec=codec, sync_interval=block_bytes)
    cutouts = lf.open_cutouts(tmp_path)
    assert cutouts.ids == ["a", "11", "12", "13"]
    sent = pickle.loads(pickle.dumps(cutouts.part(np.array([3, 0, 1]))))
    for name, number in {"13": 13, "a": 9, "11": 11}.items():
        assert sent[name].ra_deg == number
        science = sent[name].pixels[sent[name].bands.index("science")]
        assert np.array_equal(science, galaxy(number, (31, 31), peak=95))


def test_a_truncated_batch_gives_what_it_has(tmp_path):
    save(path := tmp_path / "b.avro", map(packet, (1, 2, 3)), codec="snappy", sync_interval=1)
    path.write_bytes(path.read_bytes()[:-500])
    cutouts = lf.open_cutouts(path)
    assert cutouts.ids == ["1", "2"] and "only its first 2 alerts" in cutouts.notes[0]


def test_a_shared_template_does_not_make_two_alerts_one(tmp_path):
    save(tmp_path / "b.avro", map(packet, (1, 2)))
    cutouts = lf.open_cutouts(tmp_path)
    assert not share_a_band(cutouts["1"].fingerprint, cutouts["2"].fingerprint)


def test_a_star_that_faded_is_as_real_as_one_that_brightened(tmp_path):
    save(tmp_path / "b.avro", [packet(1, +15), packet(2, -15)])
    answers = lf.score_artifacts(tmp_path)
    assert list(answers["rejected"]) == [0, 0] and min(answers["p_real"]) > 0.5
    watched = next(filter(None, islice(watch(load(ARTIFACTS), Source.of(tmp_path)), 5)))
    assert watched.text("id") == ["1", "2"] and watched.text("rejected") == ["0", "0"]
