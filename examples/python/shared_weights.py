"""One copy of a model's weights on the GPU, for several PyTorch workers and for those that replace them.

A loader publishes the tensors of a safetensors file, and ends. Each worker builds the model with no weights of its own,
and gives it the published ones. It needs torch and safetensors.
"""

import multiprocessing
import os
import tempfile
import time
from pathlib import Path
from typing import Any

import torch
from safetensors import safe_open
from safetensors.torch import load_file, save_file

import gpuprim as gp

WORKERS = 3


def build(width: int = 512, layers: int = 4) -> Any:
    layer = torch.nn.TransformerEncoderLayer(width, width // 64, 4 * width, batch_first=True, dtype=torch.float16)
    return torch.nn.TransformerEncoder(layer, layers, enable_nested_tensor=False).eval()


def publish(path: Path, prefix: str) -> None:
    """The loader needs no CUDA."""
    with safe_open(path, framework="numpy") as file:
        for name in file.keys():  # noqa: SIM118
            gp.publish(prefix + name, file.get_tensor(name), replace=True)


def attach(prefix: str) -> dict[str, Any]:
    """The handles are read-only, so a worker that wrote to a weight would fault, and spoil nothing for the others."""
    names = [entry.name for entry in gp.published() if entry.name.startswith(prefix)]
    return {name.removeprefix(prefix): torch.from_dlpack(gp.attach(name)) for name in names}


def run(weights: dict[str, Any], **sizes: int) -> Any:
    with torch.device("meta"):
        model = build(**sizes)
    model.load_state_dict(weights, assign=True)
    some = model.layers[0].linear1.weight
    with torch.inference_mode():
        return model(torch.linspace(-1, 1, 8 * some.shape[1]).reshape(1, 8, -1).to(some)).cpu().numpy()


def work(prefix: str) -> Any:
    torch.from_dlpack(gp.zeros(1))  # connects, and starts CUDA, which any worker has to
    start = time.perf_counter()
    weights = attach(prefix)
    took_ms = (time.perf_counter() - start) * 1e3
    size_mb = sum(weight.nbytes for weight in weights.values()) / 1e6
    own_mb = torch.cuda.memory_allocated() / 1e6
    print(f"worker {os.getpid()}: {size_mb:.0f} MB of weights in {took_ms:.0f} ms, {own_mb:.0f} MB its own", flush=True)
    return run(weights)


def main() -> None:
    prefix, processes = f"model-{os.getpid()}:", multiprocessing.get_context("forkserver")
    processes.set_forkserver_preload(["torch"])
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model.safetensors")
        save_file(build().state_dict(), path)
        loader = processes.Process(target=publish, args=(path, prefix))
        loader.start()
        loader.join()
        try:
            # Each worker ends after one answer, so the second half are restarted ones.
            with processes.Pool(WORKERS, maxtasksperchild=1) as pool:
                answers = pool.map(work, [prefix] * 2 * WORKERS, chunksize=1)
        finally:
            for entry in gp.published():
                if entry.name.startswith(prefix):
                    gp.unpublish(entry.name)
        expected = run(load_file(path, device="cuda" if gp.device().backend == "cuda" else "cpu"))
    assert all(abs(answer - expected).max() < 0.02 for answer in answers)
    print("A private copy of the model agrees")


if __name__ == "__main__":
    main()
