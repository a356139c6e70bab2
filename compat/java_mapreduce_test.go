//go:build compat

package compat

import (
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/bobbin-cluster/bobbin/internal/hadoop/wire"
	"github.com/bobbin-cluster/bobbin/internal/storage"
)

// TestJavaMapReduce runs Hadoop's own client, master and tasks over HDFS. The
// master listens on every interface, and has no key that says otherwise.
func TestJavaMapReduce(t *testing.T) {
	isolate(t, func(t *testing.T) {
		hdfs := startHDFS(t, "/r1")
		j := startJavaJobs(t, hdfs.path(t, "/"), "--conf", hdfs.conf, "--nodes", "2")

		count := j.run(t, "count", 0)
		j.wantCounts(t, "count", 1)
		inUber := j.run(t, "uber", 0, uber, "mapreduce.jobhistory.jhist.format=json")
		j.wantCounts(t, "uber", 1)

		// Hadoop's master runs no job with several reducers inside itself, even if it may.
		// This one's maps end before the daemons crash, and its reducers fetch afterwards.
		several := j.start(t, "several", uber, "mapreduce.job.reduces=3", "words.combine=false", "mapreduce.map.output.compress=true",
			"mapreduce.job.reduce.slowstart.completedmaps=1")
		eventually(t, func() error {
			if outputs, _ := filepath.Glob(filepath.Join(j.dir, "node*/local/usercache/*/appcache/*/output/*/file.out.index")); len(outputs) < inputFiles {
				return fmt.Errorf("only these maps have ended: %v", outputs)
			}
			return nil
		})
		j.crashAndRestart(t)
		severalID := j.finish(t, "several", several, 0)
		j.wantCounts(t, "several", 3)

		failed := j.run(t, "failed", 1, uber, "words.poison=w0")
		lost := j.run(t, "lost", 1, uber, "words.poison=w1")
		pattern := hdfs.path(t, "/tmp/hadoop-yarn/staging/history/bobbin-up/*/"+lost+"-*.jhist")
		files, err := storage.Glob(t.Context(), pattern)
		must(t, err)
		must(t, pattern.FS.RemoveAll(t.Context(), files[0].Path))

		// Every master has gone by now, so these answers are the history server's.
		const unknown = "job_1_0001"
		seen := strconv.Itoa(inputFiles * wordsPerFile)
		attempt := func(job, rest string) string { return job + " attempt" + strings.TrimPrefix(job, "job") + rest }
		wantText(t, run(t, 0, java(t, j.conf, "Hindsight", count, inUber, severalID, failed, lost, unknown)).stdout,
			count+" count SUCCEEDED uber=false monitored=true", count+" seen="+seen+" shuffled=2", attempt(count, "_r_000000_0 SUCCEEDED"),
			inUber+" uber SUCCEEDED uber=true monitored=true", inUber+" seen="+seen,
			severalID+" several SUCCEEDED uber=false monitored=true", severalID+" seen="+seen+" shuffled=6",
			failed+" failed FAILED uber=true monitored=false", failed+" failure: Task failed", failed+" has no counters",
			attempt(failed, "_m_000000_0 FAILED"), "choked on w0",
			lost+" lost FAILED uber=false monitored=false", lost+" failure: Task failed",
			unknown+" is unknown")
	})
}

func TestJavaMapReduceOnLocalFiles(t *testing.T) {
	isolate(t, func(t *testing.T) {
		j := startJavaJobs(t, localFolder(t))
		job := j.run(t, "count", 0, uber)
		j.wantCounts(t, "count", 1)
		wantText(t, run(t, 0, java(t, j.conf, "Hindsight", job)).stdout, job+" count SUCCEEDED uber=true", fmt.Sprint(" seen=", inputFiles*wordsPerFile))
	})
}

const (
	inputFiles, wordsPerFile = 2, 50_000

	uber     = "mapreduce.job.ubertask.enable=true"
	quickJVM = "-Xmx400m -XX:TieredStopAtLevel=1 -XX:+UseSerialGC -XX:-UsePerfData"
)

// corpus is a folder that holds words in its folder "in", and jobs' output in "out".
type corpus struct {
	data   storage.Path
	counts map[string]int
}

func writeCorpus(t *testing.T, data storage.Path) corpus {
	c := corpus{data: data, counts: map[string]int{}}
	random := rand.New(rand.NewPCG(1, 2))
	for i := range inputFiles {
		var text strings.Builder
		for range wordsPerFile {
			word := "w" + strconv.Itoa(random.IntN(1+random.IntN(2000)))
			c.counts[word]++
			text.WriteString(word + string("    \n"[random.IntN(5)]))
		}
		file := data.Join("in", strconv.Itoa(i))
		w, err := file.FS.Create(t.Context(), file.Path)
		must(t, err)
		_, err = io.WriteString(w, text.String())
		must(t, err)
		must(t, w.Close())
	}
	return c
}

// javaJobs is a cluster that can run Hadoop's MapReduce, and words to count.
type javaJobs struct {
	*cluster
	corpus
}

func startJavaJobs(t *testing.T, data storage.Path, upArgs ...string) *javaJobs {
	// As in docs/mapreduce-java.md, HADOOP_HOME is all that leads containers to Hadoop's jars.
	home := t.TempDir()
	must(t, os.MkdirAll(filepath.Join(home, "share", "hadoop"), 0o755))
	must(t, os.Symlink(filepath.Dir(hadoopJars()), filepath.Join(home, "share", "hadoop", "mapreduce")))
	t.Setenv("HADOOP_HOME", home)
	return &javaJobs{up(t, append(upArgs, "--node-memory", "3g", "--node-vcores", "4")...), writeCorpus(t, data)}
}

// javaClient is a running client.
type javaClient struct {
	cmd    *exec.Cmd
	output strings.Builder
}

// start runs Words from a jar, which is the only place where tasks can find it.
func (j *javaJobs) start(t *testing.T, name string, settings ...string) *javaClient {
	t.Helper()
	jar := filepath.Join(t.TempDir(), "words.jar")
	run(t, 0, command(t, "jar", "cf", jar, "-C", scratch, "Words.class", "-C", scratch, "Words$Split.class"))
	args := []string{
		"-Dmapreduce.job.name=" + name, "-Dmapreduce.job.jar=file://" + jar, "-Dmapreduce.task.io.sort.mb=8",
		"-Dyarn.app.mapreduce.am.command-opts=" + quickJVM, "-Dmapreduce.map.java.opts=" + quickJVM, "-Dmapreduce.reduce.java.opts=" + quickJVM,
		"-Dyarn.app.mapreduce.am.scheduler.heartbeat.interval-ms=100", "-Dmapreduce.client.progressmonitor.pollinterval=100",
	}
	args = append(args, defines(settings)...)
	c := &javaClient{cmd: java(t, j.conf, "Words", append(args, j.data.Join("in").String(), j.data.Join("out", name).String())...)}
	c.cmd.Stdout, c.cmd.Stderr = &c.output, &c.output
	must(t, c.cmd.Start())
	return c
}

// finish waits until the client and the master have gone, and returns the job's id.
func (j *javaJobs) finish(t *testing.T, name string, c *javaClient, wantCode int) string {
	t.Helper()
	if _ = c.cmd.Wait(); c.cmd.ProcessState.ExitCode() != wantCode {
		t.Errorf("the client of %s ended with %v:\n%s", name, c.cmd.ProcessState, &c.output)
		if apps, _ := filepath.Glob(filepath.Join(j.dir, "node*", "logs", "application_*")); len(apps) > 0 {
			t.Log(j.logs(t, slices.Max(wire.Each(apps, filepath.Base))))
		}
		t.FailNow()
	}
	outcome := "SUCCEEDED"
	if wantCode != 0 {
		outcome = "FAILED"
	}
	return strings.Replace(j.wantEnd(t, name, "FINISHED", outcome).ID, "application", "job", 1)
}

func (j *javaJobs) run(t *testing.T, name string, wantCode int, settings ...string) string {
	t.Helper()
	return j.finish(t, name, j.start(t, name, settings...), wantCode)
}

// wantCounts checks that the parts are in order, and between them count each word once.
func (j *javaJobs) wantCounts(t *testing.T, name string, wantParts int) {
	t.Helper()
	for i, lines := range j.countedParts(t, name, wantParts) {
		if len(lines) == 0 || !slices.IsSorted(lines) {
			t.Errorf("part %d of %s is empty or out of order", i, name)
		}
	}
}

// countedParts returns the lines of each part of a job's output, which between them must count each word once.
func (c corpus) countedParts(t *testing.T, name string, wantParts int) (lines [][]string) {
	t.Helper()
	dir := c.data.Join("out", name)
	parts, err := storage.Glob(t.Context(), dir.Join("[^.]*"))
	must(t, err)
	if len(parts) != 1+wantParts || path.Base(parts[0].Path) != "_SUCCESS" {
		t.Fatalf("%v holds %v", dir, parts)
	}
	for _, part := range parts[1:] {
		r, err := dir.FS.Open(t.Context(), part.Path, 0)
		must(t, err)
		text, err := io.ReadAll(r)
		must(t, err)
		must(t, r.Close())
		lines = append(lines, slices.Collect(strings.Lines(string(text))))
	}
	var want []string
	for _, word := range slices.Sorted(maps.Keys(c.counts)) {
		want = append(want, fmt.Sprintf("%s\t%d\n", word, c.counts[word]))
	}
	if got := slices.Sorted(slices.Values(slices.Concat(lines...))); !slices.Equal(got, want) {
		t.Errorf("%v has %d lines, which are not the %d wanted", dir, len(got), len(want))
	}
	return lines
}
