"""Polite HTTP: a few connections, back-off, Retry-After, and a token that stays with its host.

urllib3's `Retry` pauses only the thread that was refused, cannot be cancelled, and does not see a
body that breaks off. So one loop here does all the retrying.
"""

import ipaddress
import os
import random
import re
import threading
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import TypeVar
from urllib.parse import urlsplit

import requests
from urllib3.exceptions import InvalidHeader
from urllib3.util import Retry

from lensfind_core.cutouts.services.service import Service
from lensfind_core.errors import LensfindError, UnreadableError
from lensfind_core.version import __version__

T = TypeVar("T")

CONNECTIONS = 4
TRIES, TRIES_WHEN_TOLD_TO_WAIT = 5, 10
FIRST_WAIT_S, LONGEST_WAIT_S = 0.5, 300
TIMEOUTS_S = (10, 120)  # to connect, and between bytes
MAX_REPLY_BYTES = 2**28
BUSY = (408, 429, 502, 503, 504)  # not 500, which at the Legacy viewer means no coverage


class RefusedError(UnreadableError):
    """The service answered a request with an error."""

    def __init__(self, message: str, status: int = 200) -> None:
        super().__init__(message)
        self.status = status


class UnavailableError(UnreadableError):
    """A request failed in a way that may pass."""


class Client:
    """Asks one service, from several threads.

    An `UnreadableError` is the problem of one row. Any other `LensfindError` ends the run.
    """

    def __init__(self, service: Service) -> None:
        self._service, self._token = service, _token_for(service)
        self._session = requests.Session()
        self._session.headers["User-Agent"] = f"lensfind/{__version__}"
        self._session.auth = self._sign  # on a redirect to another host, requests drops the token
        self._closed = threading.Event()
        self._quiet_until = 0.0  # for all threads
        self._answered = False

    def close(self) -> None:
        """End every wait, and start no other request."""
        self._closed.set()
        self._session.close()

    @property
    def closed(self) -> bool:
        """Whether the run is over."""
        return self._closed.is_set()

    def get(self, url: str, query: Mapping[str, object], read: Callable[[bytes], T]) -> T:
        """Return what ``read`` makes of a reply. If it raises `UnavailableError`, ask again."""
        service = self._service
        if service.mirror and service.address and _origin(url) == _origin(service.address):
            url = service.mirror + urlsplit(url)._replace(scheme="", netloc="").geturl()
        tries, own_until = 0, 0.0
        while True:
            while (
                not self.closed
                and (left := max(self._quiet_until, own_until) - time.monotonic()) > 0
            ):
                self._closed.wait(left)
            if self.closed:
                raise LensfindError("Fetching was stopped.")
            tries += 1
            try:
                return read(self._body(url, query))
            except UnavailableError as error:
                told = self._quiet_until > time.monotonic()
                if tries >= (TRIES_WHEN_TOLD_TO_WAIT if told else TRIES):
                    if not self._answered:
                        raise LensfindError(
                            f"{service.host} does not answer; check the network and `url`."
                        ) from None
                    raise UnavailableError(f"{error}, {tries} times") from None
            own_until = time.monotonic() + _back_off_s(tries)

    def excerpt(self, body: bytes) -> str:
        """Return the first words of an error page."""
        text = body[:20_000].decode(errors="replace")
        text = text.replace(self._token, "...") if self._token else text
        text = re.sub(r"(?is)<(style|script).*?</\1>|<[^>]*>|[^\w.,:;()/'=+-]", " ", text)
        return " ".join(text.split())[:120] or "an empty reply"

    def _body(self, url: str, query: Mapping[str, object]) -> bytes:
        body, texts = bytearray(), {name: str(value) for name, value in query.items()}
        try:
            with self._session.get(url, params=texts, timeout=TIMEOUTS_S, stream=True) as reply:
                self._answered = True
                for chunk in reply.iter_content(2**16):
                    body += chunk
                    if len(body) > MAX_REPLY_BYTES:
                        raise RefusedError(f"the reply is over {MAX_REPLY_BYTES >> 20} MB")
        # The library's own words hold the address, which may be signed.
        except (ValueError, requests.TooManyRedirects):
            raise RefusedError("the service gave a link that leads nowhere") from None
        except requests.RequestException as error:
            raise UnavailableError(f"the download broke off ({type(error).__name__})") from None
        if reply.status_code == 200:
            return bytes(body)
        raise self._error_of(reply, bytes(body))

    def _error_of(self, reply: requests.Response, body: bytes) -> LensfindError:
        status, service = reply.status_code, self._service
        if status == 401 and _origin(reply.url) == _origin(service.url):
            remedy = f"put a valid one in {service.token}" if service.token else "check `url`"
            return LensfindError(f"{service.host} wants a token (HTTP 401); {remedy}.")
        if status not in BUSY:
            return RefusedError(f"HTTP {status}: {self.excerpt(body)}", status)
        wait_s = 2 * FIRST_WAIT_S if status == 429 else 0
        with suppress(KeyError, InvalidHeader):
            wait_s = max(Retry().parse_retry_after(reply.headers["Retry-After"]), FIRST_WAIT_S)
        if wait_s > LONGEST_WAIT_S:
            return LensfindError(
                f"{service.host} asks for a pause of {wait_s / 60:.0f} minutes; "
                "fetch again then, and it goes on from here."
            )
        self._quiet_until = max(self._quiet_until, time.monotonic() + wait_s)
        return UnavailableError(f"the service was busy (HTTP {status})")

    def _sign(self, request: requests.PreparedRequest) -> requests.PreparedRequest:
        if self._token and _origin(request.url or "") == _origin(self._service.url):
            request.headers["Authorization"] = f"Bearer {self._token}"
        return request


def _back_off_s(tries: int) -> float:
    return FIRST_WAIT_S * 2.0 ** min(tries - 1, 4) * random.uniform(1, 1.25)


def _origin(url: str) -> tuple[str, str]:
    with suppress(ValueError):
        scheme, place = urlsplit(url.lower())[:2]
        return scheme, place.removesuffix(":443" if scheme == "https" else ":80")
    return "", ""


def _token_for(service: Service) -> str:
    token = os.environ.get(service.token, "").strip() if service.token else ""
    if not token and service.needs_token and not service.mirror:
        raise LensfindError(
            f"{service.title} needs a token; put yours in the environment variable {service.token}."
        )
    if not re.fullmatch(r"[!-~]*", token):
        raise LensfindError(
            f"{service.token} holds spaces or odd characters; set it to the token alone."
        )
    if token and not service.url.startswith("https:") and not _is_local(service.url):
        raise LensfindError(
            f"The token in {service.token} would travel in the clear; give an https `url`."
        )
    return token


def _is_local(url: str) -> bool:
    host = urlsplit(url).hostname or ""
    with suppress(ValueError):
        return ipaddress.ip_address(host).is_loopback
    return host == "localhost"
