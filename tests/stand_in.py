"""A stand-in on loopback for every service that `fetch` knows, with their documented faults."""

import io
import threading
import time
from collections import defaultdict
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple
from urllib.parse import parse_qsl, urlsplit

import numpy as np
from astropy.io import fits

from tests.making import galaxy, sky

SOUTH_DEG = -40  # no survey here reaches further
LAYERS = {"ls-dr9": "grz", "ls-dr10": "griz", "hsc-dr3": "grz", "des-dr1": "grz"}


class Asked(NamedTuple):
    path: str
    query: dict
    token: str | None
    time: float


class Reply(NamedTuple):
    body: bytes
    status: int = 200
    headers: tuple = ()
    length: int | None = None  # that it claims


def pixels_at(ra, band, size):
    return galaxy(round(ra * 1000) * 128 + ord(band[-1]), (size, size))


def as_fits(*hdus):
    file = io.BytesIO()
    fits.HDUList(list(hdus)).writeto(file)
    return file.getvalue()


def image(pixels, ra, dec, scale, kind=fits.PrimaryHDU, **cards):
    header = sky(ra, dec, scale, [(pixels.shape[-1] - 1) / 2] * 2).to_header()
    header.update(cards)
    return kind(pixels, header)


def table(columns, rows, more=""):
    fields = "".join(f'<FIELD name="{c}" ID="{c}" datatype="char" arraysize="*"/>' for c in columns)
    cells = "".join(f"<TR>{''.join(f'<TD>{c}</TD>' for c in row)}</TR>" for row in rows)
    return Reply(
        '<?xml version="1.0"?><VOTABLE version="1.3" xmlns="http://www.ivoa.net/xml/VOTable/v1.3">'
        '<RESOURCE type="results"><INFO name="QUERY_STATUS" value="OK"/>'
        f"<TABLE>{fields}<DATA><TABLEDATA>{cells}</TABLEDATA></DATA></TABLE></RESOURCE>"
        f"{more}</VOTABLE>".encode()
    )


class StandIn(ThreadingHTTPServer):
    """``faults[ra]`` lists what becomes of the next images there: each turns a `Reply` into another."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = self.soda_url = f"http://127.0.0.1:{self.server_port}"
        self.asked, self.faults = [], defaultdict(list)
        self.before_image = lambda ra: None
        self.cut_by_redirect_to = None
        self.details = dict.fromkeys(["Image", "Exposure", "MaskedImage"], "")  # and their options
        self.busy, self.most_busy, self.lock = 0, 0, threading.Lock()

    def answer(self, path, query):
        name = path.rpartition("/")[2].replace(".", "_")
        return getattr(self, f"get_{name}", lambda _: Reply(b"<h1>Not Found</h1>", 404))(query)

    def faulty(self, ra, reply):
        self.before_image(ra)
        return self.faults[ra].pop(0)(reply) if self.faults[ra] else reply

    def get_cutout_fits(self, query):
        ra, dec, size = float(query["ra"]), float(query["dec"]), int(query["size"])
        if query["layer"] not in LAYERS:
            return Reply(b"no such layer")
        if dec < SOUTH_DEG:
            return Reply(b"<h1>Server Error (500)</h1>", 500)
        usual = LAYERS[query["layer"]]
        bands = query["bands"] if set(query["bands"]) <= set(usual) else usual
        cube = np.array([pixels_at(ra, b, size) * (b != "i" or dec < 32.375) for b in bands])
        cards = {"BANDS": bands} | {f"BAND{at}": band for at, band in enumerate(bands)}
        hdu = image(cube.squeeze(), ra, dec, float(query["pixscale"]), **cards)
        return self.faulty(ra, Reply(as_fits(hdu)))

    def get_ps1filenames_py(self, query):
        rows = [
            f"1 2 {query['ra']} {query['dec']} {band} 0 stack /rings.v3/stk.{band}.unconv.fits s 0"
            for band in sorted(query["filters"])
            if float(query["dec"]) > SOUTH_DEG
        ]
        header = "projcell subcell ra dec filter mjd type filename shortname badflag"
        return Reply("\n".join([header, *rows, ""]).encode())

    def get_fitscut_cgi(self, query):
        ra, band = float(query["ra"]), query["red"].split(".")[-3]
        hdu = image(pixels_at(ra, band, int(query["size"])), ra, float(query["dec"]), 0.25)
        return self.faulty(ra, Reply(as_fits(hdu)))

    def get_hips2fits(self, query):
        ra, dec, size = float(query["ra"]), float(query["dec"]), int(query["width"])
        pixels = pixels_at(ra, query["hips"], size) * np.float32(1 if dec > SOUTH_DEG else np.nan)
        hdu = image(pixels, ra, dec, float(query["fov"]) * 3600 / size)
        return self.faulty(ra, Reply(as_fits(hdu)))

    def get_capabilities(self, query):
        return Reply(
            '<vosi:capabilities xmlns:vosi="http://www.ivoa.net/xml/VOSICapabilities/v1.0">'
            '<capability standardID="ivo://ivoa.net/std/SIA#query-2.0"><interface>'
            f"<accessURL>{self.url}/api/sia/dp1/query</accessURL>"
            "</interface></capability></vosi:capabilities>".encode()
        )

    def get_query(self, query):
        kind = "application/x-votable+xml;content=datalink"
        bands = "irg" if float(query["POS"].split()[2]) > SOUTH_DEG else ""
        rows = [
            (band, kind, f"{self.url}/links?ID={subtype}-{band}", 3, f"lsst.{subtype}")
            for subtype in ("difference_image", "template_coadd", "deep_coadd")
            for band in bands
        ]
        columns = ("lsst_band", "access_format", "access_url", "calib_level", "dataproduct_subtype")
        return table(columns, rows)

    def get_links(self, query):
        text = 'datatype="char" arraysize="*"'
        return table(
            ("ID", "access_url", "service_def", "semantics"),
            [(query["ID"], f"{self.url}/whole", "", "#this")]
            + [(query["ID"], "", detail, "#cutout") for detail in self.details],
            "".join(
                f'<RESOURCE type="meta" utype="adhoc:service" ID="{detail}">'
                f'<PARAM name="accessURL" {text} value="{self.soda_url}/sync"/>'
                f'<PARAM name="standardID" {text} value="ivo://ivoa.net/std/SODA#sync-1.0"/>'
                f'<GROUP name="inputParams"><PARAM name="ID" {text} ref="ID" value=""/>'
                f'<PARAM name="CUTOUTDETAIL" {text} value="{detail}">{options}</PARAM>'
                f'<PARAM name="release" {text} value="first"/>'
                '<PARAM name="binning" datatype="int" value=""/>'
                '<PARAM name="CIRCLE" datatype="double" arraysize="3" value=""/></GROUP></RESOURCE>'
                for detail, options in self.details.items()
            ),
        )

    def get_sync(self, query):
        if self.cut_by_redirect_to:
            rest = "&".join(f"{k}={v.replace(' ', '+')}" for k, v in query.items())
            return Reply(b"", 303, [("Location", f"{self.cut_by_redirect_to}/sync?{rest}")])
        ra, dec, radius = map(float, query["CIRCLE"].split())
        pixels = pixels_at(ra, query["ID"], round(radius * 7200 / 0.2))
        science = image(pixels, ra, dec, 0.2, fits.ImageHDU, EXTNAME="IMAGE")
        variance = fits.ImageHDU(np.ones_like(pixels), name="VARIANCE")
        return self.faulty(ra, Reply(as_fits(fits.PrimaryHDU(), science, variance)))


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        server, address = self.server, urlsplit(self.path)
        query = dict(parse_qsl(address.query))
        with server.lock:
            token = self.headers["Authorization"]
            server.asked.append(Asked(address.path, query, token, time.monotonic()))
            server.busy += 1
            server.most_busy = max(server.most_busy, server.busy)
        reply = server.answer(address.path, query)
        with server.lock:
            server.busy -= 1
        with suppress(OSError):  # the client was stopped
            self.send_response(reply.status)
            for name, value in (
                *reply.headers,
                ("Content-Length", reply.length or len(reply.body)),
            ):
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(reply.body)

    def log_message(self, *_):
        pass


@contextmanager
def serving():
    with StandIn() as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
