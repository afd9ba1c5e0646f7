"""The SFace network (Zhong, Deng, Hu, Zhao, Li and Wen, 2021), which turns an aligned face into 128 numbers."""

import functools
from typing import Any

import numpy as np

from .._base.types import Array
from .runtime import Network
from .weights import Weights

#: Apache 2.0 licence.
WEIGHTS = Weights(
    "opencv/face_recognition_sface",
    "face_recognition_sface_2021dec_int8bq.onnx",
    "fb143eea07838aa532d1c95df5f69899974ea0140e1fba05e94204be13ed74ee",
    10_667_852,
    "FACEPCA_EMBEDDING",
)
SIDE, LENGTH = 112, 128


@functools.lru_cache(maxsize=2)
def network_of(weights: Weights, copy: str | None) -> Network:
    return Network(weights.read(copy), "sface-2", _prepare)


def embed(network: Network, face: Array) -> Array:
    """From RGB on 0…255, (112, 112, 3)."""
    return np.asarray(network.run(np.ascontiguousarray(face.transpose(2, 0, 1)[None], np.float32))[0][0])


def _prepare(graph: Any) -> None:
    """The runtime spends two thirds of its time in PRelu. As a·x + (1 − a)·relu(x), that is a tenth."""
    from onnx import helper, numpy_helper

    # The file lists its weights as inputs too, which would keep them from being folded.
    del graph.input[1:]
    constants, nodes = {constant.name: constant for constant in graph.initializer}, []

    def scaled(source: str, factors: Array, result: str) -> Any:
        """A depthwise convolution stays in the runtime's blocked layout, as a product would not."""
        graph.initializer.append(numpy_helper.from_array(factors.reshape(-1, 1, 1, 1), f"{result}_factors"))
        return helper.make_node(
            "Conv", [source, f"{result}_factors"], [result], group=factors.size, kernel_shape=[1, 1]
        )

    for node in graph.node:
        if node.op_type != "PRelu":
            nodes.append(node)
            continue
        (source, slopes), (result,) = node.input, node.output
        slope, bent = numpy_helper.to_array(constants[slopes]), f"{result}_bent"
        if slope.max() < 1:
            # Then (1 − a)·relu(x) is relu((1 − a)·x), and the normalisation before it can apply that factor.
            for name in nodes[-1].input[1:3]:
                values = numpy_helper.to_array(constants[name]) * (1 - slope.ravel())
                constants[name].CopyFrom(numpy_helper.from_array(values, name))
            slope = slope / (1 - slope)
            nodes.append(helper.make_node("Relu", [source], [bent]))
        else:
            nodes += [
                helper.make_node("Relu", [source], [f"{result}_positive"]),
                scaled(f"{result}_positive", 1 - slope, bent),
            ]
        nodes += [
            scaled(source, slope, f"{result}_straight"),
            helper.make_node("Add", [f"{result}_straight", bent], [result]),
        ]
    del graph.node[:]
    graph.node.extend(nodes)
