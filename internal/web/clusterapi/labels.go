package clusterapi

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/bobbin-cluster/bobbin/internal/id"
	"github.com/bobbin-cluster/bobbin/internal/manager/core"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
	"github.com/bobbin-cluster/bobbin/internal/resource"
	"github.com/bobbin-cluster/bobbin/internal/scheduler"
	"github.com/bobbin-cluster/bobbin/internal/web/rest"
)

type labelsBody struct {
	Labels []labelInfo `json:"nodeLabelInfo,omitempty"`
}

type labelInfo struct {
	Name        string         `json:"name"`
	Exclusivity bool           `json:"exclusivity"`
	Partition   *partitionInfo `json:"partitionInfo,omitempty"`
}

type partitionInfo struct {
	ResourceAvailable resourceInfo `json:"resourceAvailable"`
}

// partitions returns the cluster's labels, and the size of the working nodes that have each.
func (c call) partitions() (core.Labels, map[string]resource.Vector, error) {
	labels, err := c.manager.Labels()
	nodes, nodesErr := c.manager.Nodes(protocol.NodeRunning)
	sizes := map[string]resource.Vector{}
	for _, n := range nodes {
		sizes[n.Label] = sizes[n.Label].Add(n.Capacity)
	}
	return labels, sizes, cmp.Or(err, nodesErr)
}

func (c call) labels() (body labelsBody, _ error) {
	labels, sizes, err := c.partitions()
	for _, p := range labels.Partitions {
		body.Labels = append(body.Labels, labelInfo{p.Name, p.Exclusive, &partitionInfo{c.size(sizes[p.Name])}})
	}
	return body, err
}

func only(labels core.Labels, name string) (body labelsBody) {
	if i := slices.IndexFunc(labels.Partitions, func(p scheduler.Partition) bool { return p.Name == name }); i >= 0 {
		body.Labels = []labelInfo{{Name: name, Exclusivity: labels.Partitions[i].Exclusive}}
	}
	return body
}

func (c call) nodeLabels() (labelsBody, error) {
	node, parseErr := rest.Parse(c.Request, "node", parseNodeOrHost)
	labels, err := c.manager.Labels()
	return only(labels, labels.Nodes[node]), cmp.Or(parseErr, err)
}

// parseNodeOrHost gives a host port 0, which stands for every node on it.
func parseNodeOrHost(text string) (id.Node, error) {
	if !strings.Contains(text, ":") {
		text += ":0"
	}
	return id.ParseNode(text)
}

type nodesToLabelsBody struct {
	Map rest.Map[string, labelsBody] `json:"nodeToLabels,omitzero"`
}

func (c call) nodesToLabels() (body nodesToLabelsBody, _ error) {
	labels, err := c.manager.Labels()
	for _, node := range slices.SortedFunc(maps.Keys(labels.Nodes), id.Node.Compare) {
		body.Map.Add(node.String(), only(labels, labels.Nodes[node]))
	}
	return body, err
}

type labelsToNodesBody struct {
	Map rest.Map[labelInfo, labelMembers] `json:"labelsToNodes,omitzero"`
}

type labelMembers struct {
	Nodes     []string      `json:"nodes"`
	Partition partitionInfo `json:"partitionInfo"`
}

func (c call) labelsToNodes() (body labelsToNodesBody, _ error) {
	labels, sizes, err := c.partitions()
	members := map[string][]string{}
	for _, node := range slices.SortedFunc(maps.Keys(labels.Nodes), id.Node.Compare) {
		members[labels.Nodes[node]] = append(members[labels.Nodes[node]], node.String())
	}
	wanted := rest.Items(c.URL.Query(), "labels")
	for _, p := range labels.Partitions {
		if len(members[p.Name]) > 0 && (len(wanted) == 0 || slices.Contains(wanted, p.Name)) {
			body.Map.Add(labelInfo{Name: p.Name, Exclusivity: p.Exclusive}, labelMembers{members[p.Name], partitionInfo{c.size(sizes[p.Name])}})
		}
	}
	return body, err
}

type addLabelsRequest struct {
	Labels rest.List[labelRequest] `json:"nodeLabelInfo"`
}

type labelRequest struct {
	Name        string           `json:"name"`
	Exclusivity rest.Loose[bool] `json:"exclusivity"`
}

func (c call) addLabels(request addLabelsRequest) (none rest.None, _ error) {
	if len(request.Labels) == 0 {
		return none, rest.BadRequest(`name the labels, as in {"nodeLabelInfo":[{"name":"gpu","exclusivity":true}]}`)
	}
	var added []scheduler.Partition
	for _, l := range request.Labels {
		added = append(added, scheduler.Partition{Name: l.Name, Exclusive: l.Exclusivity.Value || !l.Exclusivity.Given})
	}
	return none, c.manager.AddLabels(c.Context(), c.caller, added)
}

func (c call) removeLabels(none rest.None) (rest.None, error) {
	names := rest.Items(c.URL.Query(), "labels")
	if len(names) == 0 {
		return none, rest.BadRequest("name the labels, as in ?labels=gpu")
	}
	return none, c.manager.RemoveLabels(c.Context(), c.caller, names)
}

type replaceLabelsRequest struct {
	Nodes rest.List[nodeLabelsRequest] `json:"nodeToLabels"`
}

type nodeLabelsRequest struct {
	Node   string            `json:"nodeId"`
	Labels rest.List[string] `json:"labels"`
}

func (c call) replaceLabels(request replaceLabelsRequest) (none rest.None, _ error) {
	if len(request.Nodes) == 0 {
		return none, rest.BadRequest(`name the nodes, as in {"nodeToLabels":[{"nodeId":"worker1:45454","labels":["gpu"]}]}`)
	}
	changes := map[id.Node][]string{}
	for _, n := range request.Nodes {
		node, err := parseNodeOrHost(n.Node)
		if err != nil {
			return none, rest.BadRequest("nodeId: %v", err)
		}
		changes[node] = n.Labels
	}
	return none, c.manager.LabelNodes(c.Context(), c.caller, changes, false)
}

func (c call) replaceNodeLabels(rest.None) (rest.None, error) {
	return c.replaceLabels(replaceLabelsRequest{[]nodeLabelsRequest{{c.PathValue("node"), rest.Items(c.URL.Query(), "labels")}}})
}
