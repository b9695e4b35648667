"""The paper's networks in PyTorch. Prints the seconds for one sample: torch_peers.py JOB."""

import sys
import time
from collections.abc import Callable

import torch
from torch import nn


def unit(inputs: int, outputs: int, kernel: int, stride: int = 1) -> list[nn.Module]:
    convolution = nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, bias=False)
    return [convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True)]


class Block(nn.Module):  # type: ignore[misc]
    def __init__(self, inputs: int, width: int, stride: int, bottleneck: bool) -> None:
        super().__init__()
        self.outputs = 4 * width if bottleneck else width
        if bottleneck:
            layers = unit(inputs, width, 1) + unit(width, width, 3, stride)
            layers += unit(width, self.outputs, 1)
        else:
            layers = unit(inputs, width, 3, stride) + unit(width, width, 3)
        projects = stride > 1 or inputs != self.outputs
        self.body = nn.Sequential(*layers[:-1])
        self.shortcut = nn.Sequential(*unit(inputs, self.outputs, 1, stride)[: 2 * projects])

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return torch.relu_(self.body(x) + self.shortcut(x))


def resnet(bottleneck: bool, classes: int = 100) -> nn.Module:
    layers, channels = [*unit(2, 64, 7, 2), nn.MaxPool2d(3, 2, 1)], 64
    deep = [(3, 64), (4, 128), (6, 256), (3, 512)]
    for stage, (blocks, width) in enumerate(
        deep if bottleneck else [(2, 64), (2, 128), (2, 256), (2, 256)]
    ):
        for number in range(blocks):
            layers.append(Block(channels, width, 2 if stage and not number else 1, bottleneck))
            channels = layers[-1].outputs
    return nn.Sequential(
        *layers, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(channels, classes)
    )


def timed(step: Callable[[], object], steps: int) -> float:
    step()
    step()
    start = time.perf_counter()
    for _ in range(steps):
        step()
    return (time.perf_counter() - start) / steps


def timed_on_gpu(step: Callable[[], object]) -> float:
    """As a CUDA graph, which PyTorch records after some steps on a stream of their own."""
    stream = torch.cuda.Stream()
    stream.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(stream):
        timed(step, 1)
    torch.cuda.synchronize()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        step()

    def replay() -> None:
        for _ in range(20):
            graph.replay()
        torch.cuda.synchronize()

    return timed(replay, 5) / 20


def training(job: str, layout: torch.memory_format, in_bf16: bool) -> float:
    bottleneck, on_gpu = job.startswith("resnet50"), job.endswith("gpu")
    device = "cuda" if on_gpu else "cpu"
    height, width = (16, 32) if "16x32" in job else (15, 20)
    network = resnet(bottleneck).to(device, memory_format=layout)
    optimiser = torch.optim.Adam(network.parameters(), 0.002, fused=True, capturable=on_gpu)
    inputs = torch.randn(128, 2, height, width).to(device, memory_format=layout)
    labels = torch.randint(100, (128,), device=device)

    def step() -> None:
        optimiser.zero_grad()
        with torch.autocast(device, torch.bfloat16, enabled=in_bf16, cache_enabled=not on_gpu):
            loss = nn.functional.cross_entropy(network(inputs), labels)
        loss.backward()
        optimiser.step()

    return (timed_on_gpu(step) if on_gpu else timed(step, 2 if bottleneck else 6)) / 128


def inference(layout: torch.memory_format) -> float:
    networks = [resnet(False, classes).to(memory_format=layout).eval() for classes in (100, 60)]
    inputs = torch.randn(1, 2, 15, 20).to(memory_format=layout)
    with torch.inference_mode():
        return timed(lambda: [network(inputs) for network in networks], 50)


def fastest(job: str) -> float:
    """Over both memory layouts, and over both precisions where the job and the CPU allow them."""
    layouts = [torch.channels_last, torch.contiguous_format]
    if job == "inference":
        return min(map(inference, layouts))
    if job.endswith("gpu"):
        # cuDNN takes long to tune each of the four ways, and this one was the fastest on an H100.
        return training(job, torch.channels_last, in_bf16=True)
    precisions = [False]
    if "f32" not in job and torch.cpu._is_avx512_bf16_supported():
        precisions.append(True)
    return min(training(job, layout, in_bf16) for layout in layouts for in_bf16 in precisions)


if __name__ == "__main__":
    torch.set_num_threads(2 if "two-threads" in sys.argv[1] else 1)
    torch.set_flush_denormal(True)
    torch.backends.cudnn.benchmark = True
    torch.backends.cuda.matmul.allow_tf32 = True
    print(fastest(sys.argv[1]))
