package manager

import (
	"context"
	"errors"

	"github.com/bobbin-cluster/bobbin/internal/hadoop/ipc"
	"github.com/bobbin-cluster/bobbin/internal/manager/core"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
)

// commit is the saves that gathered while the store was busy with the ones
// before. They share one write to the disk.
type commit struct {
	saves []core.Save
	done  chan struct{}
	err   error // set before done is closed
}

// wait returns once the commit is stored or has failed. A nil one has nothing to store.
func (c *commit) wait(ctx context.Context) error {
	if c == nil {
		return nil
	}
	ipc.Park(ctx)
	select {
	case <-c.done:
		return c.err
	case <-ctx.Done():
		return ctx.Err()
	}
}

// save adds an effect to the next commit. The caller holds m.mu.
func (m *Manager) save(effect core.Save) *commit {
	if m.unsaved == nil {
		m.unsaved = &commit{done: make(chan struct{})}
		select {
		case m.saverBell <- struct{}{}:
		default:
		}
	}
	m.unsaved.saves = append(m.unsaved.saves, effect)
	return m.unsaved
}

func (m *Manager) saveUntilClosed() {
	for open := true; open; {
		select {
		case <-m.saverBell:
		case <-m.ctx.Done():
			open = false
		}
		m.mu.Lock()
		next := m.unsaved
		m.unsaved = nil
		m.mu.Unlock()
		if next != nil {
			m.store(next)
		}
	}
}

// store tells the core before it releases the callers, so that whoever hears an
// acknowledgement then sees its result.
func (m *Manager) store(next *commit) {
	defer close(next.done)
	if next.err = m.ledger.Save(next.saves); next.err != nil && !errors.Is(next.err, protocol.ErrStandby) {
		m.log.Error("changes could not be stored; new submissions are refused until they can", "error", next.err)
	}
	m.tell(func(c *core.Core) {
		for _, effect := range next.saves {
			if next.err == nil {
				c.Saved(effect)
			} else {
				c.SaveFailed(effect)
			}
		}
	})
}
