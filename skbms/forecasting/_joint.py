"""How the errors of forecasts issued together go together: across targets, sites and leads."""

import numpy as np

from .._core.types import Floats, Ints

#: A correlation that rests on this many forecasts is taken half way to the network's typical one.
_TRUSTED = 100


def _valid(covariance: Floats) -> Floats:
    """A correlation matrix near to this, shaped (target, site, lead) twice, that can be sampled."""
    size = int(np.prod(covariance.shape[:3]))
    values, vectors = np.linalg.eigh(covariance.reshape(size, size))
    covariance = (vectors * values.clip(min=1e-4)) @ vectors.T
    return np.asarray(covariance / np.sqrt(np.outer(np.diag(covariance), np.diag(covariance))))


def _typical(values: Floats, weights: Floats, same: Floats) -> Floats:
    """The mean over single sites where ``same`` is 1, and elsewhere over pairs of sites."""
    alone = np.eye(values.shape[1])
    within, across = (
        np.einsum("aibcjd,aibcjd,ij->abcd", values, weights, mask)
        / np.einsum("aibcjd,ij->abcd", weights, mask).clip(min=1e-9)
        for mask in (alone, 1 - alone)
    )
    return np.einsum("abcd,ij->aibcjd", within, same) + np.einsum(
        "abcd,ij->aibcjd", across, 1 - same
    )


def correlation(scores: Floats) -> Floats:
    """Of normal scores shaped (target, site, lead, origin), with gaps: pair by pair.

    Training rows' scores vary less than new ones will. What they lack is the models' own
    uncertainty, which a series' leads share, since they are issued from the same inputs.
    """
    shape = scores.shape[:3]
    rows = np.ma.masked_invalid(scores.reshape(-1, scores.shape[3]))
    centred, known = rows.anom(axis=1).filled(0), 1.0 * ~np.ma.getmaskarray(rows)
    count = known @ known.T
    covariance = centred @ centred.T / count.clip(min=1)
    lacking = np.sqrt((1 - np.diag(covariance)).clip(min=0))
    series = np.arange(len(rows)) // shape[2]
    shared = covariance + np.outer(lacking, lacking)
    whole, spread = np.sqrt(np.diag(shared)), np.sqrt(np.diag(covariance)) + 1e-9
    found = np.where(
        series[:, None] == series,
        shared / np.outer(whole, whole),
        covariance / np.outer(spread, spread),
    )
    found, count = found.reshape(shape * 2), count.reshape(shape * 2)
    typical, trust = _typical(found, count, np.eye(shape[1])), count / (count + _TRUSTED)
    return _valid(trust * found + (1 - trust) * typical)


def for_sites(fitted: Floats, shape: tuple[int, int, int], place: Ints) -> Floats:
    """For the sites at these places among the fitted ones. One at -1 is like the typical site."""
    values = fitted.reshape(shape * 2)
    own, known = values[:, place][:, :, :, :, place], place >= 0
    typical = _typical(values, np.ones_like(values), np.eye(len(place)))
    return _valid(np.where(np.outer(known, known)[:, None, None, :, None], own, typical))
