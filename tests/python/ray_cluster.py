"""The program that test_ray_cluster.py runs, in a network namespace.

usage: ray_cluster.py FOLDER EXAMPLE ARGUMENT...

FOLDER holds model.onnx. What was seen is left there, in report.json.
"""

import json
import os
import runpy
import signal
import socket
import sys
import time
from pathlib import Path

import numpy as np

from sanderling.ray import Predictor

ROWS = 1003


def rows_for(batch):
    ids = batch["id"]
    return {"id": ids, "x": np.stack([ids, -ids], axis=1).astype(np.float32)}


class Watched(Predictor):
    """Notes where each row ran. The first worker to finish the middle row is killed there."""

    def __init__(self, folder):
        super().__init__(folder / "model.onnx")
        self.folder = folder
        (folder / f"started-{os.getpid()}").touch()

    def __call__(self, batch):
        import ray

        while len(list(self.folder.glob("started-*"))) < 2:
            time.sleep(0.05)
        result = super().__call__(batch)
        killed = self.folder / "killed"
        if ROWS // 2 in batch["id"] and not killed.exists():
            killed.write_text(str(os.getpid()))
            os.kill(os.getpid(), signal.SIGKILL)
        node = ray.get_runtime_context().get_node_id()
        notes = {"pid": os.getpid(), "node": node, "threads": self.threads}
        return result | {name: np.full(len(batch["id"]), note) for name, note in notes.items()}


def survive_a_kill(folder):
    import ray

    dataset = ray.data.range(ROWS, override_num_blocks=20).map_batches(rows_for).materialize()
    results = dataset.map_batches(
        Watched,
        fn_constructor_args=(folder,),
        compute=ray.data.ActorPoolStrategy(size=2),
        batch_size=22,
        num_cpus=1.5,  # So that a node has room for only one.
    )
    return [{name: np.asarray(x).tolist() for name, x in row.items()} for row in results.take_all()]


def threads_by_share(folder):
    import ray

    predictor = Predictor(folder / "model.onnx")
    ask = ray.remote(lambda: predictor.threads)
    return [ray.get(ask.options(num_cpus=share).remote()) for share in (0, 0.5, 1, 2)]


def main():
    # Ray looks for its address and for a cloud, so it may start only where it can reach nothing.
    interfaces = [name for _, name in socket.if_nameindex()]
    if interfaces != ["lo"]:
        sys.exit(f"the only interface must be loopback, but there are {interfaces}")
    import ray
    from ray.cluster_utils import Cluster

    folder, *sys.argv = Path(sys.argv[1]), *sys.argv[2:]
    node = {"object_store_memory": 200 << 20, "node_ip_address": "127.0.0.1"}
    head = {"num_cpus": 0, "include_dashboard": False, **node}
    cluster = Cluster(initialize_head=True, head_node_args=head)
    try:
        for _ in range(2):
            cluster.add_node(num_cpus=2, **node)
        ray.init(address=cluster.address, _node_ip_address="127.0.0.1")
        report = {"rows": survive_a_kill(folder), "threads": threads_by_share(folder)}
        (folder / "report.json").write_text(json.dumps(report))
        runpy.run_path(sys.argv[0], run_name="__main__")
    finally:
        ray.shutdown()
        cluster.shutdown()


if __name__ == "__main__":
    main()
