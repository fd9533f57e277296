"""The thesis' image experiment: which concepts does an image classifier find in a folder of photos?

    python examples/image_concepts.py PHOTOS --out DIR [--model microsoft/resnet-50] [--layer NAME] [--thesis]

GoogLeNet needs torchvision, a model named timm/... needs timm, and any other needs transformers.
If the photos are sorted into subfolders, the concepts are scored against those. The finder never sees them.
"""

from pathlib import Path

import cyclopts
import numpy as np
from PIL import Image, ImageOps
from sklearn.metrics import adjusted_rand_score
from torch.utils.data import Dataset

import plylens

MEAN, DEVIATION = np.float32([0.485, 0.456, 0.406]), np.float32([0.229, 0.224, 0.225])  # ImageNet's


class Photos(Dataset):
    def __init__(self, folder):
        kinds = {".jpg", ".jpeg", ".png", ".webp", ".bmp"}
        self.paths = sorted(path for path in folder.rglob("[!.]*") if path.suffix.lower() in kinds)

    def __len__(self):
        return len(self.paths)

    def __getitem__(self, index):
        with Image.open(self.paths[index]) as photo:
            square = ImageOps.fit(ImageOps.exif_transpose(photo).convert("RGB"), (224, 224))
        return ((np.asarray(square, np.float32) / 255 - MEAN) / DEVIATION).transpose(2, 0, 1)


def load(name):
    """Return a pretrained model, and its classes' names if it has them."""
    if name == "googlenet":
        from torchvision.models import GoogLeNet_Weights, googlenet

        return googlenet(weights=GoogLeNet_Weights.DEFAULT), GoogLeNet_Weights.DEFAULT.meta["categories"]
    if name.startswith("timm/"):
        import timm

        return timm.create_model(f"hf_hub:{name}", pretrained=True), None
    from transformers import AutoModelForImageClassification

    model = AutoModelForImageClassification.from_pretrained(name, use_kernels=False)
    return model, [label.partition(",")[0] for _, label in sorted(model.config.id2label.items())]


def main(
    folder: Path,
    *,
    out: Path,
    model: str = "googlenet",
    layer: str | None = None,
    k: int | None = None,
    thesis: bool = False,
):
    """Write a report with each concept's prototypes and TCAV.

    Args:
        layer: The default is inception4c for GoogLeNet, and is chosen for other models.
        thesis: Use the thesis' settings instead of choosing the pooling and k.
    """
    photos = Photos(folder)
    if not photos.paths:
        raise SystemExit(f"{folder} holds no photos.")
    network, classes = load(model)
    settings = {"layer": layer or ("inception4c" if model == "googlenet" else None)} | ({"k": k} if k else {})
    names = [path.name for path in photos.paths]
    report = plylens.find_model_concepts(
        network, photos, names=names, classes=classes, preset="thesis" if thesis else None, **settings
    )
    print(report)
    if len(set(themes := [str(path.parent) for path in photos.paths])) > 1:
        index = adjusted_rand_score(themes, report.finder.predict(photos))
        print(f"\nAdjusted Rand index against the subfolders: {index:.2f}")
    report.save(out)


if __name__ == "__main__":
    cyclopts.run(main)
