"""A stand-in for a GPU: tensors that compute on the CPU, claim another device and refuse to mix, as CUDA's do."""

import torch
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves, tree_map_only

DEVICE = torch.device("meta")
MAY_MIX = {"tensor_split", "copy_", "_has_compatible_shallow_copy_type", "__set__"}


class Remote(torch.Tensor):
    __torch_function__ = torch._C._disabled_torch_function_impl


class Elsewhere(TorchFunctionMode):
    """Within it, whatever is sent to or made on :data:`DEVICE` keeps its values."""

    def __torch_function__(self, function, types, arguments=(), options=None):
        options, name = dict(options or {}), function.__name__
        first = arguments[0] if arguments else None
        if name == "__get__" and isinstance(first, Remote):
            claims = {"device": DEVICE, "is_cpu": False}
            if function.__self__.__name__ in claims:
                return claims[function.__self__.__name__]
        if name in ("to", "cpu"):
            return _moved(name, first, arguments[1:], options)
        assert not (name == "numpy" and isinstance(first, Remote)), "NumPy cannot read another device"
        tensors = [each for each in tree_leaves((arguments, options)) if isinstance(each, torch.Tensor)]
        remote = any(isinstance(each, Remote) for each in tensors)
        if remote and name not in MAY_MIX:
            if name in ("__getitem__", "__setitem__"):  # indices may be on the CPU
                tensors = [first, *(each for each in arguments[2:] if isinstance(each, torch.Tensor))]
                assert isinstance(first, Remote), "a tensor on the CPU is indexed from another device"
            assert all(isinstance(each, Remote) or not each.ndim for each in tensors), f"{name} mixes devices"
        if options.get("device") is not None:
            remote, options["device"] = torch.device(options["device"]) == DEVICE, "cpu"
        result = function(*arguments, **options)
        return tree_map_only(torch.Tensor, _remote, result) if remote else result


def _remote(tensor):
    return tensor if isinstance(tensor, Remote) else tensor.as_subclass(Remote)


def _moved(name, tensor, arguments, options):
    remote, dtype = isinstance(tensor, Remote) and name != "cpu", tensor.dtype
    for each in (*arguments, *options.values()):
        if isinstance(each, torch.Tensor):
            remote, dtype = isinstance(each, Remote), each.dtype
        elif isinstance(each, torch.dtype):
            dtype = each
        elif isinstance(each, str | torch.device):
            remote = torch.device(each) == DEVICE
    if (remote, dtype) == (isinstance(tensor, Remote), tensor.dtype):
        return tensor
    return tensor.to(dtype, copy=True).as_subclass(Remote if remote else torch.Tensor)


def send(model):
    """As ``model.to(DEVICE)``, which moves parameters and buffers and nothing else."""
    for module in model.modules():
        for store in (module._parameters, module._buffers):
            store.update({name: _remote(each.detach()) for name, each in store.items() if each is not None})
        if hasattr(module, "_device"):
            module._device = DEVICE
    return model
