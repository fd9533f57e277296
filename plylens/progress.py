"""Progress bars that stay quiet on short jobs and outside a terminal."""

from tqdm import tqdm


def progress_bar(total: int | None, unit: str) -> tqdm:
    return tqdm(total=total, unit=f" {unit}", delay=2, leave=False, disable=None)
