"""A job with a shuffle on two executors, which first suffers the mishap named by its argument."""

import os
import signal
import sys
import time
from operator import add

from pyspark import SparkContext, TaskContext

mishap = sys.argv[1]
sc = SparkContext()


def executors():
    statuses = sc._jsc.sc().env().blockManager().master().getMemoryStatus().keys().iterator()
    ids = set()
    while statuses.hasNext():
        ids.add(statuses.next().executorId())
    return ids - {"driver"}


def wait_until(condition):
    deadline = time.monotonic() + 200
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError(f"the executors are {executors()}")
        time.sleep(0.1)


def kill_own_executor(_):
    if TaskContext.get().attemptNumber() == 0:
        with open(f"/proc/{os.getppid()}/stat") as daemon:
            jvm = int(daemon.read().rpartition(")")[2].split()[1])
        os.kill(jvm, signal.SIGKILL)
        time.sleep(200)


wait_until(lambda: len(executors()) == 2)
if mishap == "error":
    sc.parallelize([0], 1).map(lambda n: 1 // n).collect()
elif mishap == "lost-executor":
    before = executors()
    sc.parallelize([0], 1).foreach(kill_own_executor)
    wait_until(lambda: len(executors()) == 2 and executors() != before)
elif mishap == "lost-master" and os.environ["CONTAINER_ID"].split("_")[-2] == "01":
    os.kill(os.getppid(), signal.SIGKILL)
    time.sleep(200)
elif mishap == "pause":
    open(sys.argv[2] + ".paused", "w").close()
    wait_until(lambda: os.path.exists(sys.argv[2] + ".resumed"))
elif mishap == "repeat":
    while not os.path.exists(sys.argv[2] + ".enough"):
        sums = sc.parallelize(range(100_000), 4).map(lambda n: (n % 5, n)).reduceByKey(add, 2).collect()
        with open(sys.argv[2], "a") as rounds:
            print("sums:", sorted(sums), file=rounds)

pairs = sc.parallelize(range(100_000), 16).map(lambda n: (n % 5, n)).cache()
containers = set(pairs.mapPartitions(lambda _: [os.environ["CONTAINER_ID"]]).collect())
print("sums:", sorted(pairs.reduceByKey(add, 4).collect()))
print("containers that worked:", len(containers))
print("executors:", *sorted(executors()))
print("arguments:", sys.argv[2:])
sc.stop()
