//go:build compat

package compat

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/bobbin-cluster/bobbin/internal/storage"
)

// Tez's master listens on every interface, and has no key that says otherwise.

// TestTez runs Tez's own example of three vertices, with a shuffle between each and the next.
func TestTez(t *testing.T) {
	isolate(t, func(t *testing.T) {
		z := newTez(t, upWithoutHadoop(t, "--nodes", "2", "--node-memory", "2g"), localFolder(t))
		const reducers = 6 // the cluster has room for three tasks
		output := run(t, 0, z.orderedWordCount(t, reducers)).stderr
		a := z.wantEnd(t, "OrderedWordCount", "FINISHED", "SUCCEEDED")

		count := func(line string) int { return number(t, strings.Fields(line)[1]) }
		if lines := z.countedParts(t, "ordered", 1)[0]; !slices.IsSortedFunc(lines, func(a, b string) int { return cmp.Compare(count(a), count(b)) }) {
			t.Error("the words are not in the order of their counts")
		}
		wantFetchedFromNodes(t, output)

		attempts := z.attemptsByContainer(t, a.ID)
		tasks := tezCounter(t, output, "NUM_SUCCEEDED_TASKS")
		if logged := len(slices.Concat(attempts...)); tasks < reducers+2 || logged < tasks || len(attempts) >= tasks {
			t.Errorf("want %d tasks to have shared containers, got %v", tasks, attempts)
		}
	})
}

// TestTezSession runs several DAGs under one master, over HDFS.
func TestTezSession(t *testing.T) {
	onlyInFull(t)
	isolate(t, func(t *testing.T) {
		hdfs := startHDFS(t, "/r1")
		z := newTez(t, upWithoutHadoop(t, "--conf", hdfs.conf, "--nodes", "2", "--node-memory", "2g"), hdfs.path(t, "/"))
		in, out := z.data.Join("in").String(), z.data.Join("out").String()
		run(t, 0, z.example(t, "simplesessionexample", in+","+in, out+"/first,"+out+"/second", "2"))
		a := z.wantEnd(t, "TezExampleApplication", "FINISHED", "SUCCEEDED")
		z.countedParts(t, "first", 1)
		z.countedParts(t, "second", 1)

		attempts := z.attemptsByContainer(t, a.ID)
		dag := func(attempt string) string { return strings.Split(attempt, "_")[3] }
		if !slices.ContainsFunc(attempts, func(ran []string) bool { return dag(ran[0]) != dag(ran[len(ran)-1]) }) {
			t.Errorf("no container passed from one DAG to the next: %v", attempts)
		}
	})
}

// tez is a cluster, Tez as docs/tez.md installs it, and words to count.
type tez struct {
	*cluster
	corpus
	site string // the folder of tez-site.xml
}

func newTez(t *testing.T, c *cluster, data storage.Path) *tez {
	t.Helper()
	z := &tez{c, writeCorpus(t, data), t.TempDir()}
	archive := data.Join("tez.tar")
	w, err := archive.FS.Create(t.Context(), archive.Path)
	must(t, err)
	pack := command(t, "tar", "-cf", "-", "-C", filepath.Join(peers, "tez"), ".")
	pack.Stdout = w
	must(t, pack.Run())
	must(t, w.Close())
	addProperties(t, filepath.Join(z.site, "tez-site.xml"), map[string]string{
		"tez.lib.uris": archive.String(), "tez.staging-dir": data.Join("staging").String(),
		"tez.am.launch.cmd-opts":   quickJVM + " --add-opens=java.base/java.lang=ALL-UNNAMED",
		"tez.task.launch.cmd-opts": quickJVM, "tez.runtime.io.sort.mb": "8",
		// Left alone, a task reads from the disk whatever was written on its own node.
		"tez.runtime.optimize.local.fetch": "false",
		// Reuse must not depend on how soon the next task is ready.
		"tez.am.container.idle.release-timeout-min.millis": "300000", "tez.am.container.idle.release-timeout-max.millis": "300000",
	})
	return z
}

// example returns the command for one of Tez's examples, which logs to standard error.
func (z *tez) example(t *testing.T, args ...string) *exec.Cmd {
	classPath := strings.Join([]string{z.site, "../examples/tez", z.conf, filepath.Join(peers, "tez", "*")}, ":")
	return command(t, "java", slices.Concat(strings.Fields(quickJVM),
		[]string{"-Djava.io.tmpdir=" + t.TempDir(), "-cp", classPath, "org.apache.tez.examples.ExampleDriver"}, args)...)
}

func (z *tez) orderedWordCount(t *testing.T, reducers int) *exec.Cmd {
	return z.example(t, "orderedwordcount", "-counter", z.data.Join("in").String(), z.data.Join("out", "ordered").String(), strconv.Itoa(reducers))
}

// attemptsByContainer returns the attempts that each container ran, in order of name. Tez gives each a log of its own.
func (z *tez) attemptsByContainer(t *testing.T, app string) (attempts [][]string) {
	t.Helper()
	containers, err := filepath.Glob(filepath.Join(z.dir, "node*", "logs", app, "container_*"))
	must(t, err)
	for _, container := range containers {
		logs, err := os.ReadDir(container)
		must(t, err)
		var ran []string
		for _, log := range logs {
			if strings.HasPrefix(log.Name(), "syslog_attempt_") {
				ran = append(ran, strings.TrimPrefix(log.Name(), "syslog_"))
			}
		}
		if ran != nil {
			attempts = append(attempts, ran)
		}
	}
	return attempts
}

// wantFetchedFromNodes checks that the whole shuffle went through the nodes' service, at the first try.
func wantFetchedFromNodes(t *testing.T, output string) {
	t.Helper()
	fetched, read := tezCounter(t, output, "SHUFFLE_BYTES"), tezCounter(t, output, "SHUFFLE_BYTES_DISK_DIRECT")
	if failed := tezCounter(t, output, "NUM_FAILED_SHUFFLE_INPUTS"); fetched == 0 || read != 0 || failed != 0 {
		t.Errorf("%d bytes were shuffled, %d of them from the disk, and %d fetches failed", fetched, read, failed)
	}
}

// tezCounter returns a counter of the whole DAG, which is the first by that name.
func tezCounter(t *testing.T, output, name string) int {
	t.Helper()
	match := regexp.MustCompile(`\s` + name + `=(\d+)`).FindStringSubmatch(output)
	if match == nil {
		t.Fatalf("no counter %s in:\n%s", name, output)
	}
	return number(t, match[1])
}

func number(t *testing.T, text string) int {
	t.Helper()
	n, err := strconv.Atoi(text)
	must(t, err)
	return n
}
