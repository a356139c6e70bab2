"""Fits a linear model by data-parallel gradient descent, with nothing but the standard library.

    bobbin run --gang -n 4 --file train.py -- python3 train.py

Each worker holds a share of the data. At every step they sum their gradients by an
all-reduce round a ring, so all keep the same weights.
"""
import json
import os
import random
import socket
import time

RANK, WORLD_SIZE = int(os.environ["RANK"]), int(os.environ["WORLD_SIZE"])
HOSTS = os.environ["BOBBIN_GANG_HOSTS"].split(",")
MEETING = (os.environ["MASTER_ADDR"], int(os.environ["MASTER_PORT"]))
TRUTH, ROWS, STEPS, RATE = [2.0, -3.0, 0.5, 1.0], 600, 200, 0.3


class Link:
    """Lines of JSON on a socket."""

    def __init__(self, sock):
        sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.file = sock.makefile("rw")

    def send(self, value):
        print(json.dumps(value), file=self.file, flush=True)

    def receive(self):
        return json.loads(self.file.readline())


def dial(address):
    """Workers are granted together, but one may still be fetching its files."""
    deadline = time.monotonic() + 300
    while True:
        try:
            return Link(socket.create_connection(address))
        except ConnectionRefusedError:
            if time.monotonic() > deadline:
                raise
            time.sleep(0.05)


def exchange_ports(own):
    """Returns every worker's port, by way of rank 0."""
    if RANK > 0:
        first = dial(MEETING)
        first.send([RANK, own])
        return first.receive()
    with socket.create_server(MEETING, backlog=WORLD_SIZE) as server:
        others = [Link(server.accept()[0]) for _ in range(WORLD_SIZE - 1)]
    ports = [port for _, port in sorted([[0, own]] + [link.receive() for link in others])]
    for link in others:
        link.send(ports)
    return ports


def join_ring():
    """Returns the links from the worker before and to the one after."""
    with socket.create_server((HOSTS[RANK], 0)) as server:
        ports, following = exchange_ports(server.getsockname()[1]), (RANK + 1) % WORLD_SIZE
        after = dial((HOSTS[following], ports[following]))
        return Link(server.accept()[0]), after


def all_reduce(ring, vector):
    """Passes each worker's vector round the ring. All add them in rank order, and so agree to the last bit."""
    before, after = ring
    vectors = {RANK: vector}
    for hop in range(1, WORLD_SIZE):
        after.send(vector)
        vector = vectors[(RANK - hop) % WORLD_SIZE] = before.receive()
    return [sum(vectors[rank][i] for rank in range(WORLD_SIZE)) for i in range(len(vector))]


def dot(a, b):
    return sum(x * y for x, y in zip(a, b))


def example(row):
    """A row shows only one of the features, so that with three workers none could learn the model alone."""
    features = [0.0, 0.0, 0.0, 1.0]
    features[row % 3] = random.Random(row).gauss(0, 1)
    return features, dot(features, TRUTH)


def main():
    ring = join_ring()
    share = [example(row) for row in range(RANK, ROWS, WORLD_SIZE)]
    weights = [0.0] * len(TRUTH)
    for _ in range(STEPS):
        errors = [(features, dot(features, weights) - label) for features, label in share]
        gradient = all_reduce(ring, [sum(error * features[i] for features, error in errors) for i in range(len(weights))])
        weights = [w - RATE * g / ROWS for w, g in zip(weights, gradient)]
    print(f"rank {RANK} of {WORLD_SIZE} learnt", " ".join(f"{w:.3f}" for w in weights))


if __name__ == "__main__":
    main()
