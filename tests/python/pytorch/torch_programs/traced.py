"""A back end that is aot_eager, but for giving each op's result the strides that were traced."""

import torch
from torch._dynamo.backends.common import aot_autograd
from torch._functorch.aot_autograd import make_boxed_func
from torch.utils._pytree import tree_map


def _numbers(value):
    return (*value.shape, *value.stride()) if isinstance(value, torch.Tensor) else (value,)


class _Restrider(torch.fx.Interpreter):
    def run(self, *arguments):
        placeholders = self.module.graph.find_nodes(op="placeholder")
        self._symbols = {
            symbol.node.expr: number
            for node, argument in zip(placeholders, arguments, strict=True)
            for symbol, number in zip(
                _numbers(node.meta.get("val")), _numbers(argument), strict=False
            )
            if isinstance(symbol, torch.SymInt)
        }
        return super().run(*arguments)

    def run_node(self, node):
        result = super().run_node(node)
        schema = getattr(node.target, "_schema", None)
        if not schema or not schema.returns or schema.returns[0].alias_info:
            return result
        return tree_map(self._restrided, result, node.meta["val"])

    def _restrided(self, real, traced):
        if not isinstance(real, torch.Tensor):
            return real
        strides = tuple(
            stride if isinstance(stride, int) else int(stride.node.expr.subs(self._symbols))
            for stride in traced.stride()
        )
        if strides == real.stride():
            return real
        return real.new_empty_strided(real.shape, strides).copy_(real)


traced_strides = aot_autograd(fw_compiler=lambda graph, _: make_boxed_func(_Restrider(graph).run))
