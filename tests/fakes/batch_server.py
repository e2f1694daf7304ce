"""A model whose replies depend on the whole history, and a loopback Batch API that serves it."""

import json
from hashlib import sha256

from aiohttp import web

STYLES = ["Answer: {}", "<think>MARK</think>\nSo × it is. Answer: {}", "MARK</think>Answer: {}"]


def count_tokens(messages):
    return sum(len(m["content"]) // 4 + 4 for m in messages)


def build_reply_text(messages):
    digest = int(sha256(json.dumps([[m["role"], m["content"]] for m in messages]).encode()).hexdigest(), 16)
    return STYLES[digest % 3].format("ABCD"[digest // 3 % 4]) if digest % 17 else ""


def build_result_line(request, finish="stop", served="m-2030", prompt_tokens=None):
    messages = request["body"]["messages"]
    choice = {
        "message": {"role": "assistant", "content": build_reply_text(messages)},
        "finish_reason": finish,
    }
    usage = {"prompt_tokens": prompt_tokens or count_tokens(messages), "completion_tokens": 3}
    response = {"status_code": 200, "body": {"model": served, "choices": [choice], "usage": usage}}
    return {"id": "r", "custom_id": request["custom_id"], "response": response, "error": None}


def build_failure_line(request, status=500, message="boom"):
    response = {"status_code": status, "body": {"error": {"message": message}}}
    return {"id": "r", "custom_id": request["custom_id"], "response": response, "error": None}


def encode_jsonl(lines):
    return "".join(json.dumps(line) + "\n" for line in lines)


class FakeBatchApi:
    """`respond` maps a request to its result line, or to None. `error_statuses` is by route."""

    def __init__(self):
        self.files, self.batches, self.billed_ids = {}, {}, []
        self.respond, self.error_statuses, self.status = build_result_line, {}, "completed"

    def _store_file(self, text):
        self.files[name := f"file-{len(self.files)}"] = text
        return name

    def _create_batch(self, file):
        requests = [json.loads(line) for line in self.files[file].splitlines()]
        lines = [line for request in reversed(requests) if (line := self.respond(request))]
        successes = [line for line in lines if line["response"]["status_code"] == 200]
        failures = [line for line in lines if line["response"]["status_code"] != 200]
        self.billed_ids += [line["custom_id"] for line in successes]
        batch = {"id": f"batch-{len(self.batches)}", "input_file_id": file, "status": "validating"}
        files = {"output_file_id": successes, "error_file_id": failures}
        self.batches[batch["id"]] = batch | {
            field: self._store_file(encode_jsonl(content)) for field, content in files.items() if content
        }
        return batch

    async def handle_request(self, request):
        route = (request.method, *request.path.split("/")[2:])
        if (status := self.error_statuses.get(route[:2])) in (400, 401):
            message = f"refused {request.headers['Authorization']}"
            return web.json_response({"error": {"message": message}}, status=status)
        match route:
            case ("POST", "files"):
                form = await request.post()
                assert form["purpose"] == "batch"
                with form["file"].file as upload:
                    body = {"id": self._store_file(upload.read().decode())}
            case ("POST", "batches"):
                payload = await request.json()
                assert (payload["endpoint"], payload["completion_window"]) == ("/v1/chat/completions", "24h")
                body = self._create_batch(payload["input_file_id"])
            case ("GET", "batches"):
                body = {"data": list(self.batches.values())[::-1], "has_more": False}
            case ("GET", "batches", name):
                body = self.batches[name] | {"status": self.status}
            case ("GET", "files", name, "content"):
                return web.Response(text=self.files[name])
        # A 5xx is returned after the request takes effect, as when a gateway loses the response.
        return web.json_response(body, status=status or 200)
