"""Progress bars that stay quiet on short jobs and outside a terminal."""

from tqdm import tqdm


def progress_bar(total: int | None, unit: str, layout: str | None = None) -> tqdm:
    return tqdm(total=total, unit=f" {unit}", bar_format=layout, delay=2, leave=False, disable=None)
