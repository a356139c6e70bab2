package appmaster

import (
	"fmt"
	"maps"
	"slices"

	"github.com/bobbin-cluster/bobbin/client"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/wire"
	"github.com/bobbin-cluster/bobbin/internal/id"
	"github.com/bobbin-cluster/bobbin/internal/launch"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
)

// Start runs a command in a granted container, at most once whatever is lost on
// the way. It returns an error only for a mistake in the call. A failure on the
// node comes as an [Ended], which is blameless if the grant had lapsed.
func (m *Master) Start(container client.ContainerID, command client.Command) error {
	l, err := launch.Build(command.Args, command.Env, command.Files)
	if err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(command.Services)) {
		l.Services = append(l.Services, protocol.ServiceData{Service: name, Data: command.Services[name]})
	}
	return m.with(container, func(p protocol.Placement) error {
		if !m.core.Start(p.ID) {
			return fmt.Errorf("%s was started already", container)
		}
		m.order(p.Node, order{kind: start, container: p.ID, token: m.grants[p.ID], launch: wire.EncodeLaunch(l)})
		delete(m.grants, p.ID)
		return nil
	})
}

// Stop ends a container. Its [Ended] comes once all its processes are gone.
func (m *Master) Stop(container client.ContainerID) {
	_ = m.with(container, func(p protocol.Placement) error { // a malformed id names nothing to stop
		if _, unstarted := m.grants[p.ID]; unstarted {
			m.publish(m.core.Abandon(p.ID))
		} else {
			m.order(p.Node, order{kind: stop, container: p.ID})
		}
		return nil
	})
}

// Release gives a container back, killing whatever runs in it. No new event
// tells of it, not even its end.
func (m *Master) Release(container client.ContainerID) {
	_ = m.with(container, func(p protocol.Placement) error { // a malformed id names nothing to release
		delete(m.grants, p.ID)
		m.core.Release(p.ID)
		return nil
	})
}

// Resize asks for a running container to grow or shrink. A [Resized] follows,
// which for growth waits until its node has the room. It is a mistake to
// call it before [Master.Start].
func (m *Master) Resize(container client.ContainerID, size client.Resources) error {
	return m.with(container, func(p protocol.Placement) error {
		if _, unstarted := m.grants[p.ID]; unstarted {
			return fmt.Errorf("%s cannot be resized until it is started", container)
		}
		vector, err := launch.Size(size).Vector(m.codec.Types)
		if err == nil {
			m.core.Resize(p.ID, vector)
		}
		return err
	})
}

// with acts on a container under the lock. If it is no longer held there is
// nothing to do, and no mistake: its Ended may still be waiting for Next.
func (m *Master) with(container client.ContainerID, act func(protocol.Placement) error) error {
	parsed, err := id.ParseContainer(string(container))
	if err != nil {
		return err
	}
	m.tell(func() {
		if p, held := m.core.Holds(parsed); held {
			err = act(p)
		}
	})
	return err
}
