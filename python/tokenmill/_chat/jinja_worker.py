"""The process that _jinja.py starts. Its arguments are the caller's module path."""

import sys

if __name__ == "__main__":
    sys.path[:] = sys.argv[1:]

import contextlib
import datetime
import functools
import json
import resource
import signal
from collections.abc import Callable
from typing import Any, NoReturn

import jinja2
import jinja2.exceptions
import jinja2.ext
import jinja2.parser
import jinja2.sandbox
import jinja2.utils
from jinja2 import nodes

# What Python and Jinja2 may take for themselves, beside a template's own share.
BASE_MEMORY = 512 << 20

written = bytearray()
generated: list[tuple[int, int]] = []


class Generation(jinja2.ext.Extension):
    """The tag with which some templates mark what the model writes."""

    tags = {"generation"}  # noqa: RUF012

    def parse(self, parser: jinja2.parser.Parser) -> nodes.Node:
        next(parser.stream)
        body = parser.parse_statements(("name:endgeneration",), drop_needle=True)
        return nodes.CallBlock(self.call_method("_note"), [], [], body).set_lineno(
            parser.stream.current.lineno
        )

    def _note(self, caller: Callable[[], str]) -> str:
        text = caller()
        generated.append((len(written), len(written) + len(text.encode())))
        return text


class PublicNamespace(jinja2.utils.Namespace):
    """Python looks up private names on an object, and would find and call what a template stored there."""

    def __init__(self, /, *args: Any, **kwargs: Any) -> None:
        super().__init__()
        for name, value in dict(*args, **kwargs).items():
            self[name] = value

    def __setitem__(self, name: str, value: Any) -> None:
        if isinstance(name, str) and name.startswith("_"):
            raise jinja2.exceptions.SecurityError(f"a namespace cannot hold the private name {name!r}")
        super().__setitem__(name, value)


class DictMaker:
    """Stands in for `dict`, whose unbound methods would change objects that the sandbox keeps constant."""

    fromkeys = staticmethod(dict.fromkeys)

    def __call__(self, /, *args: Any, **kwargs: Any) -> dict[Any, Any]:
        return dict(*args, **kwargs)


def raise_exception(message: object) -> NoReturn:
    raise jinja2.TemplateError(str(message))


def tojson(
    value: Any,
    ensure_ascii: bool = False,
    indent: Any = None,
    separators: Any = None,
    sort_keys: bool = False,
) -> str:
    return json.dumps(
        value, ensure_ascii=ensure_ascii, indent=indent, separators=separators, sort_keys=sort_keys
    )


@functools.lru_cache(maxsize=8)
def compiled(source: str) -> jinja2.Template:
    environment = jinja2.sandbox.ImmutableSandboxedEnvironment(
        trim_blocks=True, lstrip_blocks=True, extensions=[Generation, jinja2.ext.loopcontrols]
    )
    environment.filters["tojson"] = tojson
    environment.globals["dict"] = DictMaker()
    environment.globals["namespace"] = PublicNamespace
    environment.globals["raise_exception"] = raise_exception
    return environment.from_string(source)


@functools.cache
def mapped_at_start() -> int:
    """A preloaded allocator or sanitizer reserves far more addresses than any limit would leave."""
    with contextlib.suppress(OSError), open("/proc/self/statm") as pages:
        return int(pages.read().split()[0]) * resource.getpagesize()
    return 0


def limit_memory(most: int | None) -> None:
    hard = resource.getrlimit(resource.RLIMIT_AS)[1]
    with contextlib.suppress(ValueError):  # The caller's own limit is lower still.
        resource.setrlimit(resource.RLIMIT_AS, (hard if most is None else most, hard))


def answer(request: dict[str, Any]) -> dict[str, Any]:
    written.clear()
    generated.clear()
    # This signal ends the process even inside one long operation, and counts only time on a core.
    signal.setitimer(signal.ITIMER_PROF, request["seconds"])
    limit_memory(mapped_at_start() + BASE_MEMORY + request["memory_bytes"])
    notes = {}

    def strftime_now(format: str) -> str:
        notes["told_time"] = True
        return datetime.datetime.fromisoformat(request["now"]).strftime(format)

    try:
        template = compiled(request["template"])
        for text in template.generate({"strftime_now": strftime_now, **request["variables"]}):
            written.extend(text.encode())
            if len(written) > request["output_bytes"]:
                return {"limit": "it writes too much"}
        return {"text": written.decode(), "generated": generated, **notes}
    except MemoryError:
        return {"limit": "it needs too much memory"}
    except Exception as error:
        place = f"line {error.lineno}: " if isinstance(error, jinja2.TemplateSyntaxError) else ""
        return {"error": (place + str(error))[:1000].encode(errors="replace").decode()}
    finally:
        limit_memory(None)
        signal.setitimer(signal.ITIMER_PROF, 0)


if __name__ == "__main__":
    with contextlib.suppress(BrokenPipeError):
        for line in sys.stdin.buffer:
            print(json.dumps(answer(json.loads(line))), flush=True)
