package load_test

import (
	"log/slog"
	"net/netip"
	"strings"
	"testing"
	"time"

	"github.com/bobbin-cluster/bobbin/internal/hadoop/conf"
	"github.com/bobbin-cluster/bobbin/internal/load"
	"github.com/bobbin-cluster/bobbin/internal/manager"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
	"github.com/bobbin-cluster/bobbin/internal/resource"
)

func TestAJobFromSubmissionToItsEnd(t *testing.T) {
	d, ctx, slot := drive(t), t.Context(), resource.Of(1024, 1)
	_, err := d.AddNode(ctx, load.Machine{Host: netip.MustParseAddr("127.0.0.1"), Capacity: slot.Times(8)})
	must(t, err)
	app, err := d.Submit(ctx, load.Job{Name: "job", User: "ann", Master: slot, Task: slot})
	must(t, err)

	await := func(state protocol.AppState, tasks int, containers int32) {
		t.Helper()
		for deadline := time.Now().Add(time.Minute); ; {
			_, err := d.Round(ctx)
			must(t, err)
			report, err := app.Report(ctx)
			must(t, err)
			if report.State == state && app.Tasks() == tasks && max(report.Usage.Containers, 0) == containers {
				return
			}
			if time.Now().After(deadline) {
				t.Fatalf("want %v with %d tasks, got %d tasks and %+v", state, tasks, app.Tasks(), report)
			}
		}
	}
	await(protocol.AppRunning, 0, 1)
	app.Want(100)
	await(protocol.AppRunning, 7, 8)
	app.Release(3)
	await(protocol.AppRunning, 7, 8)
	app.Want(2)
	await(protocol.AppRunning, 2, 3)
	must(t, app.Finish(ctx))
	await(protocol.AppFinished, 0, 0)
}

func TestAStreamRunsMoreTasksThanFitAtOnce(t *testing.T) {
	d, ctx, slot := drive(t), t.Context(), resource.Of(1024, 1)
	_, err := d.AddNode(ctx, load.Machine{Host: netip.MustParseAddr("127.0.0.2"), Capacity: slot.Times(8), Deaf: true})
	must(t, err)
	s, err := d.OpenStream(ctx, load.Job{Name: "stream", User: "ann", Task: slot})
	must(t, err)
	await := func(want load.Tally) {
		t.Helper()
		for deadline := time.Now().Add(time.Minute); s.Tally() != want; {
			must(t, s.Beat(ctx))
			_, err := d.Round(ctx)
			must(t, err)
			if time.Now().After(deadline) {
				t.Fatalf("want %+v, got %+v", want, s.Tally())
			}
		}
	}
	s.Ask(20)
	s.Ask(10)
	await(load.Tally{Granted: 30, Ended: 30})
	s.Lasting = true
	s.Ask(10)
	await(load.Tally{Granted: 38, Ended: 30, Waiting: 2})
	s.Withdraw()
	await(load.Tally{Granted: 38, Ended: 30})
}

func TestANodeListensOnLoopbackAlone(t *testing.T) {
	_, err := drive(t).AddNode(t.Context(), load.Machine{})
	if err == nil || !strings.Contains(err.Error(), "loopback") {
		t.Errorf("a node without an address: %v", err)
	}
}

// drive starts a manager, and returns its driver.
func drive(t *testing.T) *load.Driver {
	t.Helper()
	config := conf.New()
	config.Set("hadoop.tmp.dir", t.TempDir())
	for _, port := range []string{"", "scheduler.", "resource-tracker.", "admin.", "webapp."} {
		config.Set("yarn.resourcemanager."+port+"address", "127.0.0.1:0")
	}
	settings, err := manager.LoadSettings(config)
	must(t, err)
	m, err := manager.Start(settings, slog.New(slog.DiscardHandler))
	must(t, err)
	d := load.New(m.Addresses())
	t.Cleanup(func() {
		must(t, d.Close())
		must(t, m.Close())
	})
	return d
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
