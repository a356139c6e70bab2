package workload

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"
)

// yamlReader reads Bobbin's own format.
type yamlReader struct {
	*reader
	fleet
	hosts, racks parser[string] // of the nodes that tasks may name
}

func (r *reader) readYAML(text string) {
	root := r.parseYAML(text)
	if root == nil {
		return
	}
	o := r.object(root, "a workload, with nodes and applications,")
	if o == nil {
		return
	}
	y := &yamlReader{reader: r}
	o.each("nodes", "a group of nodes", y.readNodes)
	r.settleNodes(y.nodes, defaultNode())

	// A task may name a node that the options took away, and then runs elsewhere.
	var hosts, racks []string
	for _, n := range slices.Concat(y.nodes, r.Workload.Nodes) {
		hosts, racks = append(hosts, n.Host), append(racks, n.Rack)
	}
	y.hosts, y.racks = oneOf(hosts, hostName), oneOf(racks, rackName)
	o.each("applications", "an application", y.readApp)
	o.reportUnknown(r.fail, "is not a field of a workload")
}

func defaultNode() Size { return Size{MemoryMB: 8192, VCores: 8} }

// parseYAML returns the root of the one document in text, or nil.
func (r *reader) parseYAML(text string) (root *yaml.Node) {
	if len(text) > maxYAMLBytes {
		r.fail(1, "the file is over the limit of %d MiB: repeat applications with count, or write an SLS trace", maxYAMLBytes>>20)
		return nil
	}
	// Text pasted from a web page has spaces that YAML takes for letters.
	decoder := yaml.NewDecoder(strings.NewReader(strings.NewReplacer("\u00a0", " ", "\u200b", "", "\ufeff", "").Replace(text)))
	for {
		var document yaml.Node
		switch err := decoder.Decode(&document); {
		case errors.Is(err, io.EOF):
			return root
		case err != nil:
			parts := regexp.MustCompile(`(?s)^(?:yaml: )?(?:line (\d+): )?(.*)`).FindStringSubmatch(err.Error())
			line, _ := strconv.Atoi(parts[1])
			r.fail(max(line, 1), "this is not YAML (%s): %s", parts[2], yamlRemedy(text))
			return nil
		case document.Content[0].Tag == "!!null":
		case root != nil:
			r.fail(document.Line, "a second document starts here: put everything in one")
			return nil
		default:
			root = document.Content[0]
		}
	}
}

// yamlRemedy guesses at what the parser's own message leaves unsaid.
func yamlRemedy(text string) string {
	switch {
	case regexp.MustCompile("(?m)^```").MatchString(text):
		return "remove the lines of ``` that came with it from Markdown"
	case regexp.MustCompile(`(?m)^ *\t`).MatchString(text):
		return "indent with spaces, not tabs"
	}
	return "check the indents, brackets and quotes from here on"
}

// oneOf accepts only the names of the cluster's own hosts or racks.
func oneOf(names []string, parse parser[string]) parser[string] {
	sorted := slices.Sorted(slices.Values(names))
	return func(text string) (string, error) {
		name, err := parse(text)
		if _, found := slices.BinarySearch(sorted, name); err == nil && !found && len(names) > 0 {
			return "", fmt.Errorf("the cluster has none of that name: %s", suggest(name, names))
		}
		return name, err
	}
}

func (y *yamlReader) readNodes(o *object) {
	count := int(value(o, "count", 1, whole(1, MaxNodes)))
	prefix := value(o, "name", "", hostName)
	racks := int(value(o, "racks", 0, whole(1, MaxNodes)))
	n := Node{
		Rack:   value(o, "rack", "", rackName),
		Size:   y.readSize(o, defaultNode()),
		Label:  value(o, "label", "", name),
		Shared: !value(o, "exclusive", true, boolean),
	}
	o.reportUnknown(y.fail, "is not a field of a node")
	switch {
	case racks > 0 && n.Rack != "":
		y.fail(o.line, "rack and racks are both set: name one rack, or say over how many to spread the nodes")
	case len(y.nodes)+count > MaxNodes:
		y.overflow(o.line, MaxNodes, "nodes")
		return
	case n.Label != "" && slices.ContainsFunc(y.nodes, func(m Node) bool { return m.Label == n.Label && m.Shared != n.Shared }):
		y.fail(o.line, "the label %q is exclusive on some nodes and not on others: give them all the same value", n.Label)
	}
	for i := range count {
		if racks > 0 {
			n.Rack = nthRack(i, racks)
		}
		if n.Host = prefix; prefix == "" {
			y.addUnnamed(n)
			continue
		}
		if count > 1 {
			n.Host += strconv.Itoa(i + 1)
		}
		y.addNamed(o.line, &y.fleet, n)
	}
}

func (y *yamlReader) readSize(o *object, def Size) Size {
	size := Size{
		MemoryMB: value(o, "memory", def.MemoryMB, megabytes),
		VCores:   value(o, "vcores", def.VCores, whole(1, math.MaxInt32)),
	}
	o.each("resources", "a set of resources and their amounts", func(amounts *object) {
		if len(y.Resources) == 0 {
			y.fail(amounts.line, "no configuration has countable resources: declare them under yarn.resource-types in resource-types.xml")
			return
		}
		y.readCountable(amounts, "", &size)
		amounts.reportUnknown(y.fail, "is in no configuration's yarn.resource-types")
	})
	return size
}

// readCountable reads the fields that are a prefix and a resource's name.
func (r *reader) readCountable(o *object, prefix string, size *Size) {
	for _, resource := range r.Resources {
		if amount := value(o, prefix+resource, 0, whole(0, 1<<40)); amount > 0 {
			if size.Other == nil {
				size.Other = map[string]int64{}
			}
			size.Other[resource] = amount
		}
	}
}

func (y *yamlReader) readApp(o *object) {
	app := App{
		Name:     value(o, "name", "app"+strconv.Itoa(len(y.Apps)+1), name),
		Submit:   value(o, "submit", 0, duration),
		User:     value(o, "user", "default", name),
		Groups:   o.names("groups", name),
		Queue:    value(o, "queue", "", queueName),
		Label:    value(o, "label", "", name),
		Lifetime: value(o, "lifetime", 0, duration),
		MaxWait:  value(o, "max-wait", 0, duration),
		Master:   y.readMaster(o),
	}
	if o.get("priority") != nil {
		app.Priority = new(int32(value(o, "priority", 0, whole(0, math.MaxInt32))))
	}
	count, every := value(o, "count", 1, whole(1, maxApps)), value(o, "every", 0, duration)
	stages := map[int64][]Tasks{}
	o.each("tasks", "a group of tasks", func(o *object) {
		stage := value(o, "stage", 1, whole(0, math.MaxInt32))
		stages[stage] = append(stages[stage], y.readTasks(o))
	})
	o.reportUnknown(y.fail, "is not a field of an application")
	if len(stages) == 0 {
		y.fail(o.line, "the application %q has no tasks: add some, as in tasks: [{count: 10, duration: 1m}]", app.Name)
	}
	y.addApps(o.line, app, stages, int(count), every)
}

func (y *yamlReader) readMaster(app *object) *Size {
	n := app.get("master")
	switch {
	case n == nil:
		return new(defaultContainer())
	case strings.EqualFold(n.Value, "unmanaged"):
		return nil
	}
	o := y.object(n, `the master's size, or "unmanaged",`)
	if o == nil {
		return nil
	}
	size := y.readSize(o, defaultContainer())
	o.reportUnknown(y.fail, "is not a field of a master")
	return &size
}

func (y *yamlReader) readTasks(o *object) Tasks {
	span := value(o, "duration", [2]time.Duration{}, durations)
	tasks := Tasks{
		Count:    int(value(o, "count", 1, whole(1, maxTasks))),
		Shortest: span[0], Longest: span[1],
		Size:     y.readSize(o, defaultContainer()),
		Delay:    value(o, "delay", 0, duration),
		Priority: int32(value(o, "priority", 0, whole(0, math.MaxInt32))),
		Label:    value(o, "label", "", name),
		Hosts:    o.names("hosts", y.hosts),
		Racks:    o.names("racks", y.racks),
		Strict:   value(o, "strict", false, boolean),
		Gang:     value(o, "gang", false, boolean),
	}
	o.reportUnknown(y.fail, "is not a field of a task")
	if o.get("duration") == nil {
		y.fail(o.line, "these tasks have no duration: add one, as in duration: 1m")
	}
	if tasks.Strict && cmp.Or(o.get("hosts"), o.get("racks")) == nil {
		y.fail(o.line, "these tasks are strict about no place: give their hosts or racks, or remove strict")
	}
	return tasks
}
