"""A stand-in for a GPU. It computes on the CPU, but keeps its tensors apart from the CPU's and NumPy's.

Importing this changes torch for the whole process, so the checks at its end run as a script.
"""

import json
import sys
from pathlib import Path

import numpy as np
import torch
from torch.utils._pytree import tree_leaves, tree_map_only
from torch.utils.backend_registration import _setup_privateuseone_for_python_backend

import plylens
from plylens.agents.networks import devices
from plylens.training.hardware import detection

_setup_privateuseone_for_python_backend("elsewhere")
DEVICE = torch.device("elsewhere", 0)
aten = torch.ops.aten
MAY_MIX = aten.copy_.default, aten.index.Tensor


class Elsewhere(torch.Tensor):
    calls = 0
    __torch_function__ = torch._C._disabled_torch_function_impl

    def __new__(cls, inner):
        outer = cls._make_wrapper_subclass(
            cls, inner.shape, inner.stride(), inner.storage_offset(), dtype=inner.dtype, device=DEVICE
        )
        outer.inner = inner
        return outer

    def __deepcopy__(self, memo):
        twin = Elsewhere(self.inner.clone()).requires_grad_(self.requires_grad)
        return torch.nn.Parameter(twin, self.requires_grad) if isinstance(self, torch.nn.Parameter) else twin

    def numpy(self, *, force=False):
        return self.detach().cpu().numpy() if force else super().numpy()

    def tolist(self):
        return self.cpu().tolist()

    @classmethod
    def __torch_dispatch__(cls, operator, types, args=(), kwargs=None):
        cls.calls += 1
        tensors = [each for each in tree_leaves((args, kwargs)) if isinstance(each, torch.Tensor)]
        if operator not in MAY_MIX and any(each.is_cpu and each.ndim for each in tensors):
            raise RuntimeError(f"{operator} got tensors on two devices")
        inner_args, inner_kwargs = tree_map_only(cls, lambda each: each.inner, (args, kwargs or {}))
        target = inner_kwargs.pop("device", None)
        result = operator(*inner_args, **inner_kwargs)
        if operator._schema.is_mutable and result is not None:
            return (kwargs or {}).get("out", args[0])
        if target == torch.device("cpu"):
            return result
        with torch.inference_mode(
            tensors[0].is_inference() if operator.is_view else torch.is_inference_mode_enabled()
        ):
            return tree_map_only(torch.Tensor, cls, result)


@torch.library.impl("aten::empty.memory_format", "privateuseone")
def empty(size, dtype=None, memory_format=None, **others):
    return Elsewhere(torch.empty(size, dtype=dtype, memory_format=memory_format))


@torch.library.impl("aten::empty_strided", "privateuseone")
def empty_strided(size, stride, dtype=None, **others):
    return Elsewhere(torch.empty_strided(size, stride, dtype=dtype))


@torch.library.impl("aten::_copy_from", "privateuseone")
def copy_from(source, target, non_blocking=False):
    getattr(target, "inner", target).copy_(getattr(source, "inner", source))
    return target


def on_both(work):
    """Return what `work(device)` gives on the CPU and here, after checking that it did come here."""
    before, at_home = Elsewhere.calls, work("cpu")
    assert Elsewhere.calls == before
    here = work("cuda")
    assert Elsewhere.calls > before
    return at_home, here


def main(folder):
    torch.set_num_threads(1)
    devices.choose_device = detection.choose_device = lambda name: DEVICE if name == "cuda" else devices.CPU

    def relevance(device):
        found = plylens.explain_move("tictactoe", "pretrained:simulations=8", "a1 b2 c3", device=device)
        return list(found.to_dict()["relevance"].values())

    def concepts(device):
        found = plylens.find_concepts(
            "tictactoe", "pretrained", positions=200, k=2, layer="stem", device=device
        )
        return found.finder.labels_

    np.testing.assert_allclose(*on_both(relevance), atol=0.02)
    np.testing.assert_equal(*on_both(concepts))
    small = {"games": 4, "moves": 2, "batch_size": 8, "epochs": 1, "width": 16, "blocks": 1}
    for algo, more in (("alphazero", {"simulations": 2}), ("ppo", {})):
        for iterations, device in enumerate(("cuda", "cpu", "cuda"), start=1):
            before = Elsewhere.calls
            plylens.train(
                "tictactoe", folder / algo, algo=algo, iterations=iterations, device=device, **small | more
            )
            assert (Elsewhere.calls > before) == (device == "cuda")
        assert json.loads((folder / algo / "run.json").read_text())["progress"]["iterations"] == 3


if __name__ == "__main__":
    main(Path(sys.argv[1]))
