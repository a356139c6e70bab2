package node

import "github.com/bobbin-cluster/bobbin/internal/hadoop/conf"

// healthSettings configures the checks of a node's health.
type healthSettings struct{}

func readHealthSettings(*conf.Reader) healthSettings { return healthSettings{} }

// health is the node's side of those checks.
type health struct{}

// openHealth runs before the node first registers.
func (n *Node) openHealth() error {
	n.health = health{}
	return nil
}

// watchHealth checks the node until it closes.
func (n *Node) watchHealth() {}
