package workload

import (
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
)

func write(t *testing.T, name, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
	return path
}

func load(t *testing.T, text string, options Options) *Workload {
	t.Helper()
	options.Resources = []string{"gpu"}
	w, err := Load(write(t, "w", text), options)
	if err != nil {
		t.Fatal(err)
	}
	return w
}

func equal[T any](t *testing.T, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
}

const ours = `# every field
nodes:
  - {count: 2, racks: 2}
  - {name: big, rack: far, memory: 1.5 GB, vcores: 2, resources: {gpu: 4}, label: ml, exclusive: no}
applications:
  - name: café
    count: 2
    every: 1h 30m
    submit: 1d
    user: zoë
    groups: eng, ops
    queue: root.a
    priority: 3
    label: ml
    lifetime: 2h
    max-wait: 5m
    master: unmanaged
    tasks:
      - &reduce {stage: 5, duration: 1s, memory: 512, gang: true, count: 2}
      - {<<: *reduce, stage: 2, duration: 1s..1m, gang: false, hosts: [big], racks: rack2, strict: true, delay: 3s, priority: 7, label: ml}
`

func TestOurFormat(t *testing.T) {
	w := load(t, ours, Options{})
	equal(t, w.Nodes, []Node{
		{Host: "node1", Rack: "/rack1", Size: defaultNode()},
		{Host: "node2", Rack: "/rack2", Size: defaultNode()},
		{Host: "big", Rack: "/far", Size: Size{1536, 2, map[string]int64{"gpu": 4}}, Label: "ml", Shared: true},
	})
	half := Size{MemoryMB: 512, VCores: 1}
	equal(t, w.Apps[1], App{
		Name: "café-2", User: "zoë", Groups: []string{"eng", "ops"}, Queue: "root.a", Label: "ml", Priority: new(int32(3)),
		Submit: 25*time.Hour + 30*time.Minute, Lifetime: 2 * time.Hour, MaxWait: 5 * time.Minute,
		Stages: [][]Tasks{
			{{
				Count: 2, Size: half, Shortest: time.Second, Longest: time.Minute, Delay: 3 * time.Second,
				Priority: 7, Label: "ml", Hosts: []string{"big"}, Racks: []string{"/rack2"}, Strict: true,
			}},
			{{Count: 2, Size: half, Shortest: time.Second, Longest: time.Second, Gang: true}},
		},
	})
	equal(t, w.Tasks, 8)
}

const trace = `{"num.nodes": 3, "num.racks": 2} // the cluster
{
  "am.type": "mapreduce", "am.memory-mb": 2048, /* and its master */
  "job.start.ms": "1700000000000", "job.end.ms": 0, "job.count": 2,
  "job.queue.name": "q", "job.user": "zoë", "job.id": "a\"//b", "job.label.expression": null,
  "job.tasks": [
    {"container.type": "reduce", "container.priority": 10, "duration.ms": 5, "container.gpu": 1, "container.vcores": 2},
    {"container.host": "/dc/r1/node1", "container.start.ms": 1000, "container.end.ms": 3000, "count": 4},
  ]
}
{"yarn.sls.am.type": "dag", "job.start.ms": 1700000001000, "job.tasks": [
  {"container.duration.ms": 7, "duration.ms": 5, "container.request.delay": 9},
  {"container.duration.ms": 7, "container.type": "reduce"}]}
`

func TestTrace(t *testing.T) {
	const ms = time.Millisecond
	w := load(t, trace, Options{})
	equal(t, w.Warnings, nil)
	equal(t, w.Nodes, []Node{
		{Host: "node1", Rack: "/dc/r1", Size: defaultSLSNode()},
		{Host: "node2", Rack: "/rack2", Size: defaultSLSNode()},
		{Host: "node3", Rack: "/rack1", Size: defaultSLSNode()},
	})
	equal(t, w.Apps[1:], []App{
		{Name: `a"//b-2`, User: "zoë", Queue: "q", Master: &Size{MemoryMB: 2048, VCores: 1}, Stages: [][]Tasks{
			{{Count: 4, Size: defaultContainer(), Shortest: 2000 * ms, Longest: 2000 * ms, Priority: 20, Hosts: []string{"node1"}}},
			{{Count: 1, Size: Size{1024, 2, map[string]int64{"gpu": 1}}, Shortest: 5 * ms, Longest: 5 * ms, Priority: 10}},
		}},
		{Name: "job_2", User: "default", Submit: time.Second, Master: new(defaultContainer()), Stages: [][]Tasks{{
			{Count: 1, Size: defaultContainer(), Shortest: 7 * ms, Longest: 7 * ms, Priority: 20, Delay: 9 * ms},
			{Count: 1, Size: defaultContainer(), Shortest: 7 * ms, Longest: 7 * ms, Priority: 20},
		}}},
	})
	asArray := "[" + strings.ReplaceAll(strings.Replace(trace, "2} //", "2}, //", 1), "\n}\n", "\n},\n") + "]"
	equal(t, load(t, asArray, Options{}), w)

	w = load(t, strings.ReplaceAll(trace, "container.type", "container.typ"), Options{})
	if len(w.Warnings) != 1 || !strings.HasSuffix(w.Warnings[0], `:7: "container.typ" is ignored: did you mean container.type?`) {
		t.Errorf("warnings: %q", w.Warnings)
	}
}

func TestOptionsOverrideNodes(t *testing.T) {
	file := write(t, "nodes.json", `{"rack": "a", "nodes": [{"node": "x", "memory-mb": 2048, "labels": "ml(exclusive=false)"}]}
		{"rack": "b", "nodes": [{"node": "node1", "vcores": 6}]}`)
	equal(t, load(t, trace, Options{NodesFile: file}).Nodes, []Node{
		{Host: "x", Rack: "/a", Size: Size{MemoryMB: 2048, VCores: 10}, Label: "ml", Shared: true},
		{Host: "node1", Rack: "/b", Size: Size{MemoryMB: 10240, VCores: 6}},
	})
	equal(t, len(load(t, ours, Options{Nodes: 1}).Nodes), 1)
	equal(t, load(t, ours, Options{Nodes: 4, Racks: 3, NodeMemoryMB: 100, NodeVCores: 3}).Nodes[3],
		Node{Host: "node3", Rack: "/rack1", Size: Size{MemoryMB: 100, VCores: 3}})
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	for _, text := range []string{ours, trace} {
		utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
		latin, _ := charmap.Windows1252.NewEncoder().String(text)
		for _, saved := range []string{utf16, latin, "\ufeff" + strings.ReplaceAll(text, "\n", " \r\n"), "\n\n" + text} {
			equal(t, load(t, saved, Options{}), load(t, text, Options{}))
		}
	}
	equal(t, load(t, "---\n"+strings.ReplaceAll(ours, " ", "\u00a0")+"---\n", Options{}), load(t, ours, Options{}))
	equal(t, load(t, `{"nodes": {}, "applications": [{"tasks": [{"duration": "1s"}]}]}`, Options{}).Tasks, 1)
}

func TestFaults(t *testing.T) {
	app := func(fields string) string { return "nodes: {}\napplications:\n- {" + fields + "}" }
	task := func(fields string) string { return app("tasks: {duration: 1s, " + fields + "}") }
	for text, want := range map[string]string{
		"":                                      "has no applications",
		"applications: {tasks: {duration: 1s}}": "has no nodes",
		"just words":                            `w:1: found "just words" where a workload`,
		"nodes:\n\t- {}":                        "indent with spaces, not tabs",
		"```yaml\nnodes: {}\n```":               "remove the lines of ```",
		"nodes: {}\n---\nnodes: {}":             "w:2: a second document",
		"nodes: [{name: a}, {name: a}]":         "already a node named a",
		"nodes: {rack: a, racks: 2}":            "rack and racks are both set",
		"nodes: [{}, {count: 100000}]":          "more than 100000 nodes",
		"nodes: &a {<<: *a}":                    "where a group of nodes should be",
		app("qeue: a"):                          `w:3: "qeue" is not a field of an application: did you mean queue?`,
		app("queue: a."):                        `w:3: queue is "a.": write a queue's name`,
		app("name: a"):                          `"a" has no tasks`,
		app("name: [a]"):                        "name is a list: write a single value",
		app("user: a, user: b"):                 "user is set here and on line 3",
		app("submit: 30"):                       `submit is "30": write a time with its unit`,
		app("submit: 999d"):                     "at most 365d",
		app("count: 1000, every: 300d"):         "more than a year to arrive",
		app("master: none"):                     `"unmanaged"`,
		app("tasks: {count: 1}"):                "no duration",
		app("tasks: {duration: 2m..1m}"):        "the shorter time of a range first",
		task("memory: 2 parsecs"):               `memory is "2 parsecs": write an amount such as 512m`,
		task("memory: nan"):                     "write an amount",
		task("count: 0"):                        "from 1 to",
		task("hosts: nod1"):                     "the cluster has none of that name: did you mean node1?",
		task("strict: true"):                    "strict about no place",
		task("resources: {gpus: 1}"):            "did you mean gpu?",

		app("count: 2, tasks: {count: 20000000, duration: 1s}"): "more than 20000000 tasks",

		"{\"num.nodes\": 1}\n{\n\"job.id\": 'a'}":                  "w:3: this is not JSON (invalid character",
		"{\"num.nodes\": 1}\n{\"job.tasks\": [":                    "w:2: this is not JSON (the file ends",
		`[{"num.nodes": 1}`:                                        "the file ends",
		`{"num.nodes": "n/a"}`:                                     `num.nodes is "n/a"`,
		`{"jobID": "job_1"}`:                                       "rumen2sls.sh",
		`{"job.id": "a"}`:                                          `the job "a" has no tasks`,
		`{"am.type": "spark"}`:                                     "write mapreduce, stream or dag",
		"{\"job.tasks\": [\n{\"container.start.ms\": 5}]}":         "w:2: this task lasts 0 ms",
		`{"job.tasks": {"duration.ms": 1, "container.host": "*"}}`: "write a rack and a host",
	} {
		if _, err := Load(write(t, "w", text), Options{Resources: []string{"gpu"}}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s\ngot  %v\nwant %s", text, err, want)
		}
	}
}

func FuzzRead(f *testing.F) {
	f.Add(ours)
	f.Add(trace)
	f.Fuzz(func(t *testing.T, text string) {
		r := &reader{warned: map[string]bool{}}
		if isTrace(text) {
			r.readTrace(text)
		} else {
			r.readYAML(text)
		}
		if len(r.faults) > maxFaults || len(r.faults) == 0 && r.Tasks < len(r.Apps) {
			t.Errorf("%d faults, and %d tasks in %d applications", len(r.faults), r.Tasks, len(r.Apps))
		}
	})
}
