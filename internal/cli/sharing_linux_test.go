package cli_test

import (
	"crypto/rand"
	"fmt"
	"strings"
	"testing"
)

// hold starts a job of 128 MB tasks in a queue, each of which waits at a gate.
func (w *world) hold(queue string, tasks int, args ...string) (app string, open func(int)) {
	w.Helper()
	gate, open := w.gate(rand.Text())
	args = append(args, "--detach", "--queue", queue, "--memory", "128m", "-n", fmt.Sprint(tasks))
	return w.bobbin(sh("read <"+gate, args...)...).exits(0).app(), open
}

// awaitShares waits until applications hold so many containers, masters included.
func (w *world) awaitShares(want map[string]int) {
	w.Helper()
	w.eventually(func() error {
		var reports []struct {
			ID                string
			RunningContainers int
		}
		w.bobbin("application", "-list", "--json").decode(&reports)
		got := map[string]int{}
		for _, r := range reports {
			got[r.ID] = r.RunningContainers
		}
		if fmt.Sprint(got) != fmt.Sprint(want) {
			return fmt.Errorf("the shares are %v, want %v", got, want)
		}
		return nil
	})
}

func TestCapacityGuaranteeAndRefresh(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	const preemption = "yarn.resourcemanager.monitor.capacity.preemption."
	w.writeXML("mine/yarn-site.xml", "yarn.scheduler.minimum-allocation-mb", "128", "yarn.resourcemanager.scheduler.monitor.enable", "true",
		preemption+"monitoring_interval", "100", preemption+"max_wait_before_kill", "100", preemption+"total_preemption_per_round", "1",
		preemption+"natural_termination_factor", "1", preemption+"max_ignored_over_capacity", "0")
	queues := func(adhoc, prod, adhocMaximum string) {
		w.writeXML("mine/capacity-scheduler.xml", capacity("root.queues", "adhoc,prod", "root.adhoc.capacity", adhoc, "root.prod.capacity", prod,
			"root.adhoc.maximum-capacity", adhocMaximum, "root.adhoc.user-limit-factor", "4", "maximum-am-resource-percent", "1")...)
	}
	queues("25", "75", "50")
	w.up("--conf", "mine", "--node-memory", "1g")

	// A queue borrows up to its maximum, and says that this is what holds it.
	adhoc, _ := w.hold("adhoc", 20)
	w.awaitShares(map[string]int{adhoc: 4})
	w.bobbin("why", adhoc).exits(0).shows(`root\.adhoc\.maximum-capacity`)

	queues("60", "60", "100")
	w.bobbin("rmadmin", "-refreshQueues").exits(255).says("stay as they were")
	queues("25", "75", "100")
	w.bobbin("rmadmin", "-refreshQueues").exits(0)
	w.awaitShares(map[string]int{adhoc: 8})

	// The other queue gets its guarantee by preemption, which is no failure.
	prod, _ := w.hold("prod", 20)
	w.awaitShares(map[string]int{adhoc: 2, prod: 6})
	w.bobbin("logs", "-applicationId", adhoc, "-log_files", "events").exits(0).shows("was preempted; it will run again")
	w.bobbin("application", "-kill", prod).exits(0)
	w.awaitShares(map[string]int{adhoc: 8})
}

func TestFairWeights(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.writeXML("mine/yarn-site.xml", "yarn.scheduler.minimum-allocation-mb", "128", "yarn.resource-types.memory-mb.increment-allocation", "128")
	w.write("mine/fair-scheduler.xml", `<allocations>
		<queue name="light"><weight>1</weight></queue> <queue name="heavy"><weight>3</weight></queue>
	</allocations>`, 0o644)
	w.up("--conf", "mine", "--scheduler", "fair", "--node-memory", "1g")

	// One job alone gets the cluster, and a second gets its share as tasks finish.
	light, finish := w.hold("light", 50)
	w.awaitShares(map[string]int{light: 8})
	heavy, _ := w.hold("heavy", 50)
	finish(1)
	w.awaitState(heavy, "RUNNING")
	finish(20)
	w.awaitShares(map[string]int{light: 2, heavy: 6})
	w.bobbin("queue", "-status", "heavy").exits(0).shows("\tWeight : 3.00\n")
}

func TestGangsTakeTurns(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.up("--node-memory", "1g") // two masters and six tasks
	first, finishFirst := w.hold("default", 4, "--gang")
	w.awaitShares(map[string]int{first: 5})
	second, finishSecond := w.hold("default", 4, "--gang")
	w.eventually(func() error {
		if why := w.bobbin("why", second).exits(0).stdout; !strings.Contains(why, "512 MB") {
			return fmt.Errorf("why says %s", why)
		}
		return nil
	})
	w.awaitShares(map[string]int{first: 5, second: 1})
	finishFirst(4)
	w.awaitShares(map[string]int{second: 5})
	finishSecond(4)
	if r := w.awaitState(second, "FINISHED"); r.FinalStatus != "SUCCEEDED" {
		t.Errorf("the second gang is %+v", r)
	}
}
