"""Files on a web server or in an object store, and a bounded cache of their copies."""

import os
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO
from urllib.parse import quote, urlsplit

from .errors import ShowonceError
from .files import write_atomically

# Each scheme, with the package that fsspec needs for it and where its credentials belong.
_STORES = {
    "http": ("aiohttp", "~/.netrc"),
    "https": ("aiohttp", "~/.netrc"),
    "s3": ("s3fs", "AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or ~/.aws/credentials"),
    "gs": ("gcsfs", "the file that GOOGLE_APPLICATION_CREDENTIALS names"),
}
RETRY_WAITS_S = (0.5, 2.0, 8.0)
_SILENCE_S = 30
_CHUNK_BYTES = 2**22
_DEFAULT_CACHE_GB = 20


@dataclass(frozen=True)
class Url:
    """An address with no credentials in it, so it is fit for messages and records."""

    scheme: str
    rest: str

    @staticmethod
    def parse(text: str) -> Url:
        """Its errors never repeat the text, which may hold a secret."""
        scheme, _, rest = text.partition("://")
        if (scheme := scheme.lower()) not in _STORES:
            raise ShowonceError(f"A URL must begin with {'://, '.join(_STORES)}://.")
        advice = f"Credentials would be recorded with the run: put them in {_STORES[scheme][1]}."
        try:
            parts = urlsplit(text)
            valid = parts.hostname and parts.port != 0
        except ValueError:
            valid = False
        if not valid or set("@?#") & set(rest):
            raise ShowonceError(f"A URL must be {scheme}://HOST/PATH, with no @, ? or #. {advice}")
        return Url(scheme, rest.rstrip("/"))

    @property
    def is_web(self) -> bool:
        return self.scheme.startswith("http")

    def __truediv__(self, name: str) -> Url:
        return Url(self.scheme, f"{self.rest}/{quote(name) if self.is_web else name}")

    def __str__(self) -> str:
        return f"{self.scheme}://{self.rest}"


def _open(url: Url) -> Any:
    """Asks one file system, since `fsspec.open` would interpret `::` and wildcards."""
    import fsspec

    if not url.is_web:
        return fsspec.filesystem(url.scheme).open(str(url), cache_type="none")
    from aiohttp import ClientTimeout

    timeout = ClientTimeout(sock_connect=_SILENCE_S, sock_read=_SILENCE_S)
    client = {"timeout": timeout, "trust_env": True}  # ~/.netrc and proxies
    web = fsspec.filesystem("http", client_kwargs=client, encoded=False)
    # With a size given there is no HEAD request, which would report any failure as "not found".
    return web.open(str(url), block_size=0, size=1)


def _read_start(url: Url, size_bytes: int) -> bytes:
    chunks = []
    with _open(url) as stream:
        while size_bytes and (chunk := stream.read(min(size_bytes, _CHUNK_BYTES))):
            chunks.append(chunk)
            size_bytes -= len(chunk)
    return b"".join(chunks)


def download(url: Url, size_bytes: int) -> bytes | None:
    """Up to so many bytes of a file, or None if there is no such file. It retries what may pass."""
    (package, credentials), waits_s = _STORES[url.scheme], list(RETRY_WAITS_S)
    while True:
        try:
            return _read_start(url, size_bytes)
        except FileNotFoundError:
            return None
        except ImportError as error:
            raise ShowonceError(f"{url} needs a package: pip install {package}") from error
        except Exception as error:  # each store's client has a family of its own
            reason = _reason(error)
            if isinstance(error, PermissionError) or getattr(error, "status", 0) in (401, 403):
                raise ShowonceError(
                    f"{url} is refused ({reason}). Put credentials in {credentials}."
                ) from error
            if not waits_s:
                raise ShowonceError(
                    f"Cannot read {url} ({reason}). Check the address and the network."
                ) from error
        time.sleep(waits_s.pop(0))


def _reason(error: Exception) -> str:
    """An HTTP error's own text names the address after redirects, which may be signed."""
    if status := getattr(error, "status", None):
        return f"HTTP {status}"
    return " ".join(str(error).split())[:200] or type(error).__name__


def _cache_folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "showonce" / "shards"


def _cache_limit_bytes() -> float:
    text = os.environ.get("SHOWONCE_CACHE_GB", str(_DEFAULT_CACHE_GB))
    try:
        return float(text) * 1e9
    except ValueError as error:
        raise ShowonceError(f"SHOWONCE_CACHE_GB={text} must be a number, such as 50.") from error


def cached(name: str, fetch: Callable[[], bytes]) -> BinaryIO:
    """The open copy of what `fetch` gives. Of processes that share the cache, one fetches it."""
    path = _cache_folder() / name
    with suppress(FileNotFoundError):
        os.utime(path)  # the copies that were used longest ago go first
        return path.open("rb")
    from filelock import FileLock

    locks = path.with_name("locks")
    locks.mkdir(parents=True, exist_ok=True)
    with FileLock(locks / name[:2]):
        with suppress(FileNotFoundError):
            return path.open("rb")
        limit_bytes, content = _cache_limit_bytes(), fetch()
        with FileLock(locks / "room"):
            _shrink(path.parent, limit_bytes - len(content))
            write_atomically(path, content)
            return path.open("rb")


def forget(name: str) -> None:
    (_cache_folder() / name).unlink(missing_ok=True)


def _shrink(folder: Path, size_bytes: float) -> None:
    """A process that has a deleted copy open can still read it."""
    copies = [(path.stat(), path) for path in folder.iterdir() if path.is_file()]
    for status, path in sorted(copies, key=lambda copy: -copy[0].st_mtime_ns):
        size_bytes -= status.st_size
        if size_bytes < 0:
            path.unlink(missing_ok=True)
