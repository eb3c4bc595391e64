"""Starts a CPU build of vLLM on loopback, from an environment of its own."""

import os
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, suppress

import httpx2

_ENVIRONMENT = {
    "VLLM_HOST_IP": "127.0.0.1",
    "GLOO_SOCKET_IFNAME": "lo",
    "VLLM_NO_USAGE_STATS": "1",
    "VLLM_CPU_KVCACHE_SPACE": "3",
}


@contextmanager
def serving(python, model, dtype, cores, options=()):
    """Yields the address once it has sampled and scored. Left alone, vLLM would spare a core."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [python, "-m", "vllm.entrypoints.openai.api_server", f"--model={model}"]
    command += ["--host=127.0.0.1", f"--port={port}", f"--dtype={dtype}", "--max-model-len=2048"]
    # Each sample computes its prompt's last block again, and the default block has 128 tokens.
    command += ["--enable-prefix-caching", "--block-size=32", "--generation-config=vllm", *options]
    # vLLM 0.32 on a CPU dies when it splits the prompt of a request that has a seed.
    command += ["--no-enable-chunked-prefill"]
    bound = {"VLLM_CPU_OMP_THREADS_BIND": ",".join(map(str, cores))}
    url = f"http://127.0.0.1:{port}"
    greeting = {"model": model, "prompt": "Good day", "top_p": 0.9, "echo": True, "logprobs": 1}
    with tempfile.TemporaryFile("w+") as log:
        environment = {**_ENVIRONMENT, **bound, **os.environ}
        server = subprocess.Popen(command, env=environment, stdout=log, stderr=log)
        try:
            while server.poll() is None:
                with suppress(httpx2.ConnectError):
                    reply = httpx2.post(f"{url}/v1/completions", json=greeting, timeout=None)
                    reply.raise_for_status()
                    break
                time.sleep(1)
            else:
                log.seek(0)
                sys.exit(log.read())
            yield url
        finally:
            server.terminate()
            server.wait()
