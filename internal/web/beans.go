package web

import (
	"fmt"
	"strings"
	"time"

	"github.com/bobbin-cluster/bobbin/internal/manager"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
	"github.com/bobbin-cluster/bobbin/internal/resource"
	"github.com/bobbin-cluster/bobbin/internal/scheduler"
	"github.com/bobbin-cluster/bobbin/internal/web/monitor"
)

const service = "ResourceManager"

// beans returns none on a standby.
func (s *Server) beans() []monitor.Bean {
	m, err := s.daemon.Active()
	if err != nil {
		return nil
	}
	state, err := surveyOf(m)
	running, appsErr := m.Apps(manager.Filter{States: []protocol.AppState{protocol.AppRunning}})
	if err != nil || appsErr != nil {
		return nil // it has just stood down
	}
	beans, ages := []monitor.Bean{state.clusterBean()}, countAges(running)
	for _, q := range state.shown {
		beans = append(beans, state.queueBean(q, ages[q.Path]))
	}
	return beans
}

func (s survey) clusterBean() monitor.Bean {
	t := s.totals
	b := monitor.Bean{Service: service, Name: "ClusterMetrics", Tags: map[string]string{"ClusterMetrics": service}, Values: map[string]float64{
		"NumActiveNMs": float64(t.ActiveNodes), "NumUnhealthyNMs": float64(t.UnhealthyNodes), "NumLostNMs": float64(t.LostNodes),
		"NumDecommissioningNMs": float64(t.DecommissioningNodes), "NumDecommissionedNMs": float64(t.DecommissionedNodes),
		"NumShutdownNMs": float64(t.ShutdownNodes), "NumRebootedNMs": 0,
		"CapabilityMB": float64(t.Capacity[resource.Memory]), "CapabilityVirtualCores": float64(t.Capacity[resource.VCores]),
		"UtilizedMB": float64(t.MeasuredMemoryMB), "UtilizedVirtualCores": t.MeasuredCores,
	}}
	b.Rate("AMContainerAllocationDelay", s.manager.Timings().MasterWait.Summary())
	b.Rate("AMLaunchDelay", s.manager.Timings().MasterLaunch.Summary())
	return b
}

// ageMinutes are where Hadoop's bands of running applications begin.
var ageMinutes = [...]float64{0, 60, 300, 1440}

type ageCounts [len(ageMinutes)]float64

// countAges counts each application in its queue and in those above it.
func countAges(apps []protocol.AppReport) map[string]ageCounts {
	ages := map[string]ageCounts{}
	for _, app := range apps {
		band := len(ageMinutes) - 1
		for band > 0 && time.Since(app.Submitted).Minutes() < ageMinutes[band] {
			band--
		}
		for path := app.Queue; path != ""; path = path[:max(strings.LastIndexByte(path, '.'), 0)] {
			counts := ages[path]
			counts[band]++
			ages[path] = counts
		}
	}
	return ages
}

func (s survey) queueBean(q scheduler.QueueInfo, ages ageCounts) monitor.Bean {
	tally := s.tallies[q.Path]
	b := monitor.Bean{Service: service, Name: "QueueMetrics", Tags: map[string]string{"Queue": q.Path}, Values: map[string]float64{
		"AppsSubmitted": float64(tally.Submitted), "AppsRunning": float64(q.ActiveApps), "AppsPending": float64(q.PendingApps),
		"AppsCompleted": float64(tally.Completed), "AppsKilled": float64(tally.Killed), "AppsFailed": float64(tally.Failed),
		"ActiveApplications": float64(q.ActiveApps), "ActiveUsers": float64(len(q.Users)),
		"AllocatedContainers": float64(q.Containers), "PendingContainers": float64(q.PendingContainers), "ReservedContainers": float64(q.ReservedContainers),
		"UsedCapacity": float64(q.UsedCapacity), "AbsoluteUsedCapacity": float64(q.AbsoluteUsedCapacity),
		"GuaranteedCapacity": float64(q.Capacity), "GuaranteedAbsoluteCapacity": float64(q.AbsoluteCapacity),
		"MaxCapacity": float64(q.MaxCapacity), "MaxAbsoluteCapacity": float64(q.AbsoluteMaxCapacity),
	}}
	for i, part := range strings.Split(q.Path, ".") {
		b.Name += fmt.Sprintf(",q%d=%s", i, part)
	}
	for name, v := range map[string]resource.Vector{
		"Allocated": q.Used, "Pending": q.Pending, "Reserved": q.Reserved, "Available": q.Max.Sub(q.Used).Max(resource.Vector{}),
		"Guaranteed": q.Guarantee, "MaxCapacity": q.Max, "UsedAMResource": q.AMUsed, "AMResourceLimit": q.AMLimit,
		"FairShare": q.FairShare, "SteadyFairShare": q.SteadyShare, "MinShare": q.Guarantee, "MaxShare": q.Max,
	} {
		b.Values[name+"MB"], b.Values[name+"VCores"] = float64(v[resource.Memory]), float64(v[resource.VCores])
	}
	for band, minutes := range ageMinutes {
		b.Values[fmt.Sprint("running_", minutes)] = ages[band]
	}
	return b
}
