package monitor

import (
	"cmp"
	"net/http"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/bobbin-cluster/bobbin/internal/latency"
	"github.com/bobbin-cluster/bobbin/internal/web/rest"
)

// Bean is one of Hadoop's sources of metrics.
type Bean struct {
	Service string // ResourceManager or NodeManager
	Name    string // with any further properties, as in QueueMetrics,q0=root
	Tags    map[string]string
	Values  map[string]float64
}

// Rate adds durations as Hadoop does: their count, and their mean in milliseconds.
func (b Bean) Rate(name string, h latency.Summary) {
	b.Values[name+"NumOps"], b.Values[name+"AvgTime"] = float64(h.Count), 1000*h.Sum/float64(max(h.Count, 1))
}

func (b Bean) objectName() string { return "Hadoop:service=" + b.Service + ",name=" + b.Name }

// attributes are strings and numbers in one object.
type attributes map[string]any

func (b Bean) attributes(host string) attributes {
	all := attributes{"name": b.objectName(), "modelerType": b.Name, "tag.Context": "yarn", "tag.Hostname": host}
	for name, tag := range b.Tags {
		all["tag."+name] = tag
	}
	for name, value := range b.Values {
		all[name] = value
	}
	return all
}

// jmx serves the beans that ?qry=PATTERN picks, or with ?get=PATTERN::ATTRIBUTE one attribute of them.
func jmx(beans func() []Bean) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		pattern, wanted, single := strings.Cut(r.URL.Query().Get("get"), "::")
		if pattern = cmp.Or(pattern, r.URL.Query().Get("qry"), "*:*"); !strings.Contains(pattern, ":") {
			rest.Fail(w, rest.BadRequest("%q is not a pattern such as Hadoop:service=ResourceManager,name=QueueMetrics,*", pattern))
			return
		}
		host, _ := os.Hostname() // the tag is then empty
		picked := []attributes{}
		for _, b := range beans() {
			if !matches(pattern, b.objectName()) {
				continue
			}
			if all := b.attributes(host); !single {
				picked = append(picked, all)
			} else if value, has := all[wanted]; has {
				picked = append(picked, attributes{"name": all["name"], "modelerType": b.Name, wanted: value})
			}
		}
		rest.WriteJSON(w, http.StatusOK, map[string][]attributes{"beans": picked})
	}
}

// matches follows Java's patterns for object names: properties come in any order,
// the domain and the values may hold * and ?, and a lone * allows further properties.
func matches(pattern, name string) bool {
	like := func(pattern, text string) bool {
		ok, _ := path.Match(pattern, text) // a malformed one matches nothing
		return ok
	}
	wantedDomain, wantedList, _ := strings.Cut(pattern, ":")
	domain, list, _ := strings.Cut(name, ":")
	wanted, properties := strings.Split(wantedList, ","), strings.Split(list, ",")
	for _, w := range wanted {
		if !slices.ContainsFunc(properties, func(p string) bool { return like(w, p) }) {
			return false
		}
	}
	return like(wantedDomain, domain) && (len(wanted) == len(properties) || slices.Contains(wanted, "*"))
}
