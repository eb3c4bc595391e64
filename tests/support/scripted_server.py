"""A server that speaks as vLLM, SGLang and OpenAI do, for a scripted model of characters."""

import json
import time
import zlib
from contextlib import contextmanager, suppress
from functools import partial
from http.server import BaseHTTPRequestHandler
from threading import Lock

from tests.support.servers import http_server

BOS, EOS = 1, 2
_EOS_SPELLING = "<|end|>"


def is_completion(body):
    return bool(body and body.get("sampling_params", body).keys() & {"seed", "sampling_seed"})


def roll(*parts):
    return zlib.crc32(repr(parts).encode())


def text_of(tokens):
    return "".join(chr(token) for token in tokens if token != BOS)


class Script:
    """Everything follows from the request, so a repeated request gets the same reply."""

    def __init__(self):
        self.requests = []
        self.before_reply = lambda _path, _body: None  # A status, with any body and headers.
        self.key, self.can_score, self.delay, self.steps, self.padding = None, True, 0, 2, 0
        self.weights, self.root, self.context = 0, None, 4096
        self.says = None  # A fixed solution.
        self.garble = lambda _body: False
        self.active = self.most_active = 0
        self.lock = Lock()
        self.chat_reply = lambda _body: {}  # Fields to lay over a chat's choice, and its usage.
        self.keys = []

    def completions(self):
        return [body for path, body in self.requests if is_completion(body)]

    def chats(self):
        return [body for path, body in self.requests if path.endswith("/chat/completions")]

    def write(self, model, tokens, seed, most, stops):
        """The new tokens, and what ended them: a stop string, EOS or None."""
        question, _, solution = text_of(tokens).rpartition("Answer:\n")
        answer = r"$\boxed{? + x + ?}$" if "Simplify" in question else "?"
        steps = ["a" * self.padding + "We get ?.\n"] * (self.steps - 1)
        steps.append(f"The final answer is {answer}.")
        form = self.says or "".join(f"Step {n}: {step}" for n, step in enumerate(steps, 1))
        new = ""
        for following in (form + chr(EOS))[len(solution) :][:most] or chr(EOS):
            if following == "?" and not self.says:
                following = str(
                    roll(model, solution + new, seed, *[self.weights] * self.weights) % 3
                )
            new += following
            if stop := next(filter(new.endswith, stops), None):
                return [*map(ord, new)], stop
        return [*map(ord, new)], EOS if new.endswith(chr(EOS)) else None

    def log_probs(self, model, tokens, start):
        windows = (tokens[max(0, n - 3) : n + 1] for n in range(start, len(tokens)))
        return [-((roll(model, each) + 40 * self.weights) % 97 + 1) / 50 for each in windows]

    def reply(self, path, body):
        match path:
            case "/v1/models":
                cards = ({"id": name, "root": self.root or name} for name in "ab")
                return {"data": [card | {"max_model_len": self.context} for card in cards]}
            case "/model_info":
                return {"model_path": "a", "weight_version": "default"}
            case "/server_info":
                return {"enable_deterministic_inference": False}
            case "/tokenize" if "messages" in body:
                return {"tokens": [*map(ord, f"User: {body['messages'][0]['content']}\nAnswer:\n")]}
            case "/tokenize":
                text = body["prompt"].replace(_EOS_SPELLING, chr(EOS))
                return {"tokens": [BOS] * body["add_special_tokens"] + [*map(ord, text)]}
            case "/detokenize":
                return dict.fromkeys(("prompt", "text"), text_of(body["tokens"]))
            case "/v1/completions":
                return {"choices": [self._vllm(body)]}
            case "/v1/chat/completions":
                return self._chat(body)
            case "/generate":
                return self._sglang(body)

    def _chat(self, body):
        answer = roll(body["model"], body["messages"], body.get("seed")) % 3
        choice = {"message": {"content": f"So it is \\boxed{{{answer}}}."}, "finish_reason": "stop"}
        choice |= self.chat_reply(body)
        usual = {"prompt_tokens": 30, "completion_tokens": 100, "total_tokens": 130}
        return {"usage": choice.pop("usage", usual), "choices": [choice]}

    def _vllm(self, body):
        model, prompt = body["model"], body["prompt"]
        if body.get("echo"):
            scores = {"token_logprobs": [None, *self.log_probs(model, prompt, 1)]}
            return {"logprobs": scores if self.can_score else None}
        tokens, end = self.write(model, prompt, body["seed"], body["max_tokens"], body["stop"])
        tops = [{str(n): -n for n in range(body["logprobs"] or 0)} for _ in tokens]
        return {
            "text": "???"
            if self.garble(body)
            else text_of(tokens).replace(chr(EOS), _EOS_SPELLING),
            "token_ids": tokens,
            "finish_reason": "stop" if end else "length",
            "stop_reason": None if end == EOS else end,
            "logprobs": {"tokens": [*map(chr, tokens)], "top_logprobs": tops},
        }

    def _sglang(self, body):
        prompt, sampling = body["input_ids"], body["sampling_params"]

        def top(temperature):
            return [[-n / (temperature or 1), n, ""] for n in range(body["top_logprobs_num"])]

        if not sampling["max_new_tokens"]:
            start = body["logprob_start_len"]
            scores = zip(
                [None, *self.log_probs("a", prompt, start + 1)], prompt[start:], strict=True
            )
            about = {
                "input_token_logprobs": [[*pair, None] for pair in scores],
                "input_top_logprobs": [None, *[top(1)] * len(prompt[start + 1 :])],
            }
            return {"meta_info": about}
        limits = sampling["sampling_seed"], sampling["max_new_tokens"], sampling["stop"]
        tokens, end = self.write("a", prompt, *limits)
        about = {
            "finish_reason": {"type": "stop", "matched": end} if end else {"type": "length"},
            # Decoded singly, a token loses its leading space.
            "output_token_logprobs": [[-1, token, chr(token).lstrip(" ")] for token in tokens],
            "output_top_logprobs": [top(sampling["temperature"])] * len(tokens),
        }
        return {"text": text_of(tokens), "meta_info": about}


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def __init__(self, script, *arguments):
        self.script = script
        with suppress(ConnectionError, json.JSONDecodeError):  # Tests kill their clients.
            super().__init__(*arguments)

    def do_POST(self):
        script, size = self.script, int(self.headers.get("Content-Length", 0))
        body = json.loads(self.rfile.read(size)) if size else None
        with script.lock:
            script.requests.append((self.path, body))
            script.active += 1
            script.most_active = max(script.most_active, script.active)
        time.sleep(script.delay if "tokenize" not in self.path else 0)
        sent = self.headers.get("Authorization")
        script.keys.append(sent)
        status, error, headers = script.before_reply(self.path, body), f"no luck for {sent}", {}
        if isinstance(status, tuple):
            status, error, headers = status
        status = status or (401 if script.key and sent != f"Bearer {script.key}" else 200)
        reply = script.reply(self.path, body) if status == 200 else {"error": error}
        if status == "nonsense":
            status, reply = 200, {}
        with script.lock:
            script.active -= 1
        data = json.dumps(reply).encode()
        self.send_response(status)
        for header in {**headers, "Content-Length": str(len(data))}.items():
            self.send_header(*header)
        self.end_headers()
        self.wfile.write(data)

    do_GET = do_POST

    def log_message(self, *_):
        """It would write to the stderr that tests read."""


@contextmanager
def scripted_server():
    script = Script()
    with http_server(partial(_Handler, script)) as script.url:
        script.models = [f"--model=vllm:a@{script.url}", f"--model=vllm:b@{script.url}"]
        script.endpoints = [f"openai:{name}@{script.url}/v1" for name in "ab"]
        yield script
