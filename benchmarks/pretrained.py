"""A pretrained forecaster as a peer: Amazon's Chronos-2, which is downloaded by name.

It gets the same flow, rain and temperature, and the same rain up to the valid day. Both are scored
by the mean pinball loss at the nine deciles, which it is trained to give.
"""

import numpy as np

from . import data
from .harness import CORES, isolated, resumable, timed, warm_up
from .networks import END, LEADS, START, forecaster

DECILES = np.arange(1, 10) / 10
#: Days of context. The longer is all of the ten years that skbms learns from.
CONTEXTS = (512, 3650)
#: Days between forecasts.
EVERY = 17


def _record(name):
    """With the rows at which forecasts are issued."""
    record = data.aligned_river(name)["1999":END]
    return record, np.arange(len(record[: str(int(START) - 1)]), len(record) - LEADS[-1], EVERY)


@resumable
def _chronos(name, context):
    import torch
    from chronos import Chronos2Pipeline

    torch.set_num_threads(CORES)
    pipeline, (record, origins) = (
        Chronos2Pipeline.from_pretrained("amazon/chronos-2"),
        _record(name),
    )
    Q, P, T = (record[column].to_numpy(np.float32) for column in "QPT")
    inputs = [
        {
            "target": Q[past],
            "past_covariates": {"P": P[past], "T": T[past]},
            "future_covariates": {"P": P[past.stop : past.stop + LEADS[-1]]},
        }
        for past in (slice(k + 1 - context, k + 1) for k in origins)
    ]
    options = {"prediction_length": LEADS[-1], "quantile_levels": DECILES.tolist()}
    (quantiles, _), seconds = timed(pipeline.predict_quantiles, inputs, batch_size=24, **options)
    return np.array([each[0].numpy() for each in quantiles])[:, np.subtract(LEADS, 1)], seconds


@resumable
def _skbms(name):
    warm_up()
    record, origins = _record(name)

    def quantiles():
        model = forecaster(LEADS).fit(record[: origins[0]])
        examples = (model.examples(record, lead)[0].loc[record.index[origins]] for lead in LEADS)
        pairs = zip(model.estimators_.values(), examples, strict=True)
        return np.stack([each.predict_quantiles(X, DECILES) for each, X in pairs], axis=1)

    return timed(quantiles)


def pretrained(quick):
    for name in ("naselle", "odet")[: 2 - quick]:
        record, origins = _record(name)
        y = record["Q"].to_numpy()[origins[:, None] + LEADS][..., None]
        runs = {"skbms": isolated(_skbms, name)}
        for context in CONTEXTS[: 2 - quick]:
            runs[f"Chronos-2, {context:,} days"] = isolated(_chronos, name, context)
        losses = {
            k: ((y - q) * (DECILES - (y < q))).mean(axis=(0, 2)) for k, (q, _) in runs.items()
        }
        for method, (q, seconds) in runs.items():
            ratios = zip(LEADS, losses[method] / losses["skbms"], strict=True)
            yield {"river": name, "method": method} | {
                **{f"loss over ours, day {lead}": ratio for lead, ratio in ratios},
                "80% coverage": np.mean((q[..., :1] <= y) & (y <= q[..., -1:])),
                "seconds": seconds,
            }


STUDIES = {"pretrained": pretrained}
