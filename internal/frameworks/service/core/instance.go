package core

import (
	"fmt"
	"time"

	"github.com/bobbin-cluster/bobbin/client"
	"github.com/bobbin-cluster/bobbin/internal/frameworks/service/spec"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
)

const (
	firstDelay   = time.Second
	maxNoteBytes = 240
)

// End is how a container ended.
type End struct {
	Exit      int
	Blameless bool   // the cluster ended it for reasons of its own
	PortTaken bool   // it never ran, because another program has one of its ports
	Reason    string // as in "exited with code 3"
}

// Inherited takes a container that an earlier master started.
func (s *Service) Inherited(now time.Time, container client.ContainerID) {
	i := s.containers[container]
	if i == nil {
		s.emit(Release{container})
		return
	}
	if i.unclaimed = false; i.Phase == Stopping {
		s.emit(Stop{container})
	}
	s.Started(now, container)
}

// Started takes a node's word that it runs a container.
func (s *Service) Started(now time.Time, container client.ContainerID) {
	if i := s.containers[container]; i != nil && i.Phase == Starting {
		i.Phase, i.Since = Unready, now
	}
}

// Probed takes the result of a readiness check: what was wrong, or "".
func (s *Service) Probed(now time.Time, container client.ContainerID, fault string) {
	i := s.containers[container]
	if i == nil || i.Phase != Unready {
		return
	}
	if i.probing = false; fault == "" {
		i.ready()
	} else if v := s.versionOf(i); v != nil {
		i.probeAt = now.Add(v.Readiness.Interval)
		i.note("not ready: %s", fault)
	}
}

func (i *instance) ready() { i.Phase, i.Note, i.OnTrial = Ready, "", time.Time{} }

func (i *instance) note(format string, args ...any) {
	i.Note = protocol.Clip(fmt.Sprintf(format, args...), maxNoteBytes)
}

// Ended takes the end of a container.
func (s *Service) Ended(now time.Time, container client.ContainerID, end End) {
	i := s.containers[container]
	if i == nil {
		return
	}
	s.now = now
	expected, v := i.Phase == Stopping || i.Phase == Placed, s.versionOf(i)
	s.vacate(i)
	if expected || v == nil {
		return
	}
	i.note("%s", end.Reason)
	switch {
	case end.PortTaken:
		i.Ports, i.NotBefore = nil, now.Add(firstDelay)
	case end.Blameless:
		i.NotBefore = i.Since.Add(firstDelay)
	case end.Exit == 0 && v.Restart.Policy != spec.Always:
		i.Phase, i.Note, i.OnTrial = Done, "", time.Time{}
	default:
		if v.Restart.ResetAfter > 0 && now.Sub(i.Since) >= v.Restart.ResetAfter {
			i.Failures = 0
		}
		if v.Restart.Policy == spec.Never {
			i.Phase = GaveUp
		}
		s.failed(i, v)
	}
}

// vacate parts an instance from its container.
func (s *Service) vacate(i *instance) {
	delete(s.containers, i.Container)
	i.Phase, i.Container, i.probing, i.unclaimed = Waiting, "", false, false
}

// failed counts a failure, of which the instance's note tells.
func (s *Service) failed(i *instance, v *version) {
	i.NotBefore = s.now.Add(min(firstDelay<<min(i.Failures, 30), v.Restart.MaxDelay))
	i.Failures++
	if s.onNewVersion(i) {
		s.halt(i, i.Note)
		return // the old version's record should not suffer for it
	}
	c := i.of
	if s.now.Sub(c.failuresFrom) > v.Restart.Window {
		c.failures, c.failuresFrom = 0, s.now
	}
	if c.failures++; v.Restart.Threshold > 0 && c.failures > v.Restart.Threshold {
		s.end(Failed, "component %s has failed %d times, the last when %s %s", c.name, c.failures, i.Name(), i.Note)
	}
}

func (s *Service) forgetUnclaimed() {
	for i := range s.all {
		if i.unclaimed && s.due(s.claimBy) {
			s.Ended(s.now, i.Container, End{Blameless: true, Reason: "ended while the service had no master"})
		}
	}
}

// advance starts an instance that can start, and checks one that runs.
func (s *Service) advance(i *instance) {
	v := s.versionOf(i)
	switch {
	case v == nil || i.unclaimed:
	case i.Phase == Placed:
		peers, missing := s.addresses(v.uses)
		if missing != "" {
			i.note("waits for the address of %s", missing)
			return
		}
		i.Phase, i.Since, i.Peers, i.probeAt = Starting, s.now, spec.DigestOf(peers), time.Time{}
		if i.Starts++; i.Failures == 0 {
			i.Note = ""
		}
		s.emit(Start{i.Container, Launch{Program: v.Program, Values: s.values(i, peers)}})
	case i.Phase == Unready && !i.probing && s.due(i.Since.Add(v.Readiness.Uptime)) && s.due(i.probeAt):
		check := v.Readiness
		if check.Port+check.URL == "" {
			i.ready()
			s.wake = s.now // others may have waited for it
			return
		}
		peers, _ := s.addresses(s.definition.Current.Addresses(spec.References(check.URL)))
		values := s.values(i, peers)
		check.Port, check.URL, i.probing = values.Expand(check.Port), values.Expand(check.URL), true
		s.emit(Probe{i.Container, i.Host(), check})
	}
}

// stop takes an instance out of its container, or its place in the line for one.
func (s *Service) stop(i *instance) {
	s.withdraw(i)
	switch {
	case i.Phase == Placed:
		s.emit(Release{i.Container})
		s.vacate(i)
	case i.running() && i.Phase != Stopping:
		if i.Phase = Stopping; !i.unclaimed {
			s.emit(Stop{i.Container})
		}
	}
}
