"""One question to a Messages API server. Importing this module takes over a second: do so in a worker thread."""

import asyncio
import json
import logging
import os
import re

import anthropic
import httpx2
from anthropic.types import Message

from approvald.assessor.key import BASE_URL
from approvald.assessor.opinion import ANSWER_SCHEMA, ModelFailure, Opinion, read_answer
from approvald.assessor.question import INSTRUCTIONS

DEFAULT_URL = "https://api.anthropic.com"
# Thinking counts against the limit, and some models think unless told otherwise.
MAX_TOKENS = 4096
STATUS_MEANINGS = {
    401: "the API key was rejected",
    403: "the API key may not use this model",
    404: "the server does not know this model",
    429: "the rate limit was reached",
    529: "the API is overloaded",
}

# Otherwise each request's URL is logged, with any password in it.
logging.getLogger("httpx2").setLevel(logging.WARNING)


class Model:
    def __init__(self, name: str, key: str, base_url: str | None) -> None:
        self._name = name
        if not re.fullmatch(r"[ -~]+", key):
            raise ModelFailure("the API key holds a character that no key has, such as a curly quote")
        if base_url and not base_url.lower().startswith(("http://", "https://")):
            raise ModelFailure("its base URL must start with http:// or https://")
        if (base_url or DEFAULT_URL) != (os.environ.get(BASE_URL) or DEFAULT_URL):
            # These credentials are for the environment's server, and the SDK would send them to any.
            os.environ.pop("ANTHROPIC_CUSTOM_HEADERS", None)
        try:
            self._messages = anthropic.AsyncAnthropic(
                api_key=key,
                base_url=base_url or DEFAULT_URL,
                max_retries=0,  # Asking the person is quicker than backing off.
                timeout=None,  # The SDK's timeout is for each read, which a server that drips bytes never trips.
                open_telemetry=False,
                # A redirect would carry the key to another host.
                http_client=anthropic.DefaultAsyncHttpxClient(follow_redirects=False),
            ).messages.with_raw_response
        except (ValueError, ImportError, OSError, httpx2.InvalidURL) as error:
            raise ModelFailure(f"its URL, proxy or certificate settings are unusable ({error})") from None

    async def ask(self, question: str, timeout: float) -> Opinion:
        """Raises ModelFailure for anything but a complete, well-formed answer."""
        try:
            async with asyncio.timeout(timeout):
                response = await self._messages.create(
                    model=self._name,
                    max_tokens=MAX_TOKENS,
                    system=INSTRUCTIONS,
                    messages=[{"role": "user", "content": question}],
                    output_config={"format": {"type": "json_schema", "schema": ANSWER_SCHEMA}},
                )
                # The SDK does not validate what it parses, and a proxy may send anything.
                message = Message.model_validate(json.loads(await response.read()))
        except TimeoutError:
            raise ModelFailure(f"no answer within {timeout:g} s") from None
        except anthropic.APIStatusError as error:
            # The server's own words are left out: they may quote the key.
            meaning = STATUS_MEANINGS.get(error.status_code, "the request failed")
            raise ModelFailure(f"{meaning} (HTTP {error.status_code})") from None
        except anthropic.AnthropicError:
            raise ModelFailure("the server could not be reached") from None
        except (ValueError, RecursionError):
            raise ModelFailure("the server does not speak the Messages API") from None

        if message.stop_reason != "end_turn":
            raise ModelFailure(f"the answer was not finished ({message.stop_reason})")
        judgment, reason = read_answer("".join(block.text for block in message.content if block.type == "text"))
        return Opinion(judgment, reason, message.usage.input_tokens, message.usage.output_tokens)
