// Package core decides what a service's master does, as a step function with no
// I/O, goroutines or clock. Its driver tells it what has happened, and then calls
// [Service.Step], which compares what is with what should be.
package core

import (
	"cmp"
	"maps"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/bobbin-cluster/bobbin/client"
	"github.com/bobbin-cluster/bobbin/internal/frameworks/service/spec"
)

// Service is one run of a service.
type Service struct {
	status     Status // but for its instances, which the components hold
	definition Definition
	components []*component // each after those that it depends on
	byName     map[string]*component
	random     *rand.Rand

	tickets    map[Ticket]*instance
	containers map[client.ContainerID]*instance
	lastTicket Ticket
	flexing    bool
	claimBy    time.Time // when an earlier master's containers are given up for lost

	nodes     []client.Node
	surveyAt  time.Time
	surveying bool

	now, wake time.Time
	effects   []Effect
}

// component has a version in the current definition, the previous one, or both.
type component struct {
	name              string
	current, previous *version
	count             int
	instances         []*instance // by index; nil where one has gone from beneath another that is stopping

	failures     int
	failuresFrom time.Time
}

// version is a component as one definition has it.
type version struct {
	*spec.Component
	name, digest string
	uses         []spec.Address
}

type instance struct {
	Instance
	of        *component
	request   Ask       // that stands, if it has a ticket
	homingBy  time.Time // until when only its last node will do
	probeAt   time.Time
	probing   bool
	unclaimed bool // it was an earlier master's, and the manager has yet to hand it over
}

// New returns a run of a service. If the status is of that run, it goes on from there.
func New(now time.Time, run string, definition Definition, status Status, seed uint64) *Service {
	if status.Run != run {
		status = Status{Run: run, Generation: definition.Generation, Settled: true}
	}
	s := &Service{
		status: status, byName: map[string]*component{}, random: rand.New(rand.NewPCG(seed, 0)),
		tickets: map[Ticket]*instance{}, containers: map[client.ContainerID]*instance{},
		claimBy: now.Add(definition.Current.RecoveryTimeout), flexing: status.State == Flex,
	}
	for _, stored := range status.Instances {
		i := s.component(stored.Component).add(stored)
		if i.unclaimed = i.running(); i.unclaimed {
			s.containers[i.Container] = i
		} else if i.Phase == Placed { // a grant ends with its master
			i.Phase, i.Container = Waiting, ""
		}
	}
	s.Define(definition)
	return s
}

func (s *Service) component(name string) *component {
	if s.byName[name] == nil {
		s.byName[name] = &component{name: name}
	}
	return s.byName[name]
}

func (c *component) add(stored Instance) *instance {
	for len(c.instances) <= stored.Index {
		c.instances = append(c.instances, nil)
	}
	c.instances[stored.Index] = &instance{Instance: stored, of: c}
	return c.instances[stored.Index]
}

// all yields the component's instances.
func (c *component) all(yield func(*instance) bool) {
	for _, i := range c.instances {
		if i != nil && !yield(i) {
			return
		}
	}
}

// all yields every instance, in the order of starting.
func (s *Service) all(yield func(*instance) bool) {
	for _, c := range s.components {
		for i := range c.all {
			if !yield(i) {
				return
			}
		}
	}
}

// some reports whether any of the instances passes a test.
func some(instances func(func(*instance) bool), test func(*instance) bool) bool {
	for i := range instances {
		if test(i) {
			return true
		}
	}
	return false
}

// Define takes a new definition.
func (s *Service) Define(d Definition) {
	if d.Run != s.status.Run {
		s.definition.Stopped = true
		s.arrange()
		return
	}
	s.definition, s.status.Edit = d, d.Edit
	s.arrange()
	if d.Generation != s.status.Generation {
		s.status.Generation, s.status.Settled, s.status.Halted = d.Generation, false, ""
		for i := range s.all {
			i.OnTrial = time.Time{}
		}
	}
}

// arrange gives the components their versions and their order.
func (s *Service) arrange() {
	d := &s.definition
	s.components = nil
	for _, c := range d.Current.Components {
		s.components = append(s.components, s.component(c.Name))
	}
	for _, name := range slices.Sorted(maps.Keys(s.byName)) {
		c := s.byName[name]
		before := c.current
		c.current, c.previous = versionIn(&d.Current, name), versionIn(d.Previous, name)
		if c.current == nil {
			s.components = append(s.components, c)
		} else if before != nil && before.Count != c.current.Count {
			s.flexing = true
		}
	}
}

func versionIn(service *spec.Service, name string) *version {
	c := service.Component(name)
	if c == nil {
		return nil
	}
	return &version{c, service.Version, c.Digest(), service.Addresses(c.References())}
}

// versionOf returns the version that an instance runs, or else the one that it
// should be started in. It is nil only if the component is in neither definition.
func (s *Service) versionOf(i *instance) *version {
	c := i.of
	switch {
	case c.current != nil && c.current.digest == i.Digest:
		return c.current
	case c.previous != nil && !s.status.Settled && (c.previous.digest == i.Digest || s.status.Halted != ""):
		return c.previous
	}
	return cmp.Or(c.current, c.previous)
}

// Step returns what to do now, and when to step again if nothing happens before.
// The time is zero if there is no need.
func (s *Service) Step(now time.Time) (effects []Effect, wake time.Time) {
	s.now, s.wake = now, time.Time{}
	if !s.status.State.Ended() {
		s.forgetUnclaimed()
		if s.definition.Stopped {
			s.shutDown()
		} else {
			s.converge()
		}
	}
	effects, s.effects = s.effects, nil
	if s.status.State.Ended() {
		return []Effect{Finish{}}, time.Time{}
	}
	return effects, s.wake
}

func (s *Service) converge() {
	s.resize()
	if s.upgrade() {
		s.resize() // the components that it leaves behind
	}
	s.survey()
	for _, c := range s.components {
		s.refresh(c)
		s.place(c)
		for i := range c.all {
			s.advance(i)
		}
	}
	s.judge()
}

// Status returns what to store. It shares its maps with the service, which never changes them.
func (s *Service) Status() Status {
	status := s.status
	status.Instances = nil
	for i := range s.all {
		status.Instances = append(status.Instances, i.Instance)
	}
	return status
}

func (s *Service) emit(e Effect) { s.effects = append(s.effects, e) }

// due reports whether a time has come, and if not, has the driver step then.
func (s *Service) due(at time.Time) bool {
	if at.After(s.now) && (s.wake.IsZero() || at.Before(s.wake)) {
		s.wake = at
	}
	return !at.After(s.now)
}
