package scheduler

import (
	"slices"
	"time"

	"github.com/bobbin-cluster/bobbin/internal/id"
	"github.com/bobbin-cluster/bobbin/internal/resource"
)

// failer is what the driver needs of testing.TB and of rapid.T.
type failer interface {
	Helper()
	Fatalf(format string, args ...any)
}

var start = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)

// driver plays the manager: it keeps the clock, and its own record of what runs.
type driver struct {
	*Scheduler
	t       failer
	clock   time.Time
	running []Container // oldest first
	lastApp int32
}

func newDriver(t failer, cfg Config) *driver {
	t.Helper()
	s, err := New(cfg)
	if err != nil {
		t.Fatalf("New: %v", err)
	}
	return &driver{Scheduler: s, t: t, clock: start}
}

func (d *driver) newApp() id.App {
	d.lastApp++
	return id.App{Cluster: 1, Seq: d.lastApp}
}

func firstContainer(app id.App, attempt int32) id.Container {
	return id.NewContainer(id.Attempt{App: app, Seq: attempt}, 0, 1)
}

// schedule records the decisions, and audits the scheduler.
func (d *driver) schedule() []Decision {
	d.t.Helper()
	decisions := slices.Clone(d.Schedule(d.clock))
	for _, decision := range decisions {
		switch c := decision.Container; decision.Kind {
		case Grant:
			d.running = append(d.running, c)
		case Grow:
			d.running[d.index(c.ID)] = c
		default:
		}
	}
	if err := d.Check(); err != nil {
		d.t.Fatalf("Check: %v", err)
	}
	if wake := d.NextWake(); !wake.IsZero() && !wake.After(d.clock) {
		d.t.Fatalf("NextWake is %v, which is not after %v", wake, d.clock)
	}
	return decisions
}

func (d *driver) index(c id.Container) int {
	return slices.IndexFunc(d.running, func(r Container) bool { return r.ID == c })
}

func (d *driver) finish(c id.Container) {
	d.Release(c)
	i := d.index(c)
	d.running = slices.Delete(d.running, i, i+1)
}

func (d *driver) revoke(c id.Container) {
	d.Revoke(d.clock, c)
	d.finish(c)
}

func (d *driver) finishAll(match func(Container) bool) {
	for _, c := range slices.Clone(d.running) {
		if match(c) {
			d.finish(c.ID)
		}
	}
}

func (d *driver) resizeTo(c id.Container, size resource.Vector) error {
	err := d.Resize(d.clock, c, size)
	d.running[d.index(c)], _ = d.Container(c)
	return err
}

// pass moves the clock on, and calls woken at each time that the scheduler asks for.
func (d *driver) pass(duration time.Duration, woken func()) {
	end := d.clock.Add(duration)
	for wake := d.NextWake(); !wake.IsZero() && !wake.After(end); wake = d.NextWake() {
		d.clock = wake
		woken()
	}
	d.clock = end
}

func (d *driver) normalize(app id.App, rows []resource.Request) ([]resource.Request, error) {
	for i, r := range rows {
		var err error
		if rows[i], err = d.Normalize(app, r); err != nil {
			return nil, err
		}
	}
	return rows, nil
}
