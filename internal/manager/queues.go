package manager

import (
	"bytes"
	"fmt"

	"github.com/bobbin-cluster/bobbin/internal/hadoop/conf"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/ipc"
	"github.com/bobbin-cluster/bobbin/internal/manager/core"
	"github.com/bobbin-cluster/bobbin/internal/manager/queueconf"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
	"github.com/bobbin-cluster/bobbin/internal/scheduler"
)

// queuesInForce returns what the queue files say if they are valid, and otherwise
// the last ones that were: an edit that a refresh refused must not keep the manager
// from starting again. A failover changes nothing, whatever this machine's files say.
func (m *Manager) queuesInForce() (scheduler.Config, error) {
	stored, err := m.ledger.Queues()
	if err != nil {
		return scheduler.Config{}, err
	}
	last, err := queueconf.Restore(stored)
	usable := stored != nil && err == nil && last.Types.Equal(m.settings.types)
	if usable && m.term.Failover {
		return last, nil
	}
	config, snapshot, invalid := m.readQueues(m.settings.config)
	switch {
	case invalid == nil && !bytes.Equal(snapshot, stored):
		return config, m.ledger.SaveQueues(snapshot)
	case invalid != nil && usable:
		m.log.Error("the queue configuration is invalid, so the last good one stays in force; mend it and run rmadmin -refreshQueues", "error", invalid)
		return last, nil
	}
	return config, invalid
}

func (m *Manager) newScheduler() (*scheduler.Scheduler, error) {
	config, err := m.queuesInForce()
	if err != nil {
		return nil, err
	}
	config.ACLs = m.settings.core.EnforceACLs // a stored copy must not switch them off
	sched, err := scheduler.New(config)
	if err == nil {
		m.log.Info("scheduling", "policy", config.Policy)
		if sched.MemoryOnly() {
			m.log.Info("containers are placed by memory alone: vcores are recorded but not counted",
				"key", "yarn.scheduler.capacity.resource-calculator")
		}
	}
	return sched, err
}

func (m *Manager) readQueues(files *conf.Config) (scheduler.Config, []byte, error) {
	config, snapshot, warnings, err := queueconf.Load(files)
	for _, w := range warnings {
		m.log.Warn(w.String())
	}
	return config, snapshot, err
}

// refreshQueues puts the queue files in force as they now are, or changes nothing.
func (m *Manager) refreshQueues(caller ipc.Caller) error {
	user, err := m.userOf(caller)
	if err != nil {
		return err
	}
	if err := m.do(func(c *core.Core) error { return c.CheckAdmin(user) }); err != nil {
		return err
	}
	m.refreshing.Lock()
	defer m.refreshing.Unlock()
	snapshot, err := m.reconfigure()
	if err != nil {
		m.log.Warn("a refresh of the queues was refused", "user", user.Name, "error", err)
		return protocol.Refuse(protocol.ErrInvalid, "the queues stay as they were: %v", err)
	}
	m.log.Info("queues refreshed", "user", user.Name)
	if err := m.ledger.SaveQueues(snapshot); err != nil {
		return fmt.Errorf("the new queues are in force, but were not stored: %w", err)
	}
	return nil
}

func (m *Manager) reconfigure() (snapshot []byte, err error) {
	files, err := m.settings.Reload()
	if err != nil {
		return nil, err
	}
	config, snapshot, err := m.readQueues(files)
	if err != nil {
		return nil, err
	}
	config.ACLs = m.settings.core.EnforceACLs
	return snapshot, m.do(func(c *core.Core) error { return c.Reconfigure(config) })
}
