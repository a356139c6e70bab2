package core

import (
	"github.com/bobbin-cluster/bobbin/internal/exit"
	"github.com/bobbin-cluster/bobbin/internal/id"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
)

// Survey is a node at one moment.
type Survey struct {
	Config
	Joined bool // the manager has welcomed it, and not asked it to register again
	Health protocol.Health
	Usage  protocol.NodeUsage
	Apps   []AppReport // in the order of their ids
}

// AppReport describes an application that has files or containers here.
type AppReport struct {
	ID         id.App
	User       string
	Ended      bool
	Containers []ContainerReport
}

// ContainerReport describes a container.
type ContainerReport struct {
	protocol.ContainerStatus
	Stage Stage
}

// Stage is how far a container has come, in Hadoop's word.
type Stage string

// The stages. Hadoop has a few more.
const (
	Localizing Stage = "LOCALIZING"
	Running    Stage = "RUNNING"
	Killing    Stage = "KILLING"
	Succeeded  Stage = "EXITED_WITH_SUCCESS"
	Failed     Stage = "EXITED_WITH_FAILURE"
	Done       Stage = "DONE"
)

// Survey describes the node.
func (n *Core) Survey() Survey {
	s := Survey{Config: n.config, Joined: n.phase == joined, Health: n.health, Usage: n.usage}
	for _, a := range n.sortedApps() {
		report := AppReport{ID: a.id, User: a.user, Ended: a.ended()}
		for _, c := range a.sorted() {
			if !c.phantom {
				report.Containers = append(report.Containers, ContainerReport{c.status(), c.stage()})
			}
		}
		if a.hasFolder || len(report.Containers) > 0 {
			s.Apps = append(s.Apps, report)
		}
	}
	return s
}

// Ready reports whether the node would take a container.
func (n *Core) Ready() bool { return n.phase == joined && !n.leaving && !n.health.Sick }

func (c *container) stage() Stage {
	if c.state == cleaning && c.exit.Status == exit.Success {
		return Succeeded
	}
	return [...]Stage{localizing: Localizing, abandoning: Killing, running: Running, killing: Killing, cleaning: Failed, ended: Done}[c.state]
}
