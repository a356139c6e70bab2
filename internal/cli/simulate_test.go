package cli

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

const classicExample = "examples/simulate/classic.yaml --conf examples/simulate/fifo --conf examples/simulate/capacity --conf examples/simulate/fair"

func simulate(args string) (stdout string, err error) {
	var out strings.Builder
	root := newRoot()
	root.SetArgs(strings.Fields("simulate " + args))
	root.SetOut(&out)
	err = root.Execute()
	return out.String(), err
}

func mustSimulate(t *testing.T, args string) string {
	t.Helper()
	out, err := simulate(args)
	if err != nil {
		t.Fatal(err)
	}
	return out
}

func fileText(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func TestSimulateClassic(t *testing.T) {
	t.Chdir("../..")
	type app struct {
		Queue                                          string
		SubmittedSeconds, StartedSeconds, EndedSeconds float64
	}
	var got struct {
		Configurations []struct{ Applications [2]app }
	}
	if err := json.Unmarshal([]byte(mustSimulate(t, classicExample+" --json")), &got); err != nil {
		t.Fatal(err)
	}
	const large, small, longestTask = 0, 1, 40
	fifo, capacity, fair := got.Configurations[0].Applications, got.Configurations[1].Applications, got.Configurations[2].Applications
	if fifo[small].StartedSeconds < fifo[large].EndedSeconds-longestTask {
		t.Errorf("under FIFO the small job should wait for the large one's last tasks: %+v", fifo)
	}
	if s := capacity[small]; s.StartedSeconds != s.SubmittedSeconds || s.Queue != "root.adhoc" || capacity[large].EndedSeconds <= fifo[large].EndedSeconds+longestTask {
		t.Errorf("under Capacity the small job should start at once, and the large one end later: %+v", capacity)
	}
	// Half the cluster is a master and 15 tasks, which do 45 tasks of 30 s on average in 90 s.
	s := fair[small]
	if wait, took := s.StartedSeconds-s.SubmittedSeconds, s.EndedSeconds-s.SubmittedSeconds; wait <= 0 || wait > longestTask || took < 90 || took > 90+longestTask {
		t.Errorf("under Fair the small job should get half as containers finish: %+v", fair)
	}

	manual := strings.ReplaceAll(fileText(t, "docs/simulate.md"), " \\\n    ", " ")
	for _, want := range []string{"bobbin simulate " + classicExample, mustSimulate(t, classicExample), fileText(t, "examples/simulate/classic.yaml")} {
		if !strings.Contains(manual, want) {
			t.Errorf("docs/simulate.md should show:\n%s", want)
		}
	}
}

func TestSimulateTrace(t *testing.T) {
	out := mustSimulate(t, "../../examples/simulate/trace.json --scheduler capacity --scheduler fair --nodes 6 --node-memory 16g")
	for _, want := range []string{"3 applications with 76 tasks, on 6 nodes in 2 racks with 96 GB", "0 of 3", "3 of 3", "query-1 and 1 other  refused"} {
		if !strings.Contains(out, want) {
			t.Errorf("want %q in:\n%s", want, out)
		}
	}
}

func TestSimulatePage(t *testing.T) {
	t.Chdir(t.TempDir())
	workload := "nodes: {count: 100}\napplications:\n"
	for i := range 30 {
		workload += fmt.Sprintf("- {name: \"<b>\\e[2J\", queue: '<b>\"%d', tasks: {count: 500, duration: 1m..1h}}\n", i)
	}
	if err := os.WriteFile("<b>.yaml", []byte(workload), 0o644); err != nil {
		t.Fatal(err)
	}
	if out := mustSimulate(t, "<b>.yaml --scheduler fair --all --html page.html"); strings.Contains(out, "\x1b") || strings.Count(out, "[2J") != 30 {
		t.Errorf("the terminal should get every name, as text:\n%q", out)
	}
	page := fileText(t, "page.html")
	for part, want := range map[string]int{"<path": 9, "22 others</title>": 1, "<b>": 1, "<script": 0, "http:": 0, "https:": 0, "<title>root.&lt;b&gt;&#34;": 8} {
		if got := strings.Count(page, part); got != want {
			t.Errorf("the page has %q %d times, want %d", part, got, want)
		}
	}
	if len(page) > 100<<10 {
		t.Errorf("the page takes %d bytes", len(page))
	}
}

func TestSimulateRefuses(t *testing.T) {
	t.Chdir(t.TempDir())
	for name, text := range map[string]string{
		"w.yaml": "{nodes: {}, applications: {tasks: {duration: 1s}}}",
		"capacity-scheduler.xml": `<configuration><property><name>yarn.scheduler.capacity.root.queues</name><value>a</value></property>
			<property><name>yarn.scheduler.capacity.root.a.capacity</name><value>lots</value></property></configuration>`,
	} {
		if err := os.WriteFile(name, []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	for args, want := range map[string]string{
		"none.yaml":               "cannot read the workload",
		"w.yaml --conf .":         "capacity-scheduler.xml:2",
		"w.yaml --scheduler best": "use fifo, capacity or fair",
		"w.yaml --nodes 0":        "--nodes must be from 1",
		"w.yaml --html ./w.yaml":  "would overwrite w.yaml",

		"w.yaml --html " + filepath.Join("none", "page.html"): "cannot write the page",
	} {
		if _, err := simulate(args); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", args, err, want)
		}
	}
}
