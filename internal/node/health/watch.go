package health

import (
	"context"
	"errors"
	"fmt"
	"time"
)

// folderWatch checks one folder again and again.
type folderWatch struct {
	*monitor
	dir     string
	checked func() // called after each report

	remedy  chan blame // while one is under way
	culprit blame
}

// blame is the latest answer to who fills a disk.
type blame struct {
	text  string
	until time.Time // finding out is slow, so it gets a tenth of the time at most
}

func (w *folderWatch) run(ctx context.Context) {
	limits, timeout := w.config.Full, min(w.config.DiskTimeout, patience)
	check := func() (err error) {
		outlast(timeout, func() { err = w.inspect(w.dir, limits) }, func() { w.report(hung(w.dir, timeout)) })
		switch timeout = w.config.DiskTimeout; {
		case err == nil:
			limits, w.culprit = w.config.Full, blame{}
		case errors.Is(err, ErrFull):
			limits = w.config.Recovered
		}
		w.report(err)
		return err
	}
	for ok := true; ok; ok = sleep(ctx, w.config.DiskInterval) {
		if errors.Is(check(), ErrFull) && w.relieve(ctx) {
			_ = check() // which reports what it finds
		}
	}
}

// relieve reports whether a remedy has run its course. One touches other disks,
// which may hang, so the checks go on without it after a while.
func (w *folderWatch) relieve(ctx context.Context) bool {
	if w.remedy == nil {
		remedy, culprit := make(chan blame, 1), w.culprit
		w.remedy = remedy
		w.checks.Go(func() {
			enough := func() bool { return ctx.Err() != nil || !errors.Is(w.inspect(w.dir, w.config.Recovered), ErrFull) }
			w.config.Relieve(w.dir, enough)
			if began := time.Now(); !began.Before(culprit.until) && !enough() {
				culprit.text = w.config.Blame(w.dir)
				culprit.until = began.Add(10 * time.Since(began))
			}
			remedy <- culprit
		})
	}
	select {
	case w.culprit = <-w.remedy:
		w.remedy = nil
		return true
	case <-time.After(patience):
	case <-ctx.Done():
	}
	return false
}

func (w *folderWatch) report(fault error) {
	if errors.Is(fault, ErrFull) && w.culprit.text != "" {
		fault = fmt.Errorf("%w (%s)", fault, w.culprit.text)
	}
	w.update(func() { w.faults[w.dir] = fault })
	w.checked()
}
