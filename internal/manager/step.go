package manager

import (
	"cmp"
	"context"
	"fmt"
	"runtime/debug"
	"time"

	"github.com/bobbin-cluster/bobbin/internal/hadoop/ipc"
	"github.com/bobbin-cluster/bobbin/internal/manager/core"
)

// step runs one step of the core. It returns input's error, and the commit that
// holds the step's saves, or nil if there were none.
func (m *Manager) step(input func(*core.Core) error) (saving *commit, err error) {
	var notices []core.Notice
	defer func() {
		// After the lock is released, so that a slow log slows only this call.
		for _, n := range notices {
			m.log.Info(n.Event, "id", n.Subject, "detail", n.Detail)
		}
	}()
	m.mu.Lock()
	defer m.mu.Unlock()
	// Nothing is granted, or even reported, once another manager may have taken over.
	if m.term.Hold() != nil || m.ctx.Err() != nil {
		return nil, errClosed
	}
	defer func() {
		if cause := recover(); cause != nil {
			saving, err = nil, m.abdicate(cause)
		}
	}()
	now := time.Now()
	m.core.Advance(now)
	err = input(m.core)
	for _, effect := range m.core.Drain() {
		switch e := effect.(type) {
		case core.Save:
			saving = m.save(e)
		case core.StartMaster:
			m.background.Go(func() { m.startMaster(e) })
		case core.WakeNode:
			m.nodeBells.ring(e.Node)
		case core.WakeMaster:
			m.masterBells.ring(e.App)
		case core.AppChanged:
			m.appBells.ring(e.App)
		case core.Notice:
			notices = append(notices, e)
		}
	}
	m.setAlarm(m.core.NextWake())
	if m.steps++; m.steps%stepsPerSample == 0 {
		m.timings.Step.Since(now)
	}
	return saving, err
}

// abdicate stops a manager whose core has panicked. Half a step leaves the books
// wrong for everybody, while the store and the nodes are still right. The caller
// holds m.mu, so no other step sees the damage.
func (m *Manager) abdicate(cause any) error {
	m.log.Error("a step panicked", "panic", cause, "stack", string(debug.Stack()))
	err := fmt.Errorf("the manager has stopped on an internal error (%v): start it again, and it recovers from its store", cause)
	m.stop(err)
	return err
}

// do runs a step whose answer need not wait for the store.
func (m *Manager) do(input func(*core.Core) error) error {
	_, err := m.step(input)
	return err
}

// durably runs a step, and returns once what it changed is stored.
func (m *Manager) durably(ctx context.Context, input func(*core.Core) error) error {
	saving, err := m.step(input)
	if err != nil {
		return err
	}
	return saving.wait(ctx)
}

// ask runs a step that cannot be refused, and returns its answer.
func ask[T any](m *Manager, question func(*core.Core) T) (answer T, err error) {
	err = m.do(func(c *core.Core) error {
		answer = question(c)
		return nil
	})
	return answer, err
}

// tell runs a step that nobody waits for. A manager that is closing drops it.
func (m *Manager) tell(news func(*core.Core)) {
	_ = m.do(func(c *core.Core) error {
		news(c)
		return nil
	})
}

// tick runs a step for the time alone.
func (m *Manager) tick() { m.tell(func(*core.Core) { m.alarmAt = time.Time{} }) }

// setAlarm only ever brings the alarm forward. Every heartbeat puts a deadline
// off, and one early tick costs less than resetting a timer for each.
func (m *Manager) setAlarm(at time.Time) {
	if at.IsZero() || !m.alarmAt.IsZero() && !at.Before(m.alarmAt) {
		return
	}
	if m.alarmAt = at; m.alarm == nil {
		m.alarm = time.AfterFunc(time.Until(at), m.tick)
	} else {
		m.alarm.Reset(time.Until(at))
	}
}

// bells holds a channel for each thing that a call waits on. The core rings
// every key once more when it forgets the thing, so the map does not grow.
type bells[K comparable] map[K]chan struct{}

func (b bells[K]) ring(key K) {
	if bell, ok := b[key]; ok {
		close(bell)
		delete(b, key)
	}
}

// maxAwait bounds a waiting call, well within the time that any client waits for an answer.
const maxAwait = time.Minute

// await waits until ready holds, asking again whenever the key's bell rings. It
// reports false if the time ran out first.
func await[K comparable](ctx context.Context, m *Manager, b bells[K], key K, waitMillis int32, ready func(*core.Core) bool) (bool, error) {
	timeout := time.NewTimer(min(time.Duration(waitMillis)*time.Millisecond, maxAwait))
	defer timeout.Stop()
	for {
		bell, err := ask(m, func(c *core.Core) chan struct{} {
			if ready(c) {
				return nil
			}
			b[key] = cmp.Or(b[key], make(chan struct{}))
			return b[key]
		})
		if bell == nil {
			return err == nil, err
		}
		ipc.Park(ctx)
		select {
		case <-bell:
		case <-timeout.C:
			return false, nil
		case <-m.ctx.Done():
			return false, errClosed
		case <-ctx.Done():
			return false, ctx.Err()
		}
	}
}
