package manager

import (
	"cmp"
	"context"

	"github.com/bobbin-cluster/bobbin/internal/manager/core"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
	"github.com/bobbin-cluster/bobbin/internal/scheduler"
)

// submit admits an application, and returns once it is stored. A repeat never
// runs it again, however late it comes.
func (m *Manager) submit(ctx context.Context, user scheduler.User, s protocol.Submission) error {
	saving, err := m.admit(user, s)
	if err != nil {
		return err
	}
	return saving.wait(ctx)
}

// admit reads the history between two steps, so that the disk holds up no other
// call. Copies of one submission take turns: otherwise one could be admitted, run
// and be retired while another was between its steps.
func (m *Manager) admit(user scheduler.User, s protocol.Submission) (*commit, error) {
	turn := &m.submitting[uint32(s.ID.Seq)%uint32(len(m.submitting))]
	turn.Lock()
	defer turn.Unlock()
	var live bool
	saving, err := m.step(func(c *core.Core) error {
		if live = c.Knows(s.ID); live {
			return c.Submit(user, s)
		}
		return nil
	})
	if err != nil || live {
		return saving, err
	}
	if record, retired, err := m.ledger.Find(s.ID); err != nil || retired {
		return nil, cmp.Or(err, record.CheckRepeat(user))
	}
	return m.step(func(c *core.Core) error { return c.Submit(user, s) })
}
