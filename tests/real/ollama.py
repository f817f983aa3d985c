"""A real model server. Its 135M model tests the protocol, and is no judge."""

import os
import socket
from contextlib import contextmanager
from dataclasses import dataclass

from tests.real.tools import download, run, service


@dataclass
class Ollama:
    url: str
    model: str = "smollm2-135m"
    short_model: str = "smollm2-135m-short"  # overflows in seconds, where the usual window takes minutes
    short_window: int = 256
    api_key: str = "ollama-needs-no-key"

    @property
    def env(self):
        return {"OPENAI_BASE_URL": self.url, "OPENAI_API_KEY": self.api_key}


@contextmanager
def serve_ollama(folder):
    (folder / "Modelfile").write_text(f"FROM {download('models/SmolLM2-135M-Instruct')}\n")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        host, port = probe.getsockname()

    def listening():
        with socket.socket() as client:
            return client.connect_ex((host, port)) == 0

    env = {
        "PATH": os.environ["PATH"],
        "HOME": str(folder),
        "OLLAMA_HOST": f"{host}:{port}",
        "OLLAMA_NO_CLOUD": "1",
    }
    ollama = Ollama(f"http://{host}:{port}/v1")
    with service("ollama", "serve", env=env, log=folder / "log", ready=listening):
        run("ollama", "create", ollama.model, "--quantize=q8_0", "--file", folder / "Modelfile", env=env)
        (folder / "Modelfile").write_text(f"FROM {ollama.model}\nPARAMETER num_ctx {ollama.short_window}\n")
        run("ollama", "create", ollama.short_model, "--file", folder / "Modelfile", env=env)
        yield ollama
