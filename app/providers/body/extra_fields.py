"""The user's own fields, for a provider that is sent both Chat Completions and Responses.

Each of the two refuses the other's names, so a field is respelled for the request that it goes in.
"""

from ..catalog import Target
from ..protocols.request import Json

# Where Responses keeps a field of Chat Completions.
_NESTED = {
    "reasoning_effort": ("reasoning", "effort"),
    "verbosity": ("text", "verbosity"),
    "response_format": ("text", "format"),
}
_ONLY_CHAT = (
    *("frequency_penalty", "presence_penalty", "logit_bias", "logprobs", "n", "seed", "stop"),
    *("prediction", "modalities", "audio", "stream_options", "web_search_options"),
)
_ONLY_RESPONSES = ("reasoning", "text", "include", "truncation", "max_tool_calls", "background")


def extra_body(target: Target) -> Json:
    provider = target.provider
    if not {"openai", "responses"} <= {provider.protocol, provider.tools_protocol, target.protocol}:
        return provider.extra_body
    if target.protocol == "responses":
        return _for_responses(provider.extra_body)
    return _for_chat(provider.extra_body, provider.max_tokens_field)


def merged(body: Json, extra: Json) -> Json:
    """Tables merge, so that an Ollama option of the user's does not wipe out `num_ctx`."""
    both = dict(body)
    for field, value in extra.items():
        are_tables = isinstance(value, dict) and isinstance(body.get(field), dict)
        both[field] = merged(body[field], value) if are_tables else value
    return both


def _for_responses(given: Json) -> Json:
    sent: Json = {}
    for field, value in given.items():
        if field == "response_format" and isinstance(value, dict):
            schema = value.get("json_schema")
            value = {"type": "json_schema", **schema} if isinstance(schema, dict) else value
        if field in _NESTED:
            table, name = _NESTED[field]
            sent = merged({table: {name: value}}, sent)
        elif field in ("max_tokens", "max_completion_tokens"):
            sent.setdefault("max_output_tokens", value)
        elif field not in _ONLY_CHAT:
            sent = merged(sent, {field: value})
    return sent


def _for_chat(given: Json, max_tokens_field: str) -> Json:
    sent = {field: value for field, value in given.items() if field not in _ONLY_RESPONSES}
    if "max_output_tokens" in sent:
        sent.setdefault(max_tokens_field, sent.pop("max_output_tokens"))
    for field, (table, name) in _NESTED.items():
        if isinstance(given.get(table), dict) and (value := given[table].get(name)):
            if isinstance(value, dict) and "schema" in value:
                schema = {key: each for key, each in value.items() if key != "type"}
                value = {"type": "json_schema", "json_schema": schema}
            sent.setdefault(field, value)
    return sent
