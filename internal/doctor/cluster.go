package doctor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"time"

	"github.com/bobbin-cluster/bobbin/internal/hadoop/bobbinpb"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/conf"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/ipc"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/ipcpb"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/rpc"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/wire"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
	"github.com/bobbin-cluster/bobbin/internal/remote"
)

// patience bounds each look at the network or at a disk.
const patience = 10 * time.Second

// checkManagers reports whether a manager is running on this machine.
func (e *exam) checkManagers(ctx context.Context, own conf.ManagerList) (running bool) {
	const check = "manager"
	if e.dir == "" {
		return false
	}
	cluster, err := remote.Open(remote.Options{ConfDir: e.dir})
	if err != nil {
		e.note(Failure, check, err.Error(), "Mend the configuration.")
		return false
	}
	defer cluster.Close()
	cluster.Retry.MaxWait = min(cluster.Retry.MaxWait, time.Second)
	for _, m := range e.managers {
		here := slices.Contains(own, m)
		if !here && len(e.managers) == 1 {
			continue
		}
		err := ping(ctx, cluster, m)
		running = running || here && err == nil
		if err != nil && !here {
			e.note(Warning, check, fmt.Sprintf("%s does not answer at %s: %v", m.ID, m.Admin, err), "Start it, or open its ports to this machine.")
		}
	}
	e.nodes, _, err = cluster.Nodes(ctx)
	switch {
	case err == nil:
		e.checkNodes()
		e.checkClock(ctx, cluster)
		e.checkOtherPorts(ctx)
	case remote.Answered(err):
		e.note(Failure, check, "it answers, but refuses: "+err.Error(), "Run this as a user whom the cluster lets in, or with a token.")
	case e.up != "" && !e.up.InUse():
		e.note(Warning, check, "the cluster is not running", fmt.Sprintf("Start it with `bobbin up --dir %s`.", e.up))
	case e.is(Manager) && len(own) > 0 && !running:
		e.note(Warning, check, "it belongs on this machine, and is not running", "Start it with `bobbin resourcemanager`.")
	default:
		e.note(Failure, check, err.Error(), "Start it; or correct yarn.resourcemanager.hostname, or open its ports to this machine.")
	}
	return running
}

// ping succeeds if a manager is there, whether or not it is active or lets us in.
func ping(ctx context.Context, cluster *remote.Cluster, m conf.Manager) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	client := cluster.Dial(m.Admin, nil)
	defer client.Close()
	_, err := rpc.GetServiceStatus.Call(ctx, client, &ipcpb.GetServiceStatusRequest{})
	if _, refused := errors.AsType[*protocol.Refusal](err); refused || errors.Is(err, ipc.ErrNotServed) {
		return nil
	}
	return err
}

func (e *exam) checkNodes() {
	working := 0
	for _, n := range e.nodes {
		if n.State == protocol.NodeRunning {
			working++
		}
	}
	if working == 0 {
		e.note(Warning, "manager", "it answers, but no node takes work", "Start `bobbin nodemanager`, or see `bobbin node -list -all`.")
		return
	}
	e.pass("manager", "it answers, and %d of its %d nodes take work", working, len(e.nodes))
}

// checkOtherPorts finds a firewall that lets clients through, but not nodes or masters.
func (e *exam) checkOtherPorts(ctx context.Context) {
	if !e.is(Node) {
		return
	}
	for _, port := range []struct {
		callers   string
		addresses []string
	}{{"nodes", e.managers.Trackers()}, {"applications' masters", e.managers.Schedulers()}} {
		var err error
		if !slices.ContainsFunc(port.addresses, func(address string) bool { err = connect(ctx, address); return err == nil }) {
			e.note(Failure, "manager", fmt.Sprintf("its port for %s cannot be reached: %v", port.callers, err),
				"Open that port to this machine, and give both machines the same yarn-site.xml.")
		}
	}
}

func connect(ctx context.Context, address string) error {
	conn, err := (&net.Dialer{Timeout: patience}).DialContext(ctx, "tcp", conf.Dialable(address))
	if err != nil {
		return err
	}
	return conn.Close()
}

func (e *exam) checkClock(ctx context.Context, cluster *remote.Cluster) {
	asked := time.Now()
	resp, err := remote.Call(ctx, cluster, rpc.GetClock, &bobbinpb.GetClockRequest{})
	if err != nil {
		e.note(Warning, "clock", "the manager did not tell its time: "+err.Error(), "Compare `date` here and there.")
		return
	}
	e.judgeClock(skew(asked, wire.Time(resp.GetNowMs()), time.Now()))
}

// skew returns the least by which our clock must be ahead, given that theirs was
// read between two readings of it.
func skew(asked, theirs, answered time.Time) time.Duration {
	return cmp.Or(max(asked.Sub(theirs), 0), min(answered.Sub(theirs), 0))
}

func (e *exam) judgeClock(ahead time.Duration) {
	const check, tolerance, remedy = "clock", 2 * time.Second, "Keep both machines' clocks right, with chrony or systemd-timesyncd."
	side := "ahead of"
	if ahead < 0 {
		side = "behind"
	}
	detail := fmt.Sprintf("it is %v %s the manager's", ahead.Abs().Round(time.Second), side)
	switch {
	case ahead.Abs() <= tolerance:
		e.pass(check, "it is within %v of the manager's", tolerance)
	case e.is(Node) && ahead >= e.node.GrantLifetime:
		e.note(Failure, check, detail+", so every grant would seem to have expired", remedy)
	default:
		e.note(Warning, check, detail, remedy)
	}
}
