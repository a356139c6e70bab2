package pages

import (
	"cmp"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/bobbin-cluster/bobbin/internal/id"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
	"github.com/bobbin-cluster/bobbin/internal/resource"
)

// maxCells bounds the map. With more nodes than this, a cell is a rack.
const maxCells = 600

// urgency puts first the nodes that somebody should look at.
var urgency = [protocol.NodeShutdown + 1]int{
	protocol.NodeUnhealthy: 6, protocol.NodeLost: 5, protocol.NodeDecommissioning: 4, protocol.NodeNew: 3,
	protocol.NodeDecommissioned: 2, protocol.NodeShutdown: 1, protocol.NodeRebooted: 1,
}

type nodeRow struct{ *protocol.NodeReport }

func nodeLink(node id.Node) string { return "/cluster/node/" + url.PathEscape(node.String()) }

func (n nodeRow) Link() string { return nodeLink(n.ID) }

func (n nodeRow) MeasuredMB() int64 { return int64(n.Usage.Containers.MemoryMB) }

// Note says what is the matter with it, if anything.
func (n nodeRow) Note() string {
	switch {
	case n.Health.Sick:
		return n.Health.Report
	case n.DrainTimeout != nil:
		return plural(n.Containers, "container") + " left, and " + span(*n.DrainTimeout) + " for them"
	case n.State == protocol.NodeDecommissioning:
		return plural(n.Containers, "container") + " left"
	}
	return ""
}

// Shade is its class on the map.
func (n nodeRow) Shade() string {
	if n.State != protocol.NodeRunning {
		return tone(nodeState(n.State))
	}
	return shade(n.Granted[resource.Memory], n.Capacity[resource.Memory])
}

func shade(used, capacity int64) string {
	if used == 0 {
		return "load0"
	}
	return "load" + strconv.Itoa(1+int(share(used, capacity)*3.99))
}

type rack struct {
	Name                  string
	Count, Sick, Out      int
	GrantedMB, CapacityMB int64
	Nodes                 []nodeRow
}

func (r *rack) Share() float32 { return share(r.GrantedMB, r.CapacityMB) }

func (r *rack) Shade() string {
	if r.Sick > 0 {
		return "bad"
	}
	return shade(r.GrantedMB, r.CapacityMB)
}

type nodeList struct {
	Tabs             []tab
	Path, Text, Rack string
	Count, Total     int
	Racks            []*rack
	ByRack           bool // a cell of the map is a rack
	Unmapped         int
	Rows             []nodeRow
	Previous, Next   string
}

func (s *Site) nodeList(r *request) (page, error) {
	all, err := s.nodes.get(r.manager, r.manager.NodeReports)
	if err != nil {
		return nil, err
	}
	var state protocol.NodeState
	if name := r.PathValue("state"); name != "" {
		if state, err = protocol.ParseNodeState(name); err != nil {
			return nil, notFound(err.Error())
		}
	}
	l := nodeList{Path: r.URL.EscapedPath(), Text: r.param("q"), Rack: r.param("rack"), Total: len(all)}
	var (
		picked []nodeRow
		counts [protocol.NodeShutdown + 1]int
		text   = newSearch(l.Text)
	)
	for i := range all {
		n := &all[i]
		if counts[n.State]++; cmp.Or(state, n.State) == n.State && cmp.Or(l.Rack, n.Rack) == n.Rack && (len(text) == 0 || text.in(n.ID.String(), n.Rack, n.Label)) {
			picked = append(picked, nodeRow{n})
		}
	}
	l.Tabs, l.Count = []tab{{"All", "/cluster/nodes", state == 0, len(all)}}, len(picked)
	for each := protocol.NodeNew; each <= protocol.NodeShutdown; each++ {
		if counts[each] > 0 || each == state {
			l.Tabs = append(l.Tabs, tab{nodeState(each), "/cluster/nodes/" + strings.ToLower(each.String()), each == state, counts[each]})
		}
	}
	l.drawMap(picked)

	slices.SortStableFunc(picked, func(a, b nodeRow) int { return urgency[b.State] - urgency[a.State] })
	number, _ := strconv.Atoi(r.param("page"))
	number = max(min(number, (len(picked)+pageRows-1)/pageRows), 1)
	var more int
	if l.Rows, more = cut(picked[(number-1)*pageRows:], pageRows); more > 0 {
		l.Next = r.with("page", strconv.Itoa(number+1))
	}
	if number > 1 {
		l.Previous = r.with("page", strconv.Itoa(number-1))
	}
	return show("nodes", frame{Title: "Nodes", Section: "nodes"}, l)
}

func (l *nodeList) drawMap(nodes []nodeRow) {
	racks := map[string]*rack{}
	for _, n := range nodes {
		r := racks[n.Rack]
		if r == nil {
			r = &rack{Name: n.Rack}
			racks[n.Rack] = r
		}
		if r.Count++; len(r.Nodes) < maxCells {
			r.Nodes = append(r.Nodes, n)
		}
		switch n.State {
		case protocol.NodeRunning:
		case protocol.NodeUnhealthy, protocol.NodeLost:
			r.Sick++
		default:
			r.Out++
		}
		if !n.State.Gone() {
			r.GrantedMB, r.CapacityMB = r.GrantedMB+n.Granted[resource.Memory], r.CapacityMB+n.Capacity[resource.Memory]
		}
	}
	l.Racks = slices.SortedFunc(maps.Values(racks), func(a, b *rack) int {
		return cmp.Or(len(a.Name)-len(b.Name), cmp.Compare(a.Name, b.Name)) // rack9 before rack10
	})
	if l.ByRack = len(nodes) > maxCells && len(racks) > 1; l.ByRack {
		l.Racks, l.Unmapped = cut(l.Racks, maxCells)
	} else {
		l.Unmapped = max(len(nodes)-maxCells, 0)
	}
}
