package core

import (
	"slices"
	"strings"
	"time"

	"github.com/bobbin-cluster/bobbin/client"
)

const (
	// homing is how long an instance holds out for its last node, where its
	// address would stay the same.
	homing         = 3 * time.Second
	surveyInterval = 5 * time.Second
)

// place asks for a container for each of a component's instances that may have one.
func (s *Service) place(c *component) {
	awaited, contested := s.awaited(c), false
	for i := range c.all {
		v := s.versionOf(i)
		switch {
		case i.Phase != Waiting || !s.due(i.NotBefore):
		case awaited != "" && i.Starts == 0:
			s.withdraw(i)
			i.note("waits for %s to be ready", awaited)
		case len(v.Apart) > 0 && contested: // or two would be granted the same node
			s.withdraw(i)
		default:
			s.ask(i, v)
			contested = i.request.Ticket != 0
		}
	}
}

// awaited returns a dependency of the component that is not ready, or "".
func (s *Service) awaited(c *component) string {
	if c.current != nil {
		for _, name := range c.current.Dependencies {
			if some(s.byName[name].all, func(i *instance) bool { return !i.good() && i.Index < i.of.count }) {
				return name
			}
		}
	}
	return ""
}

func (s *Service) ask(i *instance, v *version) {
	if i.homingBy.IsZero() {
		i.homingBy = s.now.Add(homing)
	}
	want := Ask{Ticket: i.request.Ticket, Size: v.Size, Label: v.Label}
	if len(v.Apart) > 0 {
		want.Nodes = s.eligible(i, v)
	}
	mayReturn := i.Node != "" && i.Failures <= v.Restart.MoveAfter && (len(v.Apart) == 0 || slices.Contains(want.Nodes, i.Node))
	if mayReturn && !s.due(i.homingBy) {
		want.Nodes = []string{i.Node}
	}
	if want.Ticket != 0 && i.Digest == v.digest && slices.Equal(want.Nodes, i.request.Nodes) {
		return
	}
	s.withdraw(i)
	i.Version, i.Digest = v.name, v.digest
	if len(v.Apart) > 0 && len(want.Nodes) == 0 {
		i.note("waits for a node that its placement_policy allows")
		return
	}
	if i.Note == "" || strings.HasPrefix(i.Note, "waits") {
		i.note("waits for room")
	}
	s.lastTicket++
	want.Ticket = s.lastTicket
	i.request, s.tickets[want.Ticket] = want, i
	s.emit(want)
}

func (s *Service) withdraw(i *instance) {
	if ticket := i.request.Ticket; ticket != 0 {
		s.redeem(ticket)
		s.emit(Cancel{ticket})
	}
}

// redeem returns the instance whose request this is, if it still stands, and ends the request.
func (s *Service) redeem(ticket Ticket) *instance {
	i := s.tickets[ticket]
	if i != nil {
		delete(s.tickets, ticket)
		i.request = Ask{}
	}
	return i
}

// eligible lists the nodes on which an instance would be apart from those that it must avoid.
func (s *Service) eligible(i *instance, v *version) (nodes []string) {
	rackOf := map[string]string{}
	for _, n := range s.nodes {
		rackOf[n.ID] = n.Rack
	}
	barred := map[string]bool{} // nodes and racks
	for _, apart := range v.Apart {
		for _, name := range apart.Components {
			if s.byName[name] == nil {
				continue
			}
			for other := range s.byName[name].all {
				if other != i && other.Container != "" {
					barred[other.Node] = true
					barred[rackOf[other.Node]] = barred[rackOf[other.Node]] || apart.Rack
				}
			}
		}
	}
	for _, n := range s.nodes {
		if !barred[n.ID] && !barred[n.Rack] && (v.Label == "" || n.Label == v.Label) {
			nodes = append(nodes, n.ID)
		}
	}
	return nodes
}

// Granted takes a container, on a host with that IP address.
func (s *Service) Granted(ticket Ticket, container client.Container, ip string) {
	var v *version
	i := s.redeem(ticket)
	if i != nil {
		v = s.versionOf(i)
	}
	if v == nil || v.digest != i.Digest || len(v.Apart) > 0 && !slices.Contains(s.eligible(i, v), container.Node) {
		s.emit(Release{container.ID})
		return
	}
	i.Phase, i.Container, i.Node, i.IP, i.homingBy = Placed, container.ID, container.Node, ip, time.Time{}
	s.containers[container.ID] = i
	s.assignPorts(i, v.Ports)
}

// Rejected takes the manager's word that a request cannot be served. That may
// change with the queue or the nodes, so it is made again after a pause.
func (s *Service) Rejected(now time.Time, ticket Ticket, reason string) {
	if i := s.redeem(ticket); i != nil && s.versionOf(i) != nil {
		s.now = now
		i.note("was refused a container: %s", reason)
		s.failed(i, s.versionOf(i))
	}
}

// survey keeps the list of nodes fresh while an instance has to choose among them.
func (s *Service) survey() {
	choosing := func(i *instance) bool { return i.Phase == Waiting && len(s.versionOf(i).Apart) > 0 }
	if !s.surveying && some(s.all, choosing) && s.due(s.surveyAt) {
		s.surveying = true
		s.emit(Survey{})
	}
}

// Surveyed takes the nodes that are in service.
func (s *Service) Surveyed(now time.Time, nodes []client.Node) {
	s.nodes = slices.SortedFunc(slices.Values(nodes), func(a, b client.Node) int { return strings.Compare(a.ID, b.ID) })
	s.surveying, s.surveyAt = false, now.Add(surveyInterval)
}
