package workload

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/bobbin-cluster/bobbin/internal/hadoop/conf"
)

const (
	maxFaults   = 10
	maxWarnings = 20
	maxItems    = 10_000_000 // in all lists together; YAML's aliases can make many from a small file
	maxMerges   = 8          // in a chain of YAML's <<
)

// reader builds a workload from trees of either format, and collects their faults.
type reader struct {
	Options
	Workload

	file   string
	faults []error
	warned map[string]bool
	items  int
	halted bool // after a fault that makes the rest of the file pointless to read
}

func (r *reader) fail(line int, format string, args ...any) {
	if !r.stopped() {
		r.faults = append(r.faults, conf.Position{File: r.file, Line: line}.Errorf(format, args...))
	}
}

func (r *reader) overflow(line, limit int, what string) {
	r.fail(line, "this brings the workload to more than %d %s, the most that can be simulated: use fewer", limit, what)
	r.halted = true
}

func (r *reader) stopped() bool { return r.halted || len(r.faults) >= maxFaults }

// warn says a thing once, however often a trace repeats it.
func (r *reader) warn(line int, format string, args ...any) {
	if len(r.warned) == maxWarnings {
		return
	}
	if message := fmt.Sprintf(format, args...); !r.warned[message] {
		r.warned[message] = true
		r.Warnings = append(r.Warnings, fmt.Sprintf("%s:%d: %s", r.file, line, message))
	}
}

// addApps adds count copies of an application, with its tasks by stage.
func (r *reader) addApps(line int, app App, stages map[int64][]Tasks, count int, every time.Duration) {
	for _, stage := range slices.Sorted(maps.Keys(stages)) {
		app.Stages = append(app.Stages, stages[stage])
		for _, tasks := range stages[stage] {
			r.Tasks += tasks.Count * count
		}
	}
	switch {
	case len(r.Apps)+count > maxApps:
		r.overflow(line, maxApps, "applications")
	case r.Tasks > maxTasks:
		r.overflow(line, maxTasks, "tasks")
	case every > 0 && time.Duration(count-1) > maxTime/every:
		r.fail(line, "%d applications, one every %v, take more than a year to arrive: use fewer, or a shorter time", count, every)
	default:
		for i := range count {
			next := app
			next.Submit += time.Duration(i) * every
			if count > 1 {
				next.Name = fmt.Sprintf("%s-%d", app.Name, i+1)
			}
			r.Apps = append(r.Apps, next)
		}
	}
}

// object is a set of fields. It remembers which were asked for, so that the
// rest can be reported. A getter returns its default for a field that is
// missing, empty or wrong.
type object struct {
	*reader
	line   int
	fields []field
	asked  []string
}

type field struct {
	key   string
	line  int
	value *yaml.Node
}

func resolved(n *yaml.Node) *yaml.Node {
	if n.Kind == yaml.AliasNode {
		return n.Alias
	}
	return n
}

// object reads n as the fields of what. It returns nil if n has none.
func (r *reader) object(n *yaml.Node, what string) *object {
	o := &object{reader: r, line: n.Line, fields: make([]field, 0, len(n.Content)/2), asked: make([]string, 0, 16)}
	for merges := 0; n != nil; merges++ {
		const maxFields = 100
		if n = resolved(n); n.Kind != yaml.MappingNode || len(n.Content) > 2*maxFields || merges > maxMerges {
			r.fail(n.Line, "found %s where %s should be: write its fields as name: value", describe(n), what)
			return nil
		}
		var base *yaml.Node
		own := len(o.fields)
		for pair := range slices.Chunk(n.Content, 2) {
			f := field{conf.Trim(pair[0].Value), pair[0].Line, resolved(pair[1])}
			switch i := o.index(f.key); {
			case f.key == "<<":
				base = f.value
			case i < 0:
				o.fields = append(o.fields, f)
			case i >= own:
				r.fail(f.line, "%s is set here and on line %d: remove one", conf.Printable(f.key), o.fields[i].line)
			}
		}
		n = base
	}
	return o
}

func describe(n *yaml.Node) string {
	switch n.Kind {
	case yaml.MappingNode:
		return "a set of fields"
	case yaml.SequenceNode:
		return "a list"
	default:
		return fmt.Sprintf("%.80q", n.Value)
	}
}

func (o *object) index(key string) int {
	return slices.IndexFunc(o.fields, func(f field) bool { return f.key == key })
}

// get returns a field's value, or nil if it is missing or empty.
func (o *object) get(key string) *yaml.Node {
	o.asked = append(o.asked, key)
	i := o.index(key)
	if i < 0 {
		return nil
	}
	if n := o.fields[i].value; n.Kind != yaml.ScalarNode || n.Tag != "!!null" && conf.Trim(n.Value) != "" {
		return n
	}
	return nil
}

// list returns a field's items. One item may stand without a list around it.
func (o *object) list(key string) []*yaml.Node {
	n := o.get(key)
	switch {
	case n == nil || o.stopped():
		return nil
	case n.Kind != yaml.SequenceNode:
		return []*yaml.Node{n}
	}
	if o.items += len(n.Content); o.items > maxItems {
		o.overflow(n.Line, maxItems, "items in its lists")
		return nil
	}
	return n.Content
}

// each reads the objects in a field's list.
func (o *object) each(key, what string, read func(*object)) {
	for _, n := range o.list(key) {
		if item := o.object(n, what); item != nil && !o.stopped() {
			read(item)
		}
	}
}

// reportUnknown passes report the fields that nobody has asked for.
func (o *object) reportUnknown(report func(line int, format string, args ...any), verdict string) {
	for _, f := range o.fields {
		if !slices.Contains(o.asked, f.key) {
			report(f.line, "%.80q %s: %s", f.key, verdict, suggest(f.key, o.asked))
		}
	}
}

// suggest names the right word that is nearest to a wrong one, or else lists them.
func suggest(wrong string, right []string) string {
	const maxListed = 16
	if nearest := conf.Nearest(wrong, slices.Values(right)); nearest != "" {
		return "did you mean " + nearest + "?"
	}
	var listed []string
	for _, word := range right {
		if len(listed) == maxListed {
			listed = append(listed, "...")
			break
		}
		if !slices.Contains(listed, word) {
			listed = append(listed, word)
		}
	}
	return "use one of " + strings.Join(listed, ", ")
}
