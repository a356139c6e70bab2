package cluster

import (
	"errors"

	"github.com/bobbin-cluster/bobbin/internal/id"
	"github.com/bobbin-cluster/bobbin/internal/node/core"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
)

// insist calls this machine's daemon for as long as wanted holds, until it gives
// an answer other than "not yet".
func (m *machine) insist(from *process, wanted func() bool, serve func(*core.Core) error, done func(error)) {
	answered := false
	m.persist(from, func() bool { return !answered && wanted() }, func() {
		d := m.daemon
		call(m.network, from, d.process, func(answer func(struct{}, error)) {
			d.step(func() { answer(struct{}{}, serve(d.core)) })
		}, func(_ struct{}, err error) {
			if !answered && !errors.Is(err, protocol.ErrNotReady) {
				answered = true
				done(err)
			}
		})
	})
}

// startFrom starts a container as the manager and the appmaster package both
// do: they take a token that is refused as used for their own earlier call.
func (m *machine) startFrom(from *process, grant protocol.Grant, launch protocol.Launch, wanted func() bool, done func(error)) {
	m.insist(from, wanted, func(n *core.Core) error {
		err := n.Start(m.Now(), grant, launch)
		if err == nil {
			m.accepted(grant)
		}
		if _, unknown := n.Status(grant.ID); errors.Is(err, protocol.ErrBadToken) && unknown == nil {
			return nil
		}
		return err
	}, done)
}

func (m *machine) stopFrom(from *process, container id.Container, wanted func() bool) {
	m.insist(from, wanted, func(n *core.Core) error { return n.Stop(m.Now(), container) }, func(error) {})
}

func (m *machine) auditFrom(from *process, container id.Container, wanted func() bool, done func(protocol.ContainerStatus, error)) {
	var status protocol.ContainerStatus
	m.insist(from, wanted, func(n *core.Core) (err error) { status, err = n.Status(container); return err }, func(err error) { done(status, err) })
}
