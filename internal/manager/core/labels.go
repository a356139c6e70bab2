package core

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/bobbin-cluster/bobbin/internal/id"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
	"github.com/bobbin-cluster/bobbin/internal/scheduler"
)

// Labels are the cluster's partitions, and the nodes that operators have put in
// them. A value is never changed, only replaced, so it may be kept.
type Labels struct {
	Partitions []scheduler.Partition // by name
	// Nodes gives a node's label. A key with port 0 stands for every node on its host.
	Nodes map[id.Node]string
}

func (l Labels) has(name string) bool {
	return slices.ContainsFunc(l.Partitions, func(p scheduler.Partition) bool { return p.Name == name })
}

func (n *node) label() string {
	labels := &n.core.labels
	if n.ownLabel != nil && (*n.ownLabel == "" || labels.has(*n.ownLabel)) {
		return *n.ownLabel
	}
	if label, ok := labels.Nodes[n.id]; ok {
		return label
	}
	return labels.Nodes[id.Node{Host: n.id.Host}]
}

// Labels returns the cluster's node labels.
func (c *Core) Labels() Labels { return c.labels }

var labelName = regexp.MustCompile(`^[0-9A-Za-z][0-9A-Za-z_-]*$`)

// AddLabels adds partitions. Adding one that exists just so changes nothing.
func (c *Core) AddLabels(user scheduler.User, added []scheduler.Partition) error {
	if err := c.CheckAdmin(user); err != nil {
		return err
	}
	labels := Labels{Partitions: slices.Clone(c.labels.Partitions), Nodes: c.labels.Nodes}
	for _, p := range added {
		switch {
		case len(p.Name) > maxLabelBytes || !labelName.MatchString(p.Name):
			return protocol.Refuse(protocol.ErrInvalid, "%q cannot be a label: use up to %d letters, digits, - and _, starting with a letter or digit",
				protocol.Clip(p.Name, maxLabelBytes), maxLabelBytes)
		case slices.Contains(labels.Partitions, p):
		case labels.has(p.Name):
			return protocol.Refuse(protocol.ErrInvalid, "the label %s exists with exclusive=%v: remove it first to change that", p.Name, !p.Exclusive)
		case len(labels.Partitions) >= maxPartitions:
			return protocol.Refuse(protocol.ErrInvalid, "a cluster may have at most %d labels", maxPartitions)
		default:
			labels.Partitions = append(labels.Partitions, p)
		}
	}
	slices.SortFunc(labels.Partitions, func(p, q scheduler.Partition) int { return strings.Compare(p.Name, q.Name) })
	c.changeLabels(labels)
	return nil
}

// RemoveLabels removes partitions. Their nodes return to the default one.
func (c *Core) RemoveLabels(user scheduler.User, names []string) error {
	if err := c.CheckAdmin(user); err != nil {
		return err
	}
	root, _ := c.sched.Queue("root")
	for _, name := range names {
		if !c.labels.has(name) {
			return unknownLabel(name)
		}
		if queue := queueNaming(root, name); queue != "" {
			return protocol.Refuse(protocol.ErrInvalid, "queue %s names the label %s in its accessible-node-labels: take it out and refresh the queues first", queue, name)
		}
	}
	labels := Labels{Partitions: slices.Clone(c.labels.Partitions), Nodes: maps.Clone(c.labels.Nodes)}
	labels.Partitions = slices.DeleteFunc(labels.Partitions, func(p scheduler.Partition) bool { return slices.Contains(names, p.Name) })
	maps.DeleteFunc(labels.Nodes, func(_ id.Node, label string) bool { return slices.Contains(names, label) })
	c.changeLabels(labels)
	return nil
}

func queueNaming(q scheduler.QueueInfo, label string) (path string) {
	if slices.Contains(q.Labels, label) {
		return q.Path
	}
	for _, child := range q.Children {
		if path := queueNaming(child, label); path != "" {
			return path
		}
	}
	return ""
}

// LabelNodes puts nodes, or whole hosts, in partitions; the empty label is the
// default one. Containers that run there stay.
func (c *Core) LabelNodes(user scheduler.User, changes map[id.Node]string, mustExist bool) error {
	if err := c.CheckAdmin(user); err != nil {
		return err
	}
	known := map[id.Node]bool{}
	for nodeID := range c.nodes {
		known[nodeID], known[id.Node{Host: nodeID.Host}] = true, true
	}
	for _, nodeID := range slices.SortedFunc(maps.Keys(changes), id.Node.Compare) {
		if err := checkLength("a host", nodeID.Host, maxTextBytes); err != nil {
			return err
		}
		if label := changes[nodeID]; label != "" && !c.labels.has(label) {
			return unknownLabel(label)
		}
		if mustExist && !known[nodeID] {
			return protocol.Refuse(protocol.ErrInvalid, "no node %v has registered", nodeID)
		}
	}
	labels := Labels{Partitions: c.labels.Partitions, Nodes: map[id.Node]string{}}
	for nodeID, label := range c.labels.Nodes {
		// A host's label replaces those of the nodes on it.
		if _, replaced := changes[id.Node{Host: nodeID.Host}]; !replaced {
			labels.Nodes[nodeID] = label
		}
	}
	maps.Copy(labels.Nodes, changes)
	if len(labels.Nodes) > maxNodes {
		return protocol.Refuse(protocol.ErrInvalid, "at most %d nodes may have labels", maxNodes)
	}
	c.changeLabels(labels)
	return nil
}

func unknownLabel(name string) error {
	return protocol.Refuse(protocol.ErrInvalid, "the cluster has no label %q: add it with rmadmin -addToClusterNodeLabels", protocol.Clip(name, maxLabelBytes))
}

func (c *Core) changeLabels(labels Labels) {
	c.setLabels(labels)
	c.saveLabels()
}

func (c *Core) saveLabels() { c.emit(SaveLabels{c.labels}) }

func (c *Core) setLabels(labels Labels) {
	c.labels = labels
	c.sched.SetPartitions(labels.Partitions)
	for _, n := range c.nodesInOrder() {
		n.offer()
	}
}

// LabelledNodes returns the label of every node, and of every host, that has one.
func (c *Core) LabelledNodes() map[id.Node]string {
	labelled := map[id.Node]string{}
	maps.Copy(labelled, c.labels.Nodes)
	for _, n := range c.nodes {
		if n.present() {
			labelled[n.id] = n.label()
		}
	}
	maps.DeleteFunc(labelled, func(_ id.Node, label string) bool { return label == "" })
	return labelled
}
