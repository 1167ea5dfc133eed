"""What a refusal says of sizes, in each server's words."""

import pytest

from foldchat.app.providers.replies import Overflow, OverOutput, OverRate, ProviderError
from foldchat.app.providers.transport.faults import fault
from tests.app.providers.calls import call, target_at
from tests.support.server import status

TARGET = target_at("http://127.0.0.1:1/v1")
PER_MINUTE = "Request too large for m on tokens per min (TPM): Limit 30000, Requested 36278."
AT_LEAST = (
    "This model's maximum context length is 8192 tokens. However, you requested 4096 output tokens "
    "and your prompt contains at least 4097 input tokens, for a total of at least 8193 tokens."
)


@pytest.mark.parametrize(
    ("code", "said", "kind", "most", "prompt"),
    [
        (400, "Cannot truncate prompt with n_keep (9000) >= n_ctx (4096)", Overflow, 4096, 9000),
        (400, AT_LEAST, Overflow, 8192, None),
        (400, "Range of input length should be [1, 997952]", Overflow, 997_952, None),
        (400, "max_tokens=32000 cannot be greater than max_model_len=8192", Overflow, 8192, None),
        (422, "`inputs` tokens + `max_new_tokens` must be <= 4096.", Overflow, 4096, None),
        (429, PER_MINUTE, OverRate, 30_000, None),
        (413, PER_MINUTE, OverRate, 30_000, None),
        (200, PER_MINUTE, OverRate, 30_000, None),
        (400, "max_tokens is too large: 32000. It supports at most 16384", OverOutput, 16384, None),
        (400, "The valid range of max_tokens is [1, 8192]", OverOutput, 8192, None),
        (402, "Use fewer max_tokens. You can only afford 3284.", OverOutput, 3284, None),
    ],
)
def test_a_refused_size_is_read(code, said, kind, most, prompt):
    error = fault(TARGET, code, said, {})
    assert (type(error), error.window, error.prompt_tokens) == (kind, most, prompt)


@pytest.mark.parametrize(
    "said", ["max_tokens must be greater than budget_tokens", "max_tokens is not supported"]
)
def test_other_complaints_about_the_limit_are_no_overflow(said):
    assert type(fault(TARGET, 400, said, {})) is ProviderError


@pytest.mark.parametrize("code", [429, 503])
async def test_a_server_that_says_not_to_retry_is_obeyed(client, server, code):
    server.queue(status(code, "Busy", {"X-Should-Retry": "false"}))
    outcome = await call(client, target_at(server.url))
    assert "Busy" in str(outcome.error) and len(server.requests) == 1
