package web

import (
	"cmp"

	"github.com/bobbin-cluster/bobbin/internal/hadoop/wire"
	"github.com/bobbin-cluster/bobbin/internal/manager"
	"github.com/bobbin-cluster/bobbin/internal/manager/core"
	"github.com/bobbin-cluster/bobbin/internal/scheduler"
	"github.com/bobbin-cluster/bobbin/internal/web/monitor"
)

// maxQueues bounds the series of a cluster that creates queues on demand.
const maxQueues = 1000

// gather gives a standby only the metrics of its store, so that a sum over the managers counts everything once.
func (s *Server) gather(out *monitor.Scrape) {
	out.Gauge("bobbin_manager_info", "Always 1.", "version").Set(1, wire.Version)
	s.gatherStore(out)
	m, err := s.daemon.Active()
	var state survey
	if err == nil {
		state, err = surveyOf(m)
	}
	if out.Gauge("bobbin_manager_active", "Whether this manager is the active one.").SetIf(err == nil); err != nil {
		return
	}
	state.cluster(out)
	state.queues(out)
	state.waits(out)

	answers := out.Gauge("bobbin_raft_peer_up", "Whether a manager answers the leader.", "peer")
	votes := out.Gauge("bobbin_raft_peer_voter", "Whether a manager has a vote.", "peer")
	behind := out.Gauge("bobbin_raft_peer_behind_entries", "Entries that a manager is not known to hold.", "peer")
	// A manager whose disk was replaced is briefly listed twice.
	seen := map[string]bool{}
	for _, peer := range m.Members() {
		if !seen[peer.Name] {
			seen[peer.Name] = true
			answers.SetIf(peer.Answers, peer.Name)
			votes.SetIf(peer.Votes, peer.Name)
			behind.Set(float64(peer.Behind), peer.Name)
		}
	}
	t := m.Timings()
	out.Histogram("bobbin_scheduler_step_seconds", "How long a call holds the scheduler, for one call in 16.", t.Step.Summary())
	out.Histogram("bobbin_task_wait_seconds", "From a master's ask for a container to the grant.", state.totals.TaskWaits)
	out.Histogram("bobbin_master_wait_seconds", "From a submission to the grant of its first master.", t.MasterWait.Summary())
	out.Histogram("bobbin_master_launch_seconds", "From a master's grant until its node has accepted it.", t.MasterLaunch.Summary())
}

func (s *Server) gatherStore(out *monitor.Scrape) {
	status := s.daemon.StoreStatus()
	role := out.Gauge("bobbin_raft_role", "1 for the role that this manager has in the store.", "role")
	for _, name := range []string{"leader", "follower", "candidate"} {
		role.SetIf(status.Role == name, name)
	}
	out.Gauge("bobbin_raft_term", "Raft's term, which grows with each election.").Set(float64(status.Term))
	index := out.Gauge("bobbin_raft_index", "How far this manager has come in the store's log.", "stage")
	index.Set(float64(status.Last), "stored")
	index.Set(float64(status.Committed), "committed")
	index.Set(float64(status.Applied), "applied")
	out.Histogram("bobbin_raft_commit_seconds", "How long a write takes to become durable.", status.Commits)
}

// survey is what the metrics and the beans are made from.
type survey struct {
	manager *manager.Manager
	totals  core.Metrics
	shown   []scheduler.QueueInfo // from the root down
	omitted int
	tallies map[string]core.Tally
	waiting []core.Wait
}

func surveyOf(m *manager.Manager) (survey, error) {
	totals, totalsErr := m.Metrics()
	waiting, waitsErr := m.Waits()
	tree, err := m.Queues()
	all := []scheduler.QueueInfo{tree.Root}
	for i := 0; i < len(all); i++ {
		all = append(all, all[i].Children...)
	}
	shown := all[:min(len(all), maxQueues)]
	return survey{m, totals, shown, len(all) - len(shown), tree.Tallies, waiting}, cmp.Or(totalsErr, waitsErr, err)
}

func (s survey) cluster(out *monitor.Scrape) {
	t, types := s.totals, s.manager.Types()
	out.Gauge("bobbin_cluster_capacity", "What the working nodes offer.", "resource").SetEach(types, t.Capacity)
	out.Gauge("bobbin_cluster_used", "What containers have been granted.", "resource").SetEach(types, t.Used)
	out.Gauge("bobbin_cluster_pending", "What is asked for and not yet granted.", "resource").SetEach(types, t.Pending)
	measured := out.Gauge("bobbin_cluster_measured", "What containers really use.", "resource")
	measured.Set(float64(t.MeasuredMemoryMB<<20), "memory_bytes")
	measured.Set(t.MeasuredCores, "vcores")

	nodes := out.Gauge("bobbin_nodes", "Nodes by state.", "state")
	nodes.Set(float64(t.ActiveNodes), "running")
	nodes.Set(float64(t.UnhealthyNodes), "unhealthy")
	nodes.Set(float64(t.DecommissioningNodes), "decommissioning")
	nodes.Set(float64(t.DecommissionedNodes), "decommissioned")
	nodes.Set(float64(t.LostNodes), "lost")
	nodes.Set(float64(t.ShutdownNodes), "shutdown")
}

func (s survey) queues(out *monitor.Scrape) {
	const queue, partition, resource = "queue", "partition", "resource"
	var (
		types      = s.manager.Types()
		info       = out.Gauge("bobbin_queue_leaf", "Whether a queue holds applications. A parent's series include those below it.", queue)
		used       = out.Gauge("bobbin_queue_used", "What a queue's containers have been granted.", queue, partition, resource)
		pending    = out.Gauge("bobbin_queue_pending", "What a queue has asked for and not been granted.", queue, partition, resource)
		guarantee  = out.Gauge("bobbin_queue_guarantee", "What a queue is guaranteed.", queue, partition, resource)
		fairShare  = out.Gauge("bobbin_queue_fair_share", "A queue's share among those that are busy.", queue, partition, resource)
		most       = out.Gauge("bobbin_queue_max", "The most that a queue may use.", queue, partition, resource)
		containers = out.Gauge("bobbin_queue_containers", "A queue's containers.", queue, partition, "state")
		apps       = out.Gauge("bobbin_queue_applications", "A queue's applications: let in by its limits, or held back.", queue, "state")
		submitted  = out.Counter("bobbin_queue_applications_submitted_total", "Applications accepted.", queue)
		ended      = out.Counter("bobbin_queue_applications_ended_total", "Applications that have ended, by their final state.", queue, "state")
	)
	out.Gauge("bobbin_queues_omitted", "Queues that have no series, since there are too many.").Set(float64(s.omitted))
	for _, q := range s.shown {
		for _, u := range q.Partitions() {
			used.SetEach(types, u.Used, q.Path, u.Label)
			pending.SetEach(types, u.Pending, q.Path, u.Label)
			guarantee.SetEach(types, u.Guarantee, q.Path, u.Label)
			fairShare.SetEach(types, u.FairShare, q.Path, u.Label)
			most.SetEach(types, u.Max, q.Path, u.Label)
			containers.Set(float64(u.Containers), q.Path, u.Label, "allocated")
			containers.Set(float64(u.PendingContainers), q.Path, u.Label, "pending")
			containers.Set(float64(u.ReservedContainers), q.Path, u.Label, "reserved")
		}
		tally := s.tallies[q.Path]
		info.SetIf(q.Leaf, q.Path)
		apps.Set(float64(q.ActiveApps), q.Path, "active")
		apps.Set(float64(q.PendingApps), q.Path, "pending")
		submitted.Set(float64(tally.Submitted), q.Path)
		ended.Set(float64(tally.Completed), q.Path, "finished")
		ended.Set(float64(tally.Failed), q.Path, "failed")
		ended.Set(float64(tally.Killed), q.Path, "killed")
	}
}

func (s survey) waits(out *monitor.Scrape) {
	apps := out.Gauge("bobbin_waiting_applications", "Applications that wait for containers, by the reason.", "queue", "reason")
	longest := out.Gauge("bobbin_longest_master_wait_seconds", "How long the oldest of them that has no master has waited.", "queue", "reason")
	for _, w := range s.waiting[:min(len(s.waiting), maxQueues)] {
		apps.Set(float64(w.Apps), w.Queue, w.Reason.String())
		longest.Set(w.Longest.Seconds(), w.Queue, w.Reason.String())
	}
}
