package logfetch

import (
	"fmt"
	"slices"
	"strings"

	"github.com/bobbin-cluster/bobbin/internal/id"
	"github.com/bobbin-cluster/bobbin/internal/text"
)

// maxListed bounds the lines that say what is missing.
const maxListed = 100

// losses is what could not be shown.
type losses struct {
	// ofFiles are about logs that were asked for. ofNodes are about containers that
	// were not seen, and so matter only if such a one was asked for.
	ofFiles, ofNodes []string
	unlisted         int
}

func (l *losses) add(to *[]string, format string, args ...any) {
	if len(*to) == maxListed {
		l.unlisted++
	} else if line := text.Line(fmt.Sprintf(format, args...)); !slices.Contains(*to, line) {
		*to = append(*to, line)
	}
}

func (f *Fetch) loseOfNode(format string, args ...any) {
	f.losses.add(&f.losses.ofNodes, format, args...)
}

func (f *Fetch) loseOf(c id.Container, format string, args ...any) {
	f.losses.add(&f.losses.ofFiles, "%v: %s", c, fmt.Sprintf(format, args...))
}

func (f *Fetch) loseBytes(c id.Container, name string, droppedBytes int64) {
	if droppedBytes > 0 {
		f.loseOf(c, "the cap on a container's logs dropped %d bytes of %s", droppedBytes, name)
	}
}

func (f *Fetch) loseFiles(c id.Container, count int64) {
	if count > 0 && f.Files == nil {
		f.loseOf(c, "%d files are left out, being more than the cap allows or not the container's own", count)
	}
}

// sawNamed reports whether containers were asked for one by one, and all were found.
func (f *Fetch) sawNamed() bool {
	named := f.named()
	return len(named) > 0 && !slices.ContainsFunc(named, func(c id.Container) bool { return !f.seen[c] })
}

// verdict lists what is missing, if anything is.
func (f *Fetch) verdict() error {
	lines := f.losses.ofFiles
	if !f.sawNamed() {
		lines = slices.Concat(f.losses.ofNodes, lines)
	}
	if f.losses.unlisted > 0 && len(lines) > 0 {
		lines = append(lines, fmt.Sprintf("and %d more", f.losses.unlisted))
	}
	switch {
	case len(f.seen) == 0 && f.unknown != nil && len(lines) == 0:
		return fmt.Errorf("no logs of %v were found: %w", f.App, f.unknown)
	case len(lines) > 0:
		return fmt.Errorf("the logs of %v are incomplete:\n  %s", f.App, strings.Join(lines, "\n  "))
	case f.shown == 0:
		return fmt.Errorf("no node has such logs of %v: no such container has started, it has no such file, or its logs have been removed", f.App)
	}
	return nil
}
