package depot

import (
	"context"
	"log/slog"
	"maps"
	"time"

	"github.com/bobbin-cluster/bobbin/internal/parcel"
)

const (
	// patience is how long an upload is kept for a client that neither writes nor submits.
	patience      = 5 * time.Minute
	sweepInterval = 5 * time.Second
)

// Tend sweeps until ctx ends.
func (d *Depot) Tend(ctx context.Context, log *slog.Logger) {
	for ticks := time.Tick(sweepInterval); ; {
		select {
		case <-ctx.Done():
			return
		case <-ticks:
		}
		if err := d.Sweep(); err != nil && ctx.Err() == nil {
			log.Warn("the files of applications that have ended could not be removed", "error", err)
		}
	}
}

// Sweep removes the uploads whose applications have ended, or never came.
func (d *Depot) Sweep() error {
	d.sweeping.Lock()
	defer d.sweeping.Unlock()
	d.mu.Lock()
	uploads := maps.Clone(d.uploads)
	d.mu.Unlock()
	for owner, u := range uploads {
		if err := d.removeIfUnneeded(owner, u, time.Since(*u.heard.Load()) > patience); err != nil {
			return err
		}
	}
	return nil
}

// Cancel removes an upload, unless its application needs it.
func (d *Depot) Cancel(o parcel.Owner) error {
	if u := d.find(o); u != nil {
		return d.removeIfUnneeded(o, u, true)
	}
	return nil
}

func (d *Depot) removeIfUnneeded(o parcel.Owner, u *upload, abandoned bool) error {
	if stage, err := d.stage(o); err != nil || stage == Live || stage == Unsubmitted && !abandoned {
		return err
	}
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.removed {
		return nil
	}
	if err := d.store.DeleteUpload(o, u.sizes); err != nil {
		return err
	}
	u.removed = true
	d.mu.Lock()
	defer d.mu.Unlock()
	delete(d.uploads, o)
	d.account(o.User, -charge(u.sizes))
	return nil
}
