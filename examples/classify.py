"""Classifies photographs with ResNet-18, and checks pixfuse's preprocessing against torchvision's.

Needs torch, torchvision and timm, which downloads the model (47 MB) from Hugging Face.
Exit status: 0 if both give the same top five classes for every photograph, otherwise 1.
"""

import argparse
import sys
from pathlib import Path

import numpy as np
import PIL.Image
import timm
import torch

import pixfuse as px

MODEL = "resnet18.a1_in1k"


def sample_photos() -> list[Path]:
    import skimage.data

    return [Path(skimage.data.__file__).with_name(name) for name in ("chelsea.png", "coffee.png", "rocket.jpg")]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", nargs="*", type=Path, help="by default, three of scikit-image's")
    paths = parser.parse_args().photos or sample_photos()
    try:
        photos = [PIL.Image.open(path).convert("RGB") for path in paths]
    except OSError as error:
        parser.error(str(error))

    device = "cuda" if torch.cuda.is_available() else "cpu"
    model = timm.create_model(MODEL, pretrained=True).eval().to(device)
    recipe = timm.data.resolve_model_data_config(model)
    _, height, width = recipe["input_size"]

    # Photographs of any sizes, in one launch.
    batch = px.to_tensor(
        [torch.from_numpy(np.array(photo)).to(device) for photo in photos],
        (height, width),
        fit="crop",
        short_side=int(height / recipe["crop_pct"]),
        filter=recipe["interpolation"],
        like="pillow" if int(PIL.__version__.split(".")[0]) >= 13 else "pillow12",
        mean=recipe["mean"],
        std=recipe["std"],
    )

    transform = timm.data.create_transform(**recipe)
    reference = torch.stack([transform(photo) for photo in photos]).to(device)
    with torch.inference_mode():
        ours, theirs = (model(x).softmax(1).topk(5) for x in (batch, reference))

    names = timm.data.ImageNetInfo()
    for path, chances, classes in zip(paths, ours.values.tolist(), ours.indices.tolist(), strict=True):
        print(path.name)
        for chance, index in zip(chances, classes, strict=True):
            print(f"  {chance:6.1%}  {names.index_to_description(index)}")
    agree = torch.equal(ours.indices, theirs.indices)
    print(f"\nLargest difference from torchvision's tensor, on the {device}: {(batch - reference).abs().max():.2g}")
    print(f"The top five classes {'are the same' if agree else 'DIFFER'}.")
    return 0 if agree else 1


if __name__ == "__main__":
    sys.exit(main())
