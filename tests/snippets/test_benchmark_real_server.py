"""The streaming client against `transformers serve`, which the test starts."""

import json
import os
import re
import subprocess
import sys
import time
from pathlib import Path

import pytest

from snippets.quantisation.pretrained import SMOLLM2
from snippets.serving.benchmark.prompts import fresh_prompts
from tests import warm

ROOT = Path(__file__).parents[2]
TOKENS, WORDS, SEED = 6, 4, 1


@pytest.fixture(scope="module")
def model():
    for package in ("transformers", "accelerate", "fastapi", "openai", "uvicorn"):
        pytest.importorskip(package)
    from huggingface_hub import snapshot_download

    try:
        return snapshot_download(SMOLLM2, allow_patterns=["*.json", "*.safetensors"])
    except OSError as error:
        pytest.skip(f"needs {SMOLLM2} from the Hub: {error}")


@pytest.fixture(scope="module")
def url(model, tmp_path_factory):
    log = tmp_path_factory.mktemp("server") / "log"
    command = [warm.python(), "-m", "transformers.cli.transformers", "serve", model]
    command += ["--host", "127.0.0.1", "--port", "0"]
    command += ["--device", "cpu", "--dtype", "float32"]
    offline = {"HF_HUB_OFFLINE": "1", "HF_HUB_DISABLE_UPDATE_CHECK": "1"}
    environment = os.environ | offline | {"OMP_NUM_THREADS": "1"}
    with log.open("wb") as out:
        server = subprocess.Popen(command, stdout=out, stderr=out, env=environment)
    try:
        for _ in range(3000):
            said = log.read_text(encoding="utf-8", errors="replace")
            if ready := re.search(r"running on (http://127\.0\.0\.1:\d+)", said):
                break
            assert server.poll() is None, said
            time.sleep(0.1)
        assert ready, said
        yield f"{ready[1]}/v1"
    finally:
        server.kill()
        server.wait()


def run_client(url, model, *options):
    command = [sys.executable, "-m", "snippets.serving.benchmark", url, "--json"]
    command += ["--model", model, "--requests", "2", "--warm-up", "0", *options]
    command += [f"--max-tokens={TOKENS}", f"--prompt-words={WORDS}", f"--seed={SEED}"]
    environment = os.environ | {"no_proxy": "127.0.0.1"}
    done = subprocess.run(command, capture_output=True, cwd=ROOT, env=environment)
    assert done.stdout, done.stderr
    return done.returncode, json.loads(done.stdout)


@pytest.mark.parametrize("api", ["chat", "completions"])
def test_the_counts_are_the_tokenisers_and_the_times_are_in_order(url, model, api):
    from transformers import AutoTokenizer

    status, report = run_client(url, model, "--api", api, "--concurrency", "2")
    (load,) = report["loads"]
    assert (status, load["succeeded"], load["counted"]) == (0, 2, "tokens")
    assert (load["output"], load["finish_reasons"]) == (2 * TOKENS, {"length": 2})
    for reply in load["replies"]:
        times = [0, *reply["chunk_seconds"], reply["total_seconds"], load["seconds"]]
        assert times == sorted(times) and 1 < len(reply["chunk_seconds"]) <= TOKENS

    words, prompt = (
        AutoTokenizer.from_pretrained(model),
        next(fresh_prompts(SEED, WORDS)),
    )
    if api == "chat":
        chat = [{"role": "user", "content": prompt}]
        prompt = words.apply_chat_template(
            chat, add_generation_prompt=True, tokenize=False
        )
    assert report["cold"]["prompt_tokens"] == len(words(prompt).input_ids)


def test_the_servers_refusal_is_passed_on(url, model):
    status, report = run_client(url, model, "--extra", '{"no_such_field": 1}')
    assert status == 1 and report["loads"] == []
    assert "no_such_field" in report["cold"]["failures"]["HTTP 422"]["example"]
