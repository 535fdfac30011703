"""Parts a URL from its credentials. Where they could end in two places, neither candidate is shown."""

import ipaddress
import re
from typing import NamedTuple
from urllib.parse import parse_qsl, unquote, urlsplit

_WEB = ("http", "https")
# A bucket has no port, so here a colon starts a secret, which may hold anything.
_STORES = ("s3", "s3a", "gs", "gcs", "hf", "az", "abfs", "abfss", "oss")
# The names in the signed URLs of S3, CloudFront, GCS and Azure.
_SIGNING = "x-amz-[\\w-]+|x-goog-[\\w-]+|awsaccesskeyid|expires|googleaccessid|key-pair-id|policy|signature"
_SIGNING += "|se|sig|sp|spr|sr|st|sv"
_SECRET_QUERY = re.compile(rf"\?(.*&)?({_SIGNING}|[\w-]*(token|secret|key|password))=", re.IGNORECASE)
_NEXT_LINK = re.compile(r"::(?=[\w+-]+://)")
_REMEDY = (
    "\n  In a user or password, write / ? # @ [ ] as %2F %3F %23 %40 %5B %5D. After them, write @ as %40."
)


class Url(NamedTuple):
    scheme: str
    # USER:PASSWORD@ as it was written, or nothing.
    login: str
    user: str
    password: str
    # Without the user and password.
    address: str
    shown: str

    @property
    def is_web(self) -> bool:
        return self.scheme in _WEB

    @property
    def is_masked(self) -> bool:
        """Whether its host and path may be parts of a password."""
        return self.shown.startswith(f"{self.scheme}://...")


def parse(url: str) -> Url:
    """Raises a ValueError that repeats nothing of the URL."""
    if _NEXT_LINK.search(url):
        raise ValueError("chained URLs are not supported")
    scheme, mark, rest = url.partition("://")
    if not mark or not re.fullmatch(r"[\w+-]+", scheme):
        raise ValueError(
            "a URL starts with its scheme and two slashes\n  Pass it as a string, and not as a path."
        )
    scheme = scheme.lower()
    if scheme not in _WEB and _SECRET_QUERY.search(rest):
        raise ValueError(f"{scheme}:// takes no credentials in a query")
    if scheme in _WEB + _STORES and rest.startswith("/"):
        raise ValueError("a URL has two slashes after its scheme, and this one has more")
    login = _store_login(scheme, rest) if scheme in _STORES else _login(rest)
    if login is None or (scheme not in _WEB and scheme not in _STORES and _may_run_on(rest)):
        raise ValueError(f"it is unclear where this URL's credentials end{_REMEDY}")
    place = shown = rest.removeprefix(login)
    if scheme in _WEB:
        shown = re.split("[?#]", place)[0]
        if _may_run_on(rest):
            shown = "..." if "@" in place.removeprefix(shown) else f"...{shown.rpartition('@')[2]}"
    elif login:
        place = shown = re.sub("%(25)?((?:25)*40)", lambda m: f"%{m[2]}" if m[1] else "@", place)
    user, _, password = login.removesuffix("@").partition(":")
    return Url(scheme, login, unquote(user), unquote(password), f"{scheme}://{place}", f"{scheme}://{shown}")


def _login(rest: str) -> str | None:
    """The leading USER:PASSWORD@, as the standard has it. None if the URL is malformed."""
    try:
        parts = urlsplit(f"//{rest}")
        parts.port  # noqa: B018 (raises unless it is a number)
    except ValueError:
        return None
    # urlsplit() drops tabs and line ends.
    return "".join(parts.netloc.rpartition("@")[:2]) if rest.startswith(parts.netloc) else None


def _may_run_on(rest: str) -> bool:
    """Whether a later @ could end a password that has a bare slash in it, as in me:7/a@host/file."""
    parts = urlsplit(f"//{rest}")
    if ":" not in parts.netloc or not re.search("@[^/?#@]*[/.:]", rest.removeprefix(parts.netloc)):
        return False
    try:
        ipaddress.ip_address(parts.hostname or "")
    except ValueError:
        return parts.hostname != "localhost"
    return False


def _store_login(scheme: str, rest: str) -> str | None:
    """Secret keys have slashes in them, which users do not escape, so urlsplit() would end them early."""
    first = rest.partition("/")[0]
    if ":" not in first or rest.startswith("arn:"):
        # In hf://name@revision, the part before the @ is no user.
        is_revision = scheme == "hf" and not re.match("hf_|.*@(datasets|models|spaces|buckets)$", first)
        return "" if is_revision else "".join(first.rpartition("@")[:2])
    if scheme == "hf" and re.match("[^@]*@(datasets|models|spaces|buckets)/", rest):
        return rest[: rest.index("@") + 1]
    login, mark, _ = rest.rpartition("@")
    is_clear = mark and "/" not in login.partition(":")[2].partition("@")[2]
    return login + mark if is_clear else None


def shown(url: str) -> str:
    """What may be printed and stored."""
    links = []
    for link in _NEXT_LINK.split(url):
        scheme, mark, rest = link.partition(":/")
        try:
            before, chain, last = scheme.rpartition("::")
            links.append(before + chain + parse(last + mark + rest).shown if mark else link)
        except ValueError:
            return "::".join([*links, f"{scheme.strip().lower()}://..."])
        # What follows may be a part of a query.
        if re.search("[?#]", link):
            break
    return "::".join(links)


def is_named_by_query(url: str) -> bool:
    """Whether shown() leaves out something that may say which file is meant. A signature does not."""
    parsed = parse(url)
    query = parse_qsl(urlsplit(parsed.address).query, keep_blank_values=True) if parsed.is_web else []
    return parsed.is_masked or not all(re.fullmatch(_SIGNING, name.lower()) for name, _ in query)


def join(folder: str, name: str) -> str:
    """The URL of a file in a folder, with the folder's credentials."""
    try:
        parsed = parse(folder)
    except ValueError:
        return folder  # Its first use says why it is refused.
    path = re.split("[?#]", folder)[0] if parsed.is_web else folder
    if not parsed.is_web and parsed.login:
        name = re.sub("%(?=(25)*40)", "%25", name).replace("@", "%40")
    return f"{path.removesuffix('/')}/{name}{folder.removeprefix(path)}"
