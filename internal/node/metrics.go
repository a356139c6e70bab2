package node

import (
	"strings"
	"sync/atomic"

	"github.com/bobbin-cluster/bobbin/internal/exit"
	"github.com/bobbin-cluster/bobbin/internal/latency"
	"github.com/bobbin-cluster/bobbin/internal/node/core"
	"github.com/bobbin-cluster/bobbin/internal/resource"
	"github.com/bobbin-cluster/bobbin/internal/web/monitor"
)

// outcome sorts the ends of containers.
type outcome uint8

const (
	succeeded outcome = iota
	failed
	killed
	outOfMemory
)

var outcomeNames = [...]string{"succeeded", "failed", "killed", "out_of_memory"}

func outcomeOf(status exit.Status) outcome {
	switch status {
	case exit.Success:
		return succeeded
	case exit.ExceededMemory:
		return outOfMemory
	case exit.Aborted, exit.Preempted, exit.KilledByMaster, exit.KilledByManager, exit.KilledAfterApp, exit.KilledByScheduler:
		return killed
	default:
		return failed
	}
}

// tally counts what has happened since the daemon started.
type tally struct {
	localizing, launching latency.Histogram // both from a container's acceptance
	ended                 [len(outcomeNames)]atomic.Int64
}

func (n *Node) survey() core.Survey {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.core.Survey()
}

func (n *Node) ready() bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.core.Ready()
}

// load sums up the containers that hold room.
func load(s core.Survey) (granted resource.Vector, stages map[core.Stage]float64) {
	stages = map[core.Stage]float64{}
	for _, a := range s.Apps {
		for _, c := range a.Containers {
			if !c.Ended {
				granted = granted.Add(c.Size)
				stages[c.Stage]++
			}
		}
	}
	return granted, stages
}

func (n *Node) gather(out *monitor.Scrape) {
	s, types := n.survey(), n.settings.Types
	granted, stages := load(s)
	out.Gauge("bobbin_node_info", "Always 1.", "node", "version").Set(1, s.Node.String(), s.Version)
	out.Gauge("bobbin_node_registered", "Whether the manager has welcomed the node.").SetIf(s.Joined)
	out.Gauge("bobbin_node_healthy", "Whether the node passes its health checks.").SetIf(!s.Health.Sick)
	out.Gauge("bobbin_node_capacity", "What the node offers.", "resource").SetEach(types, s.Capacity)
	out.Gauge("bobbin_node_used", "What its containers have been granted.", "resource").SetEach(types, granted)
	measured := out.Gauge("bobbin_node_measured", "What its containers really use.", "resource")
	measured.Set(float64(int64(s.Usage.Containers.MemoryMB)<<20), "memory_bytes")
	measured.Set(float64(s.Usage.Containers.Cores), "vcores")

	containers := out.Gauge("bobbin_node_containers", "Containers by state.", "state")
	for _, stage := range []core.Stage{core.Localizing, core.Running, core.Killing} {
		containers.Set(stages[stage], strings.ToLower(string(stage)))
	}
	ended := out.Counter("bobbin_node_containers_ended_total", "Containers that have ended, by how.", "outcome")
	for i, name := range outcomeNames {
		ended.Set(float64(n.tally.ended[i].Load()), name)
	}
	out.Histogram("bobbin_node_localize_seconds", "From a container's acceptance until its files are here.", n.tally.localizing.Summary())
	out.Histogram("bobbin_node_launch_seconds", "From a container's acceptance until its command is started.", n.tally.launching.Summary())

	entries, cacheBytes := n.files.Size()
	out.Gauge("bobbin_node_cache_entries", "Files and archives in the cache.").Set(float64(entries))
	out.Gauge("bobbin_node_cache_bytes", "The size of the cache's PUBLIC and PRIVATE entries.").Set(float64(cacheBytes))
	out.Gauge("bobbin_node_cache_budget_bytes", "The size past which unused entries are removed.").Set(float64(n.settings.files.budgetBytes))
	out.Gauge("bobbin_node_log_bytes", "The size of the containers' logs.").Set(float64(n.logs.SizeBytes()))
	out.Gauge("bobbin_node_log_budget_bytes", "The size past which logs are removed.").Set(float64(n.settings.Logs.BudgetBytes))
}

func (n *Node) beans() []monitor.Bean {
	const memory, cores = resource.Memory, resource.VCores
	s := n.survey()
	granted, stages := load(s)
	free, launches := s.Capacity.Sub(granted).Max(resource.Vector{}), n.tally.launching.Summary()
	ended := func(o outcome) float64 { return float64(n.tally.ended[o].Load()) }
	_, cacheBytes := n.files.Size()
	b := monitor.Bean{Service: "NodeManager", Name: "NodeManagerMetrics", Values: map[string]float64{
		"ContainersLaunched": float64(launches.Count), "ContainersCompleted": ended(succeeded), "ContainersFailed": ended(failed),
		"ContainersKilled": ended(killed) + ended(outOfMemory), "ContainersIniting": stages[core.Localizing], "ContainersRunning": stages[core.Running],
		"AllocatedContainers": stages[core.Localizing] + stages[core.Running] + stages[core.Killing], "ApplicationsRunning": float64(len(s.Apps)),
		"AllocatedGB": float64((granted[memory] + 1023) >> 10), "AllocatedVCores": float64(granted[cores]),
		"AvailableGB": float64(free[memory] >> 10), "AvailableVCores": float64(free[cores]),
		"ContainerUsedMemGB": float64(s.Usage.Containers.MemoryMB >> 10), "ContainerCpuUtilization": float64(s.Usage.Containers.Cores),
		"NodeUsedMemGB": float64(s.Usage.Machine.MemoryMB >> 10), "NodeCpuUtilization": float64(s.Usage.Machine.Cores),
		"CacheSizeBeforeClean": float64(cacheBytes),
	}}
	b.Rate("ContainerLaunchDuration", launches)
	b.Rate("LocalizationDurationMillis", n.tally.localizing.Summary())
	return []monitor.Bean{b}
}
