package workload

import (
	"cmp"
	"errors"
	"math"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/bobbin-cluster/bobbin/internal/hadoop/conf"
)

const (
	slsPriority = 20
	ignored     = "is ignored"
	// maxStampMillis leaves room for times that count from 1970.
	maxStampMillis = 1 << 43
)

func defaultSLSNode() Size { return Size{MemoryMB: 10240, VCores: 10} }

// traceReader reads a trace of Hadoop's Scheduler Load Simulator. Like SLS, it
// lets unknown fields pass, but it says so.
type traceReader struct {
	*reader
	fleet             // the hosts that tasks name
	total, totalRacks int
}

func (r *reader) readTrace(text string) {
	t := &traceReader{reader: r}
	r.eachJSON(text, "a job", t.readEntry)
	for i := len(t.nodes); i < t.total; i++ {
		t.addUnnamed(Node{Rack: nthRack(i, t.totalRacks), Size: defaultSLSNode()})
	}
	r.settleNodes(t.nodes, defaultSLSNode())
	if len(r.Apps) == 0 {
		return
	}
	// A trace that is stamped with dates starts with its first job.
	if first := slices.MinFunc(r.Apps, func(a, b App) int { return cmp.Compare(a.Submit, b.Submit) }).Submit; first > maxTime {
		for i := range r.Apps {
			r.Apps[i].Submit -= first
		}
	}
}

func (t *traceReader) readEntry(o *object) {
	if o.index("jobID") >= 0 || o.index("workloads") >= 0 {
		t.fail(o.line, "this is a Rumen or SYNTH trace: use the SLS format, which Hadoop's rumen2sls.sh writes")
		t.halted = true
		return
	}
	nodes, racks := value(o, "num.nodes", 0, whole(1, MaxNodes)), value(o, "num.racks", 1, whole(0, MaxNodes))
	if nodes > 0 {
		t.total, t.totalRacks = int(nodes), max(int(racks), 1)
	}
	if o.index("num.nodes") < 0 || o.get("job.tasks") != nil {
		t.readJob(o)
	}
	o.reportUnknown(t.warn, ignored)
}

func millis(high int64) parser[time.Duration] {
	return func(text string) (time.Duration, error) {
		n, err := whole(0, high)(text)
		return time.Duration(n) * time.Millisecond, err
	}
}

func (t *traceReader) readJob(o *object) {
	app := App{
		Name:   value(o, "job.id", "job_"+strconv.Itoa(len(t.Apps)), name),
		Submit: value(o, "job.start.ms", 0, millis(maxStampMillis)),
		User:   value(o, "job.user", "default", name),
		Queue:  value(o, "job.queue.name", "", queueName),
		Label:  value(o, "job.label.expression", "", name),
		Master: new(t.readSLSSize(o, "am.", defaultContainer())),
	}
	o.get("job.end.ms") // when it ended in the past has no bearing on when it ends here
	kind := value(o, "am.type", value(o, "yarn.sls.am.type", "mapreduce", amType), amType)
	stages := map[int64][]Tasks{}
	o.each("job.tasks", "a task", func(o *object) {
		var stage int64
		if role := value(o, "container.type", "map", name); kind == "mapreduce" && strings.EqualFold(role, "reduce") {
			stage = 1
		} else if kind == "mapreduce" && !strings.EqualFold(role, "map") {
			t.warn(o.line, "container.type is %q, which runs as a map: write map or reduce", role)
		}
		stages[stage] = append(stages[stage], t.readTask(o))
		o.reportUnknown(t.warn, ignored)
	})
	if len(stages) == 0 {
		t.fail(o.line, `the job %q has no tasks: list them under "job.tasks"`, app.Name)
	}
	t.addApps(o.line, app, stages, int(max(value(o, "job.count", 1, whole(0, maxApps)), 1)), 0)
}

func amType(text string) (string, error) {
	if text = strings.ToLower(text); !slices.Contains([]string{"mapreduce", "stream", "dag"}, text) {
		return "", errors.New("write mapreduce, stream or dag")
	}
	return text, nil
}

func (t *traceReader) readTask(o *object) Tasks {
	length, stamp := millis(maxTime.Milliseconds()), millis(maxStampMillis)
	start, end := value(o, "container.start.ms", -1, stamp), value(o, "container.end.ms", -1, stamp)
	var took time.Duration
	if start >= 0 && end >= 0 {
		took = end - start
	}
	took = value(o, "container.duration.ms", value(o, "duration.ms", took, length), length)
	if took <= 0 || took > maxTime {
		t.fail(o.line, "this task lasts %d ms: give it a container.duration.ms, or a container.end.ms after its container.start.ms, of 1 ms to a year", took.Milliseconds())
	}
	tasks := Tasks{
		Count:    int(max(value(o, "count", 1, whole(0, maxTasks)), 1)),
		Shortest: took, Longest: took,
		Size:     t.readSLSSize(o, "container.", defaultContainer()),
		Delay:    value(o, "container.request.delay", 0, length),
		Priority: int32(value(o, "container.priority", slsPriority, whole(0, math.MaxInt32))),
	}
	if n := value(o, "container.host", Node{}, placedHost); n.Host != "" {
		if tasks.Hosts = []string{n.Host}; !t.has[n.Host] {
			t.addNamed(o.line, &t.fleet, n)
		}
	}
	o.get("container.allocation.id") // it only tags a request
	if kind := value(o, "container.execution.type", "GUARANTEED", name); !strings.EqualFold(kind, "GUARANTEED") {
		t.warn(o.line, "container.execution.type is %q, but every container here is GUARANTEED", kind)
	}
	return tasks
}

// placedHost reads /rack/host, or a host alone.
func placedHost(text string) (Node, error) {
	rack, host := path.Split(text)
	n := Node{Host: host, Size: defaultSLSNode()}
	n.Rack, _ = rackName(rack)
	if !conf.ValidHost(host) || len(text) > maxNameBytes {
		return n, errors.New("write a rack and a host, such as /default-rack/node1")
	}
	return n, nil
}

func (r *reader) readSLSSize(o *object, prefix string, def Size) Size {
	size := Size{
		MemoryMB: value(o, prefix+"memory-mb", def.MemoryMB, whole(1, math.MaxInt32)),
		VCores:   value(o, prefix+"vcores", def.VCores, whole(0, math.MaxInt32)),
	}
	r.readCountable(o, prefix, &size)
	return size
}

// readNodesFile reads SLS's topology, which has an object for each rack.
func (r *reader) readNodesFile() {
	r.file = r.NodesFile
	text, err := conf.ReadText(r.file)
	if err != nil {
		r.faults = append(r.faults, err)
		return
	}
	var f fleet
	r.eachJSON(text, "a rack", func(o *object) {
		rack := value(o, "rack", "", rackName)
		o.each("nodes", "a node", func(o *object) {
			n := Node{Host: value(o, "node", "", hostName), Rack: rack, Size: r.readSLSSize(o, "", defaultSLSNode())}
			if o.get("node") == nil {
				r.fail(o.line, `this node has no name: add one, as in "node": "node1"`)
			}
			labels := value(o, "labels", "", name)
			first, _, several := strings.Cut(labels, ",")
			if several {
				r.warn(o.line, "labels is %q, but a node has one label: only the first counts", labels)
			}
			label, attribute, _ := strings.Cut(first, "(")
			n.Label, n.Shared = conf.Trim(label), squeeze(attribute) == "exclusive=false)"
			r.addNamed(o.line, &f, n)
			o.reportUnknown(r.warn, ignored)
		})
		o.reportUnknown(r.warn, ignored)
	})
	if r.Workload.Nodes = f.nodes; len(f.nodes) == 0 && len(r.faults) == 0 {
		r.fail(1, `there are no nodes here: list them as in {"rack": "rack1", "nodes": [{"node": "node1"}]}`)
	}
}
