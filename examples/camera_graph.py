"""NV12 to a letterbox, to boxes, to crops of the full frame, as one CUDA graph: the host never sees a box.

The frames are drawn, and the detector only finds colours; a network with a fixed number of boxes takes its place.
Needs torch. With no GPU, the same calls run on the CPU, without a graph.
Exit status: 0 if every object is found and cropped, otherwise 1.
"""

import sys
import time

import torch

import pixfuse as px

HEIGHT, WIDTH = 1080, 1920
# Red, green and blue as Y, U and V, in BT.709's limited range.
COLOURS = [(63, 102, 240), (173, 42, 26), (32, 240, 118)]
PLACEMENT = px.placement((HEIGHT, WIDTH), preset="yolo")


def objects_at(step: int) -> list[tuple[int, int, int, int]]:
    """A box for each colour, as x0, y0, x1 and y1."""
    shift = 46 * step
    return [(100 + shift, 80, 400 + shift, 300), (1500 - shift, 400, 1700, 640), (600, 700, 840 + shift, 1000)]


def draw(step: int) -> torch.Tensor:
    """What a decoder gives: the rows of Y, and then half as many of U and V."""
    frame = torch.full((HEIGHT * 3 // 2, WIDTH), 128, dtype=torch.uint8)
    for (x0, y0, x1, y1), (y, u, v) in zip(objects_at(step), COLOURS, strict=True):
        frame[y0:y1, x0:x1] = y
        chroma = frame[HEIGHT + y0 // 2 : HEIGHT + y1 // 2]
        chroma[:, x0:x1:2], chroma[:, x0 + 1 : x1 : 2] = u, v
    return frame


def detect(letterbox: torch.Tensor) -> torch.Tensor:
    """The box around the pixels where each channel is bright."""
    lit = letterbox[0] > 0.75
    columns, rows = lit.any(1).int(), lit.any(2).int()
    starts = [line.argmax(1) for line in (columns, rows)]
    ends = [line.shape[1] - line.flip(1).argmax(1) for line in (columns, rows)]
    return torch.stack(starts + ends, 1).float()


def process(nv12: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    frame = px.yuv(nv12, "nv12", "bt709", "limited")  # An expression: the RGB frame is never stored.
    letterbox = px.eval(px.to_tensor(frame, preset="yolo", dtype=torch.float16))
    boxes = PLACEMENT.to_source(detect(letterbox), "xyxy")
    return boxes, px.eval(px.to_tensor(frame, (224, 224), boxes=boxes, box_format="xyxy"))


def main() -> int:
    nv12 = draw(0).to("cuda" if torch.cuda.is_available() else "cpu")
    boxes, crops = process(nv12)
    graph = torch.cuda.CUDAGraph() if nv12.is_cuda else None
    if graph is None:
        print("There is no GPU, so this runs on the CPU.")
    else:
        with torch.cuda.graph(graph):
            boxes, crops = process(nv12)

    failures = 0
    for step in range(1, 5):
        nv12.copy_(draw(step))
        if graph is None:
            boxes, crops = process(nv12)
        else:
            graph.replay()
        # One pixel of the letterbox is three of the frame.
        found = (boxes.cpu() - torch.tensor(objects_at(step))).abs().max() <= 3
        cropped = (crops.mean((2, 3)).cpu() - torch.eye(3)).abs().max() < 0.03
        failures += not (found and cropped)
        print(f"frame {step}: {boxes.int().tolist()} {'ok' if found and cropped else 'WRONG'}")

    if graph is not None:
        replays = 200
        start = time.perf_counter()
        for _ in range(replays):
            graph.replay()
        torch.cuda.synchronize()
        print(f"One graph: {1e6 * (time.perf_counter() - start) / replays:.0f} microseconds a frame.")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
