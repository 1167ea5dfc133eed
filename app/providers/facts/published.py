"""Limits that OpenAI publishes, and that neither its list of models nor the price table gives."""

from ..catalog import Target

# The first prefix that matches holds.
_OLDER_OUTPUT = {
    "gpt-4.1": 32_768,
    "gpt-4o-2024-05-13": 4_096,
    "gpt-4o": 16_384,
    "gpt-4-turbo": 4_096,
    "gpt-3.5": 4_096,
    "o3": 100_000,
    "o4": 100_000,
}
_INPUT_BY_WINDOW = {400_000: 272_000, 1_000_000: 922_000, 1_050_000: 922_000}


def max_output(target: Target) -> int | None:
    name = target.model.removeprefix("openai/")
    if target.gpt_version >= (5, 0):
        return 16_384 if "-chat" in name else 128_000
    return next((most for start, most in _OLDER_OUTPUT.items() if name.startswith(start)), None)


def max_input(target: Target, window: int) -> int | None:
    """Since GPT-5, the room for the longest reply is kept whatever limit a request names."""
    return _INPUT_BY_WINDOW.get(window) if target.gpt_version >= (5, 0) else None
