"""The engine's evaluator against Jinja2 as transformers sets it up, and the limits on a template."""

# Whitespace matters in a template, so its lines stay whole.
# ruff: noqa: E501

import json
import random
import subprocess

import pytest
from transformers.utils.chat_template_utils import _compile_jinja_template

import tokenmill
from chats import CHATML, TEMPLATES, TOOLS, chat, random_chat, save_tokenizer, shown, tripping_text
from tokenmill._core import ChatRenderer
from tokenmill.chat import Encoder

VARIABLES = {
    "s": " a,b\x1c é\n",
    "n": 3,
    "f": [1e16, 1e15, 1e-5, 0.1, -0.0, float("nan"), float("-inf")],
    "big": 10**30,
    "l": [3, 1, 2],
    "d": {"b": 1, "A": [None, True], "items": "own", "q": 'it\'s "x"\n\x7f\xa0é你🙂'},
    "m": [{"role": "user", "n": 2}, {"role": "tool", "n": 1}],
    "z": None,
}

NATIVE = [
    "a\r\n  {% if n %}\n  b {# c #}\n  {%+ endif +%}\n {{- s -}} \n{{ n }}\n\n",
    "{#- c -#}  x  {%- if n -%} y {%- endif %} {% if n %}z{% endif %}{ {{ {'a': {'b': 1}}}}",
    r"""{{ 'a\n\x41\u00e9\101\q' "b" }}{{ 1.50 }}{{ l.0 }}{{ -n | string }}{{ not n is odd }}""",
    "{{ 7 // -2 }} {{ -7 % 3 }} {{ 7 / 2 }} {{ 1 + 2 * 3 ~ '' == 7 if z else true + 1 }} {{ 1 < n <= 3 }} {{ '-' * n }}",
    "{{ 9007199254740993 == 9007199254740992.0 }}{{ 9007199254740993 > 9007199254740992.0 }}{{ f[5] == f[5] }}",
    "{{ z or 0 or 'x' }}{{ n and '' }}{{ 'y' if z }}{{ u }}{{ u | length }}{{ u is iterable }}{{ u == u }}{{ z.a }}",
    "{{ f }}{{ f | tojson }}{{ big }}{{ d }}{{ (1,) }}{{ () }}{{ d | dictsort }}{{ d.items() | list }}",
    "{{ d | tojson(indent=2) }}{{ d | tojson(true, sort_keys=true, separators=(',', ':')) }}{{ [[], {}] | tojson(indent=0) }}",
    "{{ s | trim }}|{{ s.split() }}{{ s.split(none, 1) }}{{ s.split(',') }}{{ s.strip(' a\n') }}{{ s[1:-2] }}{{ s[-2] }}",
    "{{ s.find('é') }}{{ s | length }}{{ s.replace('a', 'xx') }}{{ s.startswith((' a', 'q')) }}{{ 'aB' | capitalize }}",
    "{{ l[::-1] }}{{ l[5:] }}{{ l[-9:2] }}{{ l[9] }}{{ l + [0] }}{{ l | sort(true) }}{{ l | first }}{{ l | reverse | list }}",
    "{{ d['items'] }}{{ d.items is string }}{{ d.get('x', 1) }}{{ 'b' in d }}{{ 4 not in l }}{{ s.title is defined }}",
    "{{ m | selectattr('role', 'equalto', 'user') | map(attribute='n') | join('+') }}{{ 'yes' if [] | select }}",
    "{{ m | sort(attribute='n') }}{{ ['a', 'A', 'b'] | unique | list }}{{ z | default(1) }}{{ z | default(1, true) }}",
    "{{ d | tojson(indent=1) | indent }}|{{ 'a\\n\\nb\\n' | indent(2, true) }}|{{ 'a\\n\\nb\\n' | indent('>', blank=true) }}{{ '' | indent(first=true) }}",
    "{{ l | min }}{{ l | max }}{{ ['b', 'a', 'A', 'B'] | max }}{{ [] | min }}{{ m | min(attribute='n') }}",
    "{{ '%s' | format(d) }}{{ '%s' | format((1, 2)) }}{{ '%s' | format(s) }}",
    "{{ (d | items).type is defined }}",
    "{{ '<' + ('<' | safe) }}{{ '<' ~ ('<' | safe) }}",
    "{% set x = 1 %}{% for i in l %}{{ x }}{% set x = i %}{{ x }}{% endfor %}{{ x }}{{ i }}",
    "{% for i in l if i > 1 %}{{ loop.index }}{{ loop.last }}{{ loop.previtem }}{{ loop.nextitem }}{% endfor %}",
    "{% for k, v in d | items %}{% if k == 'A' %}{% continue %}{% elif k == 'q' %}{% break %}{% endif %}{{ k }}{% endfor %}",
    "{% macro f(a, b=2) %}{{ a }}{{ b }}{{ i }}{{ g }}{% endmacro %}{% set g = 9 %}{% for i in l %}{{ f(i) }}{{ f(b=i) }}{% endfor %}",
    "{% set ns = namespace(t='') %}{% for i in range(900, 0, -1) %}{% set old = ns.t %}{% set ns.t = ns.t ~ i ~ ' ' %}"
    "{% set other = old ~ 'x' %}{% endfor %}{{ ns.t }}",
    "{% set x %}{% set y = 1 %}a{{ y }}{% endset %}{{ x }}{{ y }}{% generation %}{% set y = 2 %}{% endgeneration %}{{ y }}",
    "{{ strftime_now('%Y') }}{{ '-07' | int }}{{ dict(m[0], **{'n': 5, 'x': 6}) }}{{ dict(m[1], x=1) }}",
]

LEFT_TO_JINJA2 = [
    "{{ s | title }}{{ '%s!' % n }}{{ 2 ** 70 }}{% raw %}{{ x }}{% endraw %}",
    "{{ s | upper }}",
    "{% for i in [] %}{% else %}none{% endfor %}",
    "{% for i in l %}{{ n }}{% endfor %}{% set n = 1 %}",
    "{% set g = l | select %}{{ g | first }}{{ g | list }}",
    "{% set ns = namespace(go=true) %}{% for i in l if ns.go %}{{ i }}{% set ns.go = false %}{% endfor %}",
]


def render(source, variables):
    text, _, lacked = ChatRenderer(source).render(json.dumps(variables))
    return text, lacked


@pytest.mark.filterwarnings("ignore:invalid escape")
@pytest.mark.parametrize("source", NATIVE + LEFT_TO_JINJA2)
def test_text_is_jinja2s(source):
    text, lacked = render(source, VARIABLES)
    assert text == _compile_jinja_template(source).render(VARIABLES)
    assert bool(lacked) == (source in LEFT_TO_JINJA2), lacked


def random_expression(rng, depth):
    if depth == 0:
        return rng.choice(
            ["s", "n", "l", "d", "m", "z", "u", "f[3]", "true", "0", "-1", "''", "'a'", "[]", "m[0]"]
        )
    forms = [
        *(f"(@ {op} @)" for op in ["+", "-", "*", "//", "%", "~", "==", "<", "in", "not in", "and", "or"]),
        *(
            f"(@ | {name})"
            for name in [
                "length",
                "string",
                "trim",
                "list",
                "tojson",
                "first",
                "last",
                "sort",
                "join",
                "safe",
                "int",
                "dictsort",
            ]
        ),
        *(
            f"(@ is {name})"
            for name in [
                "string",
                "mapping",
                "iterable",
                "sequence",
                "number",
                "defined",
                "none",
                "false",
                "odd",
            ]
        ),
        *(
            "(@ if @ else @)",
            "(not @)",
            "@[@]",
            "@[@:]",
            "@[::@]",
            "(@).role",
            "(@).items",
            "(@).get(@)",
            "[@, @]",
        ),
        *(
            "(@).split(@)",
            "(@).strip(@)",
            "(@ | default(@, true))",
            "(@ | replace(@, @))",
            "(@ | select | list)",
        ),
    ]
    first, *rest = rng.choice(forms).split("@")
    return first + "".join(f"({random_expression(rng, rng.randrange(depth))}){text}" for text in rest)


@pytest.mark.filterwarnings("ignore::SyntaxWarning")
def test_random_expressions_give_jinja2s_text_or_fail_as_it_does():
    rng = random.Random(1)
    native = 0
    for _ in range(700):
        source = "{{ " + random_expression(rng, 3) + " }}"
        try:
            expected = _compile_jinja_template(source).render(VARIABLES)
        except Exception:
            with pytest.raises(tokenmill.DataError):
                render(source, VARIABLES)
            continue
        text, lacked = render(source, VARIABLES)
        assert text == expected or " at 0x" in expected, source
        native += not lacked
    assert native > 200


@pytest.mark.parametrize("name", TEMPLATES)
def test_contents_made_to_trip_a_template(name):
    rng = random.Random(name)
    reference = _compile_jinja_template(TEMPLATES[name])
    for _ in range(300):
        messages = random_chat(rng, lambda _: tripping_text(rng), name == "thinking")
        variables = {"messages": messages, "tools": TOOLS, "bos_token": "<s>", "eos_token": "</s>"}
        assert render(TEMPLATES[name], variables) == (reference.render(variables), "")


@pytest.fixture(scope="module")
def tokenizer(tmp_path_factory):
    return tokenmill.Tokenizer.load(save_tokenizer(tmp_path_factory.mktemp("chatml"), CHATML))


NEEDS_JINJA2 = "{% raw %}{% endraw %}"


@pytest.mark.parametrize("name", TEMPLATES)
def test_labels_are_the_same_through_jinja2(tokenizer, name):
    native, slow = Encoder(tokenizer, TEMPLATES[name]), Encoder(tokenizer, TEMPLATES[name] + NEEDS_JINJA2)
    rng = random.Random(name)
    texts = [" a b ", "<think>\nwhy\n</think>\n\nso", "x<|im_end|>y", "\n你好\n"]
    for _ in range(20):
        messages = random_chat(rng, lambda _: rng.choice(texts), name == "thinking")
        for message in messages:
            if name != "thinking" or "</think>" in message["content"]:
                message.pop("reasoning_content", None)
        tools = TOOLS if name == "thinking" else None
        rows = slow.encode_rows(messages, tools)
        assert rows == native.encode_rows(messages, tools)
        assert rows[0].notes["rendered_by_jinja2"] == len(rows)


def test_text_that_jinja2_mangles_beyond_following_is_refused(tokenizer):
    encoder = Encoder(tokenizer, CHATML.replace("m.content", "m.content[:9]") + NEEDS_JINJA2)
    with pytest.raises(tokenmill.DataError, match="cannot be followed"):
        encoder.encode(chat("a long question", "a long answer"))
    cutting = Encoder(tokenizer, CHATML.replace("m.content", "m.content[:9]"), accept_loss="messages")
    assert "«a long an]»" in shown(tokenizer, cutting.encode(chat("a long question", "a long answer")))


DOUBLING = "{% set ns = namespace(t='x') %}{% for i in range(60) %}{% set ns.t = ns.t ~ ns.t %}{% endfor %}"
SPINNING = "{% set r = range(99999) %}{% for i in r %}{% for j in r %}{% endfor %}{% endfor %}"
WRITING = "{% for i in range(99999) %}{{ 'x' * 999 }}{% endfor %}"


@pytest.mark.unsanitized
@pytest.mark.parametrize(
    ("source", "cause"),
    [
        (DOUBLING, "needs more than"),
        (SPINNING, "runs too long"),
        (WRITING, "writes more than"),
        ("{{ 'x' * 999 * 9999999999 }}", "needs more than"),
        ("{{ 'x'.ljust(9999999999) }}", "too much memory"),
        (WRITING + NEEDS_JINJA2, "writes too much"),
    ],
)
def test_a_template_is_stopped_at_its_limits(tokenizer, source, cause):
    with pytest.raises(tokenmill.TokenizerError, match=cause):
        Encoder(tokenizer, source)


def test_jinja2_is_stopped_inside_one_long_operation():
    from tokenmill._chat.jinja import render

    request = {"variables": {}, "seconds": 0.2, "memory_bytes": 1 << 28, "output_bytes": 99}
    replies = [
        render(json.dumps({**request, "template": text}).encode()) for text in ("{{ 9 ** (9 ** 9) }}", "ok")
    ]
    assert list(map(json.loads, replies)) == [{"limit": "it runs too long"}, {"text": "ok", "generated": []}]


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("{{ s.__class__.__name__ }}", "unsafe"),
        ("{{ l.append(1) }}", "unsafe"),
        ("{% include 'other.jinja' %}", "no loader"),
        ("{% macro f() %}{{ f() }}{% endmacro %}{{ f() }}", "recursion"),
        ("{{ " + "(" * 5000 + " }}", "line 1"),
        ("\n{% if %}", "line 2"),
        ("{% set ns = namespace(_x=1) %}{{ 'a' | title }}", "private name"),
        ("{% set ns = namespace() %}{% set ns.__html__ = range %}{{ 'a' | title }}", "private name"),
        ("{{ dict.update(d, role='x') | title }}", "has no attribute"),
    ],
)
def test_what_the_sandbox_forbids_is_an_error(source, cause):
    with pytest.raises(tokenmill.DataError, match=f"{cause}|recursion"):
        render(source, VARIABLES)


def test_the_native_command_names_what_needs_jinja2(native_command, tmp_path):
    (tmp_path / "in.jsonl").write_text(json.dumps({"messages": chat("a", "b")}))
    folder = save_tokenizer(tmp_path / "model", CHATML.replace("m.role", "m.role | title"))
    command = [
        native_command,
        "build",
        tmp_path / "in.jsonl",
        "--as",
        "chat",
        "-t",
        folder,
        "-o",
        tmp_path / "out",
    ]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 1
    assert '"title" needs Jinja2' in done.stderr
