"""Jobs that lean on the cluster. The first argument names one."""

import os
import sys
import time
from operator import add

from pyspark import SparkContext

sc = SparkContext()


def executors():
    return sc._jsc.sc().getExecutorIds().size()


def wait_until(condition):
    deadline = time.monotonic() + 280
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError("the wait was in vain")
        time.sleep(0.1)


def touch(*path):
    open(os.path.join(*path), "w").close()


def elastic(marks, source, target):
    """Sums numbers with a module of the shipped environment, on executors that come and go."""

    def parse(lines):
        import remainders

        # No task goes on until three containers have one.
        touch(marks, os.environ["CONTAINER_ID"])
        wait_until(lambda: len(os.listdir(marks)) >= 3)
        return (remainders.pair(int(line)) for line in lines)

    print("executors at first:", executors())
    sc.textFile(source, 3).mapPartitions(parse).reduceByKey(add, 2).saveAsTextFile(target)
    print("containers that worked:", len(os.listdir(marks)))
    wait_until(lambda: executors() == 0)
    touch(marks, "shrunk")
    wait_until(lambda: os.path.exists(os.path.join(marks, "seen")))
    print("sums:", sorted(sc.textFile(target, 1).map(eval).collect()))


def harried(marks):
    """Loses executors in the middle of its first stage, and between that and its second."""

    def hold(numbers):
        touch(marks, os.environ["CONTAINER_ID"])
        wait_until(lambda: os.path.exists(os.path.join(marks, "preempted")))
        return ((n % 5, n) for n in numbers)

    sums = sc.parallelize(range(100_000), 3).mapPartitions(hold).reduceByKey(add, 2)
    sums.count()
    touch(marks, "shuffled")
    wait_until(lambda: os.path.exists(os.path.join(marks, "drained")))
    print("sums:", sorted(sums.collect()))


{"elastic": elastic, "harried": harried}[sys.argv[1]](*sys.argv[2:])
sc.stop()
