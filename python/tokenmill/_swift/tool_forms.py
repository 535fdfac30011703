"""The ways in which models want a tool or an argument spelled, as Jinja. The converter tries each."""

# Expressions over `tool`, which is in OpenAI's form.
TOOL_FORMS = (
    "tool | tojson",
    "tool | tojson(indent=4)",
    "tool.function | tojson",
    "tool.function | tojson(indent=4)",
    "tool.function | string",
    "tool.function.name",
    "tool.function.name_for_model or tool.function.name",
    "tool.function.name_for_human or tool.function.name_for_model or tool.function.name",
    "tool.function.get('description', '')",
    "tool.function.get('parameters', {}) | tojson",
    "declaration(tool.function)",
    "function_tags(tool.function)",
    "typescript(tool.function)",
)

# Expressions over an argument's `value`, each with the arguments that are written.
VALUE_FORMS = (
    ("value if value is string else value | tojson", "call.arguments.items()"),
    ("value", "call.arguments.items()"),
    ("value | tojson if value is iterable and value is not string else value", "call.arguments.items()"),
    (
        "value | tojson(ensure_ascii=true) if value is iterable and value is not string else value",
        "call.arguments.items()",
    ),
    ("character_data(value)", "call.arguments.items()"),
    ("quoted(value, false)", "call.arguments | dictsort(true)"),
    ("nested_tags(value)", "call.arguments.items() | rejectattr(1, 'none') | list"),
)

_MACROS = {
    # Gemma 4's notation for data, and its declaration of a function.
    "quoted(value, quotes_keys=true)": """
{%- if value is string %}{{ '<|"|>' ~ value ~ '<|"|>' }}
{%- elif value is mapping %}{{ '{' }}
  {%- for key, one in value | dictsort(true) %}
    {{- ('' if loop.first else ',') ~ (quoted(key) if quotes_keys else key) ~ ':' }}
    {{- quoted(one, quotes_keys) }}
  {%- endfor %}{{ '}' }}
{%- elif value is iterable %}{{ '[' }}
  {%- for one in value %}{{ ('' if loop.first else ',') ~ quoted(one, quotes_keys) }}{% endfor %}{{ ']' }}
{%- else %}{{ value | tojson }}{% endif %}""",
    "declared_items(items)": """
{%- for key, one in items | dictsort(true) | rejectattr(1, 'none') | list %}
  {{- ('' if loop.first else ',') ~ key ~ ':' }}
  {%- if key == 'properties' and one is mapping %}{{ declared(one) }}
  {%- elif key == 'type' %}{{ quoted(one | upper if one is string else one | map('upper') | list) }}
  {%- else %}{{ quoted(one) }}{% endif %}
{%- endfor %}""",
    "declared(properties, skipped=[])": """
{{- '{' }}
{%- for key, one in properties | dictsort(true) | selectattr(1, 'mapping')
                 | rejectattr(0, 'in', skipped) | list %}
  {%- set kind = one.get('type') | upper if one.get('type') is string else '' %}
  {{- ('' if loop.first else ',') ~ key ~ ':{' }}
  {{- 'description:' ~ quoted(one.description | string) ~ ',' if one.description else '' }}
  {{- 'enum:' ~ quoted(one.enum) ~ ',' if kind == 'STRING' and one.enum else '' }}
  {%- if kind == 'ARRAY' and one.get('items') is mapping and one.get('items') %}
    {{- 'items:{' ~ declared_items(one.get('items')) ~ '},' }}
  {%- endif %}
  {{- 'nullable:true,' if one.nullable else '' }}
  {%- if kind == 'OBJECT' %}
    {%- set known = ['description', 'type', 'properties', 'required', 'nullable'] %}
    {{- 'properties:' ~ (declared(one.properties) if one.properties is mapping else declared(one, known)) }}
    {{- ',' }}
    {{- 'required:' ~ quoted(one.required) ~ ',' if one.required else '' }}
  {%- endif %}
  {{- 'type:' ~ quoted(kind) ~ '}' }}
{%- endfor %}{{ '}' }}""",
    "declaration(function)": """
{%- set schema = function.parameters or {} %}
{%- set parts = ['properties:' ~ declared(schema.properties) if schema.properties else '',
                 'required:' ~ quoted(schema.required) if schema.required else '',
                 'type:' ~ quoted(schema.type | upper) if schema.type is string and schema.type else '']
                | select | join(',') %}
{{- function.name ~ '{description:' ~ quoted(function.description or '') }}
{{- (',parameters:{' ~ parts ~ '}' if parts else '') ~ '}' }}""",
    # Qwen3-Coder's description of a function.
    "other_tags(fields, known)": r"""
{%- for key, one in (fields.items() if fields is mapping else []) %}
  {{- '' if key in known else '\n<' ~ key ~ '>' ~ one | tojson ~ '</' ~ key ~ '>' }}
{%- endfor %}""",
    "description_tag(fields)": r"""
{{- '\n<description>' ~ fields.description.strip() ~ '</description>'
    if 'description' in fields else '' }}""",
    "function_tags(function)": r"""
{%- set schema = function.get('parameters') %}
{{- '<name>' ~ function.name ~ '</name>' ~ description_tag(function) ~ '\n<parameters>' }}
{%- set has_properties = schema is mapping and schema.properties is mapping %}
{%- for key, one in (schema.properties.items() if has_properties else []) %}
  {{- '\n<parameter>\n<name>' ~ key ~ '</name>' }}
  {{- ('\n<type>' ~ one.type ~ '</type>' if 'type' in one else '') }}
  {{- description_tag(one) ~ other_tags(one, ['name', 'type', 'description']) ~ '\n</parameter>' }}
{%- endfor %}
{{- other_tags(schema, ['type', 'properties']) ~ '\n</parameters>' }}
{{- other_tags(function, ['type', 'name', 'description', 'parameters']) }}""",
    # Kimi's.
    "typescript(function)": r"""
{%- set properties = function.get('parameters', {}).get('properties', {}) %}
{{- ('// ' ~ function.description ~ '\n' if function.description else '') }}
{{- 'type ' ~ (function.name_for_model or function.name) ~ ' = (_: {' ~ ('\n' if properties else '') }}
{%- for key, one in properties.items() %}
  {%- set kind = {'integer': 'number', 'array': 'any[]'}.get(one.get('type', ''), one.get('type', '')) %}
  {{- ('  // ' ~ one.description ~ '\n' if one.description else '') ~ '  ' ~ key ~ ': ' }}
  {{- (kind if kind in ['string', 'number', 'boolean', 'any[]', 'object', 'null'] else 'any') }}
  {{- '\n' if loop.last else ',\n' }}
{%- endfor %}{{ '}) => any;' }}""",
    # MiniCPM 5's and MiniMax M3's values.
    "character_data(value)": r"""
{%- if value is not string %}{{ value | tojson }}
{%- elif '<' in value or '&' in value or '\n' in value %}{{ '<![CDATA[' ~ value ~ ']]>' }}
{%- else %}{{ value }}{% endif %}""",
    "nested_tags(value)": """
{%- set space = ']<]minimax[>[<' %}
{%- if value is mapping %}
  {%- for key, one in value.items() | rejectattr(1, 'none') %}
    {{- space ~ key ~ '>' ~ nested_tags(one) ~ space ~ '/' ~ key ~ '>' }}
  {%- endfor %}
{%- elif value is string %}{{ value }}
{%- elif value is iterable %}
  {%- for one in value %}{{ space ~ 'item>' ~ nested_tags(one) ~ space ~ '/item>' }}{% endfor %}
{%- elif value is not none %}{{ value | tojson }}{% endif %}""",
}


def with_macros(source: str) -> str:
    """The source, after the macros that it needs."""
    missing = dict(_MACROS)
    while used := [one for one in missing if one.partition("(")[0] + "(" in source]:
        for signature in used:
            source = f"{{% macro {signature} %}}{missing.pop(signature)}{{% endmacro %}}{source}"
    return source
