"""The `options=` of torch.compile."""

from collections.abc import Mapping

import torch


def _is_inductors(name: str) -> bool:
    return name.replace("-", "_") in torch._inductor.list_options()


def wants_freezing(options: Mapping[str, object]) -> bool:
    """Scripts that were tuned for Inductor keep its options, so only other names are mistakes."""
    for name in options:
        if name != "freezing" and not _is_inductors(name):
            raise ValueError(
                f"the lazytensor back end has no option {name!r}, only 'freezing', "
                "and those of Inductor, which it ignores"
            )
    freezes = options.get("freezing", False)
    if not isinstance(freezes, int):
        raise TypeError(f"the option 'freezing' must be True or False, not {freezes!r}")
    return bool(freezes)
