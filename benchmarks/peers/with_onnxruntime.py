"""ONNX Runtime training: its gradient graph, bound to flat buffers so that nothing is copied.

Its optimisers have neither momentum SGD nor a rate for each weight, so numpy updates in place.
"""

import os
from math import prod
from pathlib import Path

import numpy as np
import onnxruntime
from onnx import ModelProto, TensorProto, helper, numpy_helper
from onnxruntime.training.onnxblock._training_graph_utils import build_gradient_graph

from benchmarks.peers.common import BATCH, MOMENTUM, WEIGHT_DECAY, Net

FORMS = ("convolution", "columns")


def window_rows(height: int, width: int, kh: int, kw: int) -> np.ndarray:
    """For each position, the positions of its window. Padding is the one after the last."""
    places = np.arange(height * width).reshape(height, width)
    padded = np.pad(places, [[kh // 2] * 2, [kw // 2] * 2], constant_values=places.size)
    return np.lib.stride_tricks.sliding_window_view(padded, (kh, kw)).ravel()


def loss_graph(net: Net, weights: dict[str, np.ndarray], form: str) -> ModelProto:
    nodes, constants = [], dict(weights)

    def node(kind: str, *inputs: str | list[int] | np.ndarray, **attributes: object) -> str:
        names = [x if isinstance(x, str) else f"c{len(nodes)}" for x in inputs]
        constants.update({n: np.array(x) for n, x in zip(names, inputs, strict=True) if n is not x})
        nodes.append(helper.make_node(kind, names, [f"t{len(nodes)}"], **attributes))
        return nodes[-1].output[0]

    height, width, channels = net.shape
    x, planar = "x", is_planar(net, form)
    for index, layer in enumerate(net.layers):
        assert layer.pool == (1, 1) or planar
        weight, bias = f"w{2 * index}", f"w{2 * index + 1}"
        if layer.weight.ndim == 2:
            x, planar = node("Transpose", x, perm=[0, 2, 3, 1]) if planar else x, False
            x = node("Gemm", node("Reshape", x, [BATCH, -1]), weight, bias)
        elif planar:
            x = node(
                "Conv", x, weight, bias, pads=[side // 2 for side in layer.weight.shape[:2]] * 2
            )
            if layer.pool != (1, 1):
                x = node("MaxPool", x, kernel_shape=layer.pool, strides=layer.pool)
        else:
            x = node("Pad", node("Reshape", x, [BATCH, -1, channels]), [0, 0, 0, 0, 1, 0])
            x = node("Gather", x, window_rows(height, width, *layer.weight.shape[:2]), axis=1)
            x = node("Gemm", node("Reshape", x, [BATCH * height * width, -1]), weight, bias)
        x, channels = node("Relu", x) if index < len(net.layers) - 1 else x, len(layer.bias)
    nodes.append(helper.make_node("SoftmaxCrossEntropyLoss", [x, "y"], ["loss", "log_p"]))
    shape = np.roll(net.shape, is_planar(net, form)).tolist()
    graph = helper.make_graph(
        nodes,
        "last layers",
        [
            helper.make_tensor_value_info("x", TensorProto.FLOAT, [BATCH, *shape]),
            helper.make_tensor_value_info("y", TensorProto.INT64, [BATCH]),
        ],
        [helper.make_tensor_value_info("loss", TensorProto.FLOAT, [])],
        [numpy_helper.from_array(value, name) for name, value in constants.items()],
    )
    return helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)])


def gradient_graph(graph: ModelProto, weights: set[str]) -> ModelProto:
    """Building it logs every pass, whatever the severity, so standard error is closed meanwhile."""
    kept = os.dup(2)
    with Path(os.devnull).open("w") as nowhere:
        os.dup2(nowhere.fileno(), 2)
    try:
        return build_gradient_graph(graph, weights, set(), "loss")[0]
    finally:
        os.dup2(kept, 2)
        os.close(kept)


def is_planar(net: Net, form: str) -> bool:
    """Whether maps are (channels, H, W), as `Conv` wants them. Pooling needs that too."""
    pools = any(layer.pool != (1, 1) for layer in net.layers)
    return net.layers[0].weight.ndim == 4 and (form == "convolution" or pools)


class Trainer:
    def __init__(self, net: Net, form: str, scales: Net | None) -> None:
        self.net, self.planar = net, is_planar(net, form)
        weights = {f"w{index}": array for index, array in enumerate(self._laid_out(net))}
        self.shapes = [array.shape for array in weights.values()]
        self.weights = np.concatenate(list(weights.values()), axis=None)
        self.scales = np.concatenate(self._laid_out(scales), axis=None) if scales else None
        buffers = np.zeros((4, len(self.weights)), np.float32)
        self.gradient, self.velocity, self.path, self.scratch = buffers
        graph = gradient_graph(loss_graph(net, weights, form), set(weights))
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = 1, 3
        options.add_session_config_entry("session.set_denormal_as_zero", "1")
        self.session = onnxruntime.InferenceSession(graph.SerializeToString(), options)
        self.x = self.prepared(np.zeros((BATCH, *net.shape), np.uint8))
        self.y = np.zeros(BATCH, np.int64)
        self.binding = binding = self.session.io_binding()
        inputs = dict(zip(weights, self._views(self.weights), strict=True), x=self.x, y=self.y)
        for name, array in inputs.items():
            binding.bind_input(name, "cpu", 0, array.dtype, array.shape, array.ctypes.data)
        for name, array in zip(weights, self._views(self.gradient), strict=True):
            binding.bind_output(
                f"{name}_grad", "cpu", 0, array.dtype, array.shape, array.ctypes.data
            )

    def _laid_out(self, net: Net) -> list[np.ndarray]:
        def convolution(weight: np.ndarray) -> np.ndarray:
            return (
                weight.transpose(3, 2, 0, 1) if self.planar else weight.reshape(-1, len(weight.T))
            )

        return [convolution(array) if array.ndim == 4 else array for array in net.arrays]

    def _views(self, vector: np.ndarray) -> list[np.ndarray]:
        parts = np.split(vector, np.cumsum([prod(shape) for shape in self.shapes])[:-1])
        return [part.reshape(shape) for part, shape in zip(parts, self.shapes, strict=True)]

    def prepared(self, inputs: np.ndarray) -> np.ndarray:
        maps = inputs.reshape(-1, *self.net.shape) * np.float32(self.net.scale)
        return np.ascontiguousarray(maps.transpose(0, 3, 1, 2)) if self.planar else maps

    def fit(
        self, pool: np.ndarray, labels: np.ndarray, draws: np.ndarray, rates: list[float]
    ) -> None:
        weights, velocity, scratch = self.weights, self.velocity, self.scratch
        for rows, targets, rate in zip(draws, labels[draws], rates, strict=True):
            pool.take(rows, 0, self.x, "clip")
            self.y[:] = targets
            self.session.run_with_iobinding(self.binding)
            np.multiply(weights, WEIGHT_DECAY, out=scratch)
            scratch += self.gradient
            scratch *= rate
            if self.scales is not None:
                scratch *= self.scales
            velocity *= MOMENTUM
            velocity += scratch
            weights -= velocity
            if self.scales is not None:
                self.path += np.multiply(self.gradient, velocity, out=scratch)

    def result(self) -> tuple[list[np.ndarray], list[np.ndarray]]:
        def laid_out(view: np.ndarray, like: np.ndarray) -> np.ndarray:
            return (view.transpose(2, 3, 1, 0) if view.ndim == 4 else view).reshape(like.shape)

        vectors = self.weights, self.path
        return tuple(list(map(laid_out, self._views(v), self.net.arrays)) for v in vectors)
