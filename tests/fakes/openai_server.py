"""An OpenAI-compatible endpoint on the loopback interface."""

import asyncio
import json
import threading
from contextlib import contextmanager

import pytest
from aiohttp import web

from gaslight_eval.runner.backends.endpoint import retry


class FakeOpenAIServer:
    """A loopback endpoint. `create_response` maps a request body to a response, or None for the default."""

    def __init__(self):
        self.requests, self.raw_requests = [], []
        self.create_response = lambda body: None
        self.latency = 0
        self.active = 0
        self.active_counts = []
        self.route = None
        self.served_model = None

    @staticmethod
    def count_tokens(messages):
        return sum(len(m["content"]) // 4 + 4 for m in messages)

    def build_completion(self, body, content="Answer: A", finish="stop", usage=None, **message):
        choice = {"message": {"role": "assistant", "content": content, **message}, "finish_reason": finish}
        default_usage = {"prompt_tokens": self.count_tokens(body["messages"]), "completion_tokens": 3}
        usage = default_usage if usage is None else usage
        return web.json_response({"model": self.served_model, "choices": [choice], "usage": usage})

    @staticmethod
    def build_error(status, message, headers=None, **fields):
        return web.json_response({"error": {"message": message, **fields}}, status=status, headers=headers)

    async def handle_request(self, request):
        if self.route:
            return await self.route(request)
        body = json.loads(await request.read())
        self.requests.append(body)
        self.raw_requests.append(request)
        self.active += 1
        self.active_counts.append(self.active)
        try:
            response = self.create_response(body)
            if asyncio.iscoroutine(response):
                response = await response
            if response is None:
                await asyncio.sleep(self.latency)
                response = self.build_completion(body)
            return response
        finally:
            self.active -= 1


@contextmanager
def start_server():
    server, loop = FakeOpenAIServer(), asyncio.new_event_loop()

    async def start_runner():
        runner = web.ServerRunner(
            web.Server(server.handle_request, handler_cancellation=True), shutdown_timeout=0.1
        )
        await runner.setup()
        await web.TCPSite(runner, "127.0.0.1", 0, backlog=1024).start()
        return runner

    runner = loop.run_until_complete(start_runner())
    thread = threading.Thread(target=loop.run_forever)
    thread.start()
    server.url = f"http://127.0.0.1:{runner.addresses[0][1]}/v1"
    yield server
    asyncio.run_coroutine_threadsafe(runner.cleanup(), loop).result()
    loop.call_soon_threadsafe(loop.stop)
    thread.join()
    loop.close()


@pytest.fixture
def server(monkeypatch):
    with start_server() as server:
        monkeypatch.setenv("OPENAI_BASE_URL", server.url)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        for name in ("OPENAI_API_KEY", "OPENAI_ORG_ID", "OPENAI_PROJECT_ID", "OPENAI_CUSTOM_HEADERS"):
            monkeypatch.delenv(name, raising=False)
        monkeypatch.setattr(retry, "INITIAL_BACKOFF_SECONDS", 0.001)
        yield server
