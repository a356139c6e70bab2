package core

import (
	"fmt"
	"slices"
	"time"

	"github.com/bobbin-cluster/bobbin/internal/frameworks/service/spec"
)

// resize gives each component its number of instances. One that an upgrade drops
// stays until the upgrade is through, since old instances may need it.
func (s *Service) resize() {
	for _, c := range s.components {
		switch {
		case c.current != nil:
			c.count = c.current.Count
		case c.previous != nil && !s.status.Settled:
			c.count = c.previous.Count
		default:
			c.count = 0
		}
		for index := range c.count {
			if index >= len(c.instances) || c.instances[index] == nil {
				c.add(Instance{Component: c.name, Index: index, Phase: Waiting})
			}
		}
		for i := range c.all {
			if i.Index >= c.count {
				if s.stop(i); i.Container == "" {
					c.instances[i.Index] = nil
				}
			}
		}
	}
	s.components = slices.DeleteFunc(s.components, func(c *component) bool {
		gone := c.current == nil && c.count == 0 && !some(c.all, func(*instance) bool { return true })
		if gone {
			delete(s.byName, c.name)
		}
		return gone
	})
}

// replace has an instance run again, in a version.
func (s *Service) replace(i *instance, v *version, why string) {
	if s.stop(i); i.final() {
		i.Phase = Waiting
	}
	i.Version, i.Digest, i.Note = v.name, v.digest, why
	i.OnTrial, i.Failures, i.NotBefore = s.now, 0, time.Time{}
}

// onNewVersion reports whether an instance runs what an unfinished upgrade has brought.
func (s *Service) onNewVersion(i *instance) bool {
	c := i.of
	return !s.status.Settled && s.definition.Previous != nil &&
		c.current != nil && i.Digest == c.current.digest && (c.previous == nil || c.previous.digest != i.Digest)
}

func (s *Service) halt(i *instance, why string) {
	if s.status.Halted == "" {
		s.status.Halted = fmt.Sprintf("%s, in version %s, %s", i.Name(), i.Version, why)
	}
}

// upgrade replaces one outdated instance at a time, and reports when it has just
// done with them all. It takes those that are not ready first, and otherwise the
// order of starting. Going back never halts.
func (s *Service) upgrade() (settled bool) {
	if s.status.Settled || s.status.Halted != "" {
		return false
	}
	var next *instance
	var proving []*instance
	for i := range s.all {
		v := i.of.current
		if v == nil || i.Index >= i.of.count {
			continue
		}
		if i.Digest == "" { // it has yet to ask for its first container
			s.replace(i, v, "")
		}
		if i.Digest == v.digest {
			if i.Version = v.name; s.proving(i) {
				proving = append(proving, i)
			}
		} else if next == nil || next.good() && !i.good() {
			next = i
		}
	}
	if next != nil && !next.good() {
		// Those that have not started may be waiting for this very one, and an old version has nothing to prove.
		proving = slices.DeleteFunc(proving, func(i *instance) bool { return !i.running() || !s.onNewVersion(i) })
	}
	switch {
	case s.status.Halted != "" || len(proving) > 0:
	case next != nil:
		s.replace(next, next.of.current, "is being replaced by version "+next.of.current.name)
		s.wake = s.now
	default:
		s.status.Settled = true
	}
	return s.status.Settled
}

// proving reports whether an upgrade must wait for an instance to be ready, and
// halts it if that has taken too long.
func (s *Service) proving(i *instance) bool {
	if i.OnTrial.IsZero() && !i.good() && s.onNewVersion(i) {
		i.OnTrial = s.now
	}
	if !s.onTrial(i) && !i.OnTrial.IsZero() && s.onNewVersion(i) {
		s.halt(i, fmt.Sprintf("was not ready within %v (%s)", s.definition.Current.UpgradeTimeout, i.Note))
	}
	return s.onTrial(i)
}

func (s *Service) onTrial(i *instance) bool {
	return !i.OnTrial.IsZero() && !s.due(i.OnTrial.Add(s.definition.Current.UpgradeTimeout))
}

// refresh restarts the instances that were started with an address that has since
// changed. Those that are ready go one at a time.
func (s *Service) refresh(c *component) {
	digests := map[*version]string{}
	busy := some(c.all, s.onTrial)
	for i := range c.all {
		v := s.versionOf(i)
		if i.Phase != Unready && (i.Phase != Ready || busy) || v == nil || v.digest != i.Digest || v.Restart.Policy != spec.Always {
			continue
		}
		if _, known := digests[v]; !known {
			digests[v] = ""
			if values, missing := s.addresses(v.uses); missing == "" {
				digests[v] = spec.DigestOf(values)
			}
		}
		if digests[v] != "" && digests[v] != i.Peers {
			s.replace(i, v, "is restarting, since an address that it uses has changed")
			busy = s.onTrial(i)
		}
	}
}

// shutDown stops each component once those that depend on it have gone.
func (s *Service) shutDown() {
	running, needed := (*instance).running, map[string]bool{}
	for _, c := range slices.Backward(s.components) {
		for i := range c.all {
			if !needed[c.name] || !i.running() {
				s.stop(i)
			}
		}
		if c.current != nil && (needed[c.name] || some(c.all, running)) {
			for _, name := range c.current.Dependencies {
				needed[name] = true
			}
		}
	}
	if !some(s.all, running) {
		s.end(Stopped, "the service was stopped")
	}
}

func (s *Service) end(state State, format string, args ...any) {
	if !s.status.State.Ended() {
		s.status.State, s.status.Diagnostics = state, fmt.Sprintf(format, args...)
	}
}

// judge sums the service up, and ends it if it has nothing more to do.
func (s *Service) judge() {
	if s.status.Settled {
		s.conclude()
	}
	amiss := func(i *instance) bool { return !i.good() && !i.final() }
	switch status := &s.status; {
	case status.State.Ended():
	case status.Halted != "":
		status.State = UpgradeHalted
	case !status.Settled && s.definition.Previous == nil:
		status.State = CancelUpgrading
	case !status.Settled:
		status.State = Upgrading
	case !some(s.all, amiss):
		status.State, s.flexing = Stable, false
	case s.flexing:
		status.State = Flex
	default:
		status.State = Started
	}
}

// conclude ends a service whose work is done, or never can be.
func (s *Service) conclude() {
	unfinished := func(i *instance) bool { return !i.final() }
	finish := func(instances func(func(*instance) bool), done string) {
		for i := range instances {
			if i.Phase == GaveUp {
				s.end(Failed, "%s %s", i.Name(), i.Note)
			}
		}
		s.end(Succeeded, "%s", done)
	}
	over := len(s.Status().Instances) > 0
	for _, c := range s.components {
		ended := c.current != nil && c.current.Restart.Policy != spec.Always && !some(c.all, unfinished)
		if over = over && ended; ended && c.current.Dominant && c.count > 0 {
			finish(c.all, "component "+c.name+" succeeded")
		}
		if name := s.awaited(c); name != "" && some(c.all, func(i *instance) bool { return i.Starts == 0 }) {
			if dependency := s.byName[name]; some(dependency.all, func(i *instance) bool { return i.Phase == GaveUp }) {
				finish(dependency.all, "")
			}
		}
	}
	if over {
		finish(s.all, "every instance succeeded")
	}
}
