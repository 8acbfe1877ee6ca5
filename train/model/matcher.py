"""Hungarian matching of predictions to actions."""

import numpy as np
import torch
from scipy.optimize import linear_sum_assignment
from torch import Tensor

from agt.train.records import Targets


def match(costs: Tensor, queries: Tensor, targets: Targets, copies: int = 1) -> Tensor:
    """Each query's action, or -1: (layers, batch, queries).

    `costs` is (layers, batch, queries, actions) and `queries` the mask of real ones. Each action
    takes `copies` queries. All layers cross to the CPU together, so a GPU waits once a step.
    """
    host = costs.nan_to_num(0, 0, 0).cpu().numpy()  # a NaN is reported by way of the loss
    rows, columns = queries.cpu().numpy(), targets.mask.cpu().numpy()
    matched = np.full(host.shape[:3], -1)
    for sample in range(host.shape[1]):
        real, actions = np.flatnonzero(rows[sample]), np.flatnonzero(columns[sample])
        repeated = np.tile(actions, copies)
        # Where queries are scarce, every action gets one before any gets a second.
        later = np.repeat(np.arange(copies), len(actions)) * 1e-2
        for layer, cost in enumerate(host[:, sample]):
            query, action = linear_sum_assignment(cost[np.ix_(real, repeated)] + later)
            matched[layer, sample, real[query]] = repeated[action]
    return torch.from_numpy(matched).to(costs.device, non_blocking=True)
