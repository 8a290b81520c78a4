"""Rays against a triangle mesh, through Embree."""

from functools import cache
from typing import NamedTuple

import numpy as np
from embreex.mesh_construction import TriangleMesh
from embreex.rtcore import EmbreeDevice
from embreex.rtcore_scene import EmbreeScene
from jaxtyping import Bool, Float, Int

from barehand_models.geometry.angles import unit

Vectors = Float[np.ndarray, "count 3"]
_device = cache(EmbreeDevice)


class Hits(NamedTuple):
    """Only the rays that hit."""

    ray: Int[np.ndarray, " hits"]
    triangle: Int[np.ndarray, " hits"]
    distance: Float[np.ndarray, " hits"]  # in lengths of the ray's direction
    u: Float[np.ndarray, " hits"]
    v: Float[np.ndarray, " hits"]

    def nearer_than(self, limits: Float[np.ndarray, " rays"]) -> "Hits":
        kept = self.distance < limits.take(self.ray)
        return Hits(*(part[kept] for part in self))

    def interpolate(self, corners: Float[np.ndarray, "triangles 3 values"]) -> np.ndarray:
        shares = np.stack([1 - self.u - self.v, self.u, self.v], axis=-1)
        return np.einsum("nc,ncv->nv", shares, corners.take(self.triangle, axis=0))


class Caster:
    def __init__(self, vertices: Vectors, triangles: Int[np.ndarray, "triangles 3"]) -> None:
        self._scene = EmbreeScene(_device())
        TriangleMesh(self._scene, vertices.astype(np.float32), triangles.astype(np.int32))

    def cast(self, origins: np.ndarray, directions: np.ndarray) -> Hits:
        found = self._scene.run(*_rays(origins, directions), output=True)
        ray = np.flatnonzero(found["primID"] >= 0)
        return Hits(ray, *(found[name].take(ray) for name in ("primID", "tfar", "u", "v")))

    def distances(self, origins: np.ndarray, directions: np.ndarray) -> Float[np.ndarray, " rays"]:
        """NaN where a ray meets nothing."""
        origins, directions = _rays(origins, directions)
        hits, distances = self.cast(origins, directions), np.full(len(origins), np.nan)
        distances[hits.ray] = hits.distance
        return distances

    def blocked(self, origins: np.ndarray, directions: np.ndarray) -> Bool[np.ndarray, " rays"]:
        return self._scene.run(*_rays(origins, directions), query="OCCLUDED") >= 0


def _rays(origins: np.ndarray, directions: np.ndarray) -> list[np.ndarray]:
    both = np.broadcast_arrays(origins, directions)
    return [np.array(part, np.float32, order="C", copy=None).reshape(-1, 3) for part in both]


def vertex_normals(vertices: Vectors, triangles: Int[np.ndarray, "triangles 3"]) -> Vectors:
    a, b, c = vertices[triangles.T]
    faces = np.cross(b - a, c - a).repeat(3, axis=0)
    sums = [np.bincount(triangles.ravel(), part, len(vertices)) for part in faces.T]
    return unit(np.stack(sums, axis=-1)).astype(np.float32)
