package cli_test

import (
	"bufio"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	mr "github.com/bobbin-cluster/bobbin/internal/frameworks/mapreduce/job"
	"github.com/bobbin-cluster/bobbin/internal/frameworks/mapreduce/mapreducepb"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/ipc"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/yarnpb"
	"github.com/bobbin-cluster/bobbin/internal/node/nodetest"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
)

// jobMaps is how many maps the job of mapReduce has, one for each of its files.
const jobMaps = 5

// mapReduce is a streaming word count in small containers, whose tasks a test can hold up.
type mapReduce struct {
	*world
	held    *os.File
	release func(n int)
}

func newMapReduce(w *world) mapReduce {
	for i := range jobMaps {
		w.write(fmt.Sprint("in/", i), fmt.Sprintf("all w%d w%d x%d\n", i, i/2, i), 0o644)
	}
	path, _ := w.gate("held")
	held, err := os.Open(path)
	w.must(err)
	w.Cleanup(func() { held.Close() })
	_, release := w.gate("gate")
	return mapReduce{w, held, release}
}

// args returns the command line. Each task notes its name, such as m0, in the
// file "ran". The first attempt of each that is listed in hold waits for release.
func (m mapReduce) args(hold []string, keys ...string) []string {
	task := m.write("task", fmt.Sprintf(`cd '%s'; task=$1$mapreduce_task_partition; shift
echo $task >>ran
if [[ " %s " = *" $task "* ]] && mkdir $task.held 2>/dev/null; then echo $PPID >held; read <gate; fi
exec "$@"`, m.home, strings.Join(hold, " ")), 0o644)
	args := []string{"mapreduce", "streaming"}
	for _, key := range append([]string{
		"mapreduce.input.fileinputformat.split.maxsize=13", "mapreduce.job.ubertask.enable=false", "mapreduce.job.reduces=2",
		"mapreduce.map.memory.mb=128", "mapreduce.reduce.memory.mb=128", "yarn.app.mapreduce.am.resource.mb=128",
		"mapreduce.map.speculative=false", "mapreduce.reduce.speculative=false", "yarn.app.mapreduce.am.staging-dir=" + m.path("staging"),
	}, keys...) {
		args = append(args, "-D", key)
	}
	return append(args, "-input", "in", "-output", "out", "-mapper", "bash "+task+" m grep -o [^[:space:]]*", "-reducer", "bash "+task+" r uniq -c")
}

// awaitHeld returns the process of the next attempt that waits.
func (m mapReduce) awaitHeld() int {
	m.Helper()
	m.must(m.held.SetReadDeadline(time.Now().Add(patience)))
	line, err := bufio.NewReader(m.held).ReadString('\n')
	m.must(err)
	pid, err := strconv.Atoi(strings.TrimSpace(line))
	m.must(err)
	return pid
}

func (w *world) files(dir string) map[string]string {
	w.Helper()
	entries, err := os.ReadDir(w.path(dir))
	w.must(err)
	files := map[string]string{}
	for _, entry := range entries {
		data, err := os.ReadFile(w.path(filepath.Join(dir, entry.Name())))
		w.must(err)
		files[entry.Name()] = string(data)
	}
	return files
}

// wantOutput compares the folder "out" with that of an undisturbed job.
func (m mapReduce) wantOutput() {
	m.Helper()
	want := map[string]string{
		"_SUCCESS":   "",
		"part-00000": "      5 all\t\n      3 w0\t\n      2 w2\t\n      1 w4\t\n      1 x1\t\n      1 x3\t\n",
		"part-00001": "      3 w1\t\n      1 w3\t\n      1 x0\t\n      1 x2\t\n      1 x4\t\n",
	}
	if got := m.files("out"); !maps.Equal(got, want) {
		m.Fatalf("the output is %q, want %q", got, want)
	}
	m.must(m.litter())
}

// litter names what jobs have left beside their output and in the staging folder.
func (m mapReduce) litter(more ...string) error {
	for _, pattern := range append(more, "_*", "staging/*/.staging/*") {
		if left, _ := filepath.Glob(m.path(pattern)); len(left) > 0 {
			return fmt.Errorf("%q are left", left)
		}
	}
	return nil
}

func (m mapReduce) wantRan(want string) {
	m.Helper()
	ran, err := os.ReadFile(m.path("ran"))
	m.must(err)
	if got := strings.Join(slices.Sorted(strings.FieldsSeq(string(ran))), " "); got != want {
		m.Fatalf("the tasks %s ran, want %s", got, want)
	}
}

// awaitMaster waits for a line in the log of an application's master, and returns its group.
func (w *world) awaitMaster(app, pattern string) (group string) {
	w.Helper()
	w.eventually(func() error {
		logs := w.bobbin("logs", "-applicationId", app).stdout
		match := regexp.MustCompile(pattern).FindStringSubmatch(logs)
		if match == nil {
			return fmt.Errorf("no %q in:\n%s", pattern, logs)
		}
		group = match[len(match)-1]
		return nil
	})
	return group
}

// smallCluster writes the files for up's --conf.
func (w *world) smallCluster(more ...string) string {
	w.writeXML("conf/yarn-site.xml", append([]string{"yarn.scheduler.minimum-allocation-mb", "128"}, more...)...)
	return w.path("conf")
}

func TestMapReduce(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	// The grace lets a killed master clear up, however busy the machine.
	w.up("--nodes", "2", "--conf", w.smallCluster("yarn.nodemanager.sleep-delay-before-sigkill.ms", "60000"))
	job := func(name string, test func(mapReduce)) { w.run(name, func(w *world) { test(newMapReduce(w)) }) }

	job("undisturbed, in Hadoop's words", func(m mapReduce) {
		r := m.bobbin(m.args(nil, "mapreduce.job.name=words")...).exits(0).prints("")
		r.says(`(?ms)^\d{4}-\d\d-\d\d [\d:]{8},\d{3} INFO impl.YarnClientImpl: Submitted application ` + appPattern + `$.*` +
			`: Running job: job_\d+_\d+$.*uber mode : false$.*:  map 0% reduce 0%$.*:  map 100% reduce 100%$.*completed successfully$.*` +
			`: Counters: \d+$.*^\tJob Counters \n\t\tLaunched map tasks=5\n\t\tLaunched reduce tasks=2\n\t\tOther local map tasks=5$.*` +
			`^\t\tReduce output records=11$.*: Output directory: file://` + regexp.QuoteMeta(m.path("out")) + "\n\\z")
		m.wantOutput()
		m.bobbin("application", "-status", r.app()).shows("Application-Name : words").shows("Final-State : SUCCEEDED")

		again := m.bobbin(m.args(nil)...).exits(1).says("out already exists")
		again.check(again.app() == "", "want no application")
		m.wantOutput()
	})
	job("small jobs run in their master", func(m mapReduce) {
		const on, uber = "mapreduce.job.ubertask.enable=", "mapreduce.job.ubertask."
		m.bobbin(m.args(nil, on, uber+"maxreduces=2")...).exits(0).says("uber mode : true").says("NUM_UBER_SUBMAPS=5")
		m.wantOutput()
		for i, key := range []string{uber + "maxmaps=4", uber + "maxbytes=64", "mapreduce.job.reduces=2"} {
			m.bobbin("mapreduce", "wordcount", "-D", key, "in", fmt.Sprint("out", i)).exits(0).says("uber mode : false")
		}
		m.bobbin("mapreduce", "wordcount", "-D", uber+"maxmaps=5", "-D", uber+"maxbytes=65", "in", "out3").exits(0).says("uber mode : true")
		for i := range 200 {
			m.write(fmt.Sprint("many/", i), "word", 0o644)
		}
		// The limit on maps counts files before they are put together.
		m.bobbin("mapreduce", "wordcount", "-D", uber+"maxmaps=199", "many", "out4").exits(0).says("uber mode : false").says(`splits:\d\d?\n`)
	})
	job("no reducers, and shipped files", func(m mapReduce) {
		m.write("first.sh", "#!/bin/sh\r\ncut -d' ' -f$(cat lib/field)\r\n", 0o644)
		m.write("lib/field", "2", 0o644)
		m.bobbin("mapreduce", "streaming", "-D", "mapreduce.job.ubertask.enable=false", "-files", "first.sh#second,li*", "-input", "in/[01]", "-output", "deep/out",
			"-mapper", "./second", "-numReduceTasks", "0").exits(0).says(" map 100% reduce 0%")
		if got := m.files("deep/out"); !maps.Equal(got, map[string]string{"_SUCCESS": "", "part-00000": "w0\t\n", "part-00001": "w1\t\n"}) {
			m.Fatalf("%q", got)
		}
	})
	job("a killed task runs again elsewhere", func(m mapReduce) {
		p := m.start(m.args([]string{"m3"})...)
		m.must(syscall.Kill(m.awaitHeld(), syscall.SIGKILL))
		r := p.wait().exits(0).says(`Task Id : attempt_\w+_m_000003_0, Status : FAILED\n.*exit code 137`)
		m.wantOutput()
		m.wantRan("m0 m1 m2 m3 m3 m4 r0 r1")
		if node := m.awaitMaster(r.app(), `starting attempt=\w+_m_000003_0 .*node=(.*)`); node == m.awaitMaster(r.app(), `starting attempt=\w+_m_000003_1 .*node=(.*)`) {
			m.Fatalf("both attempts ran on %s", node)
		}
	})
	job("a second master keeps finished work", func(m mapReduce) {
		p := m.start(m.args([]string{"r1"})...)
		m.awaitHeld()
		app := p.said(appPattern)
		m.awaitMaster(app, "recorded tasks=6")
		pid, err := strconv.Atoi(m.awaitMaster(app, `master=1 pid=(\d+)`))
		m.must(err)
		m.must(syscall.Kill(pid, syscall.SIGKILL))
		p.wait().exits(0).says("another has taken over").says("Map input records=5\n").says("Reduce output records=11\n")
		m.wantOutput()
		m.wantRan("m0 m1 m2 m3 m4 r0 r1 r1")
	})
	job("a straggler is overtaken", func(m mapReduce) {
		m.bobbin(m.args([]string{"r0"}, "mapreduce.reduce.speculative=true")...).exits(0).says("Killed reduce tasks=[12]")
		m.wantOutput()
	})
	job("a hung task times out", func(m mapReduce) {
		m.bobbin(m.args([]string{"m0"}, "mapreduce.task.timeout=700", "mapreduce.map.maxattempts=1", "mapreduce.job.running.map.limit=1")...).
			exits(1).says("map 0 failed: it timed out after 700ms")
		m.must(m.litter("out"))
	})
	job("a failure says what failed", func(m mapReduce) {
		for _, uber := range []string{"true", "false"} {
			r := m.bobbin("mapreduce", "streaming", "-D", "mapreduce.job.ubertask.enable="+uber, "-D", "mapreduce.map.maxattempts=2",
				"-input", "in/2", "-output", "out", "-mapper", "grep -E (").exits(1).says("failed with state FAILED")
			for _, want := range []string{`grep -E \(`, `(code|status) 2`, "/in/2", "Unmatched"} {
				r.says(`(?s)\nbobbin: job_\w+ failed: map 0 failed.*` + want)
			}
			m.must(m.litter("out"))
		}
		m.bobbin(m.args(nil, "mapreduce.map.memory.mb=999999")...).exits(1).says("no map task can start: lower mapreduce.map.memory.mb")
		m.bobbin(m.args(nil, "mapreduce.job.queuename=nowhere")...).exits(1).says("nowhere")
		m.bobbin("mapreduce", "wordcount", "-files", "absent", "in", "out").exits(1).says("absent")
		m.must(m.litter("out"))
	})
	job("a folder that appears meanwhile is kept", func(m mapReduce) {
		p := m.start(m.args([]string{"r0"})...)
		m.awaitHeld()
		m.write("out/_SUCCESS", "theirs", 0o644)
		m.release(1)
		p.wait().exits(1).says("cannot be committed: .*out already exists")
		if got := m.files("out"); !maps.Equal(got, map[string]string{"_SUCCESS": "theirs"}) {
			m.Fatalf("%q", got)
		}
		m.must(m.litter())
	})
	job("an interrupt leaves nothing", func(m mapReduce) {
		p := m.start(m.args([]string{"r1"}, "fs.s3a.secret.key=sesame")...)
		m.awaitHeld()
		staged, _ := filepath.Glob(m.path("staging/*/.staging/*"))
		if len(staged) != 1 || strings.Contains(fmt.Sprint(m.files(strings.TrimPrefix(staged[0], m.home))), "sesame") {
			m.Fatalf("want one staging folder, with no key to be read: %q", staged)
		}
		m.awaitState(p.stop(syscall.SIGINT).exits(130).app(), "KILLED")
		m.must(m.litter("out"))
	})
	job("the master answers only its tasks", func(m mapReduce) {
		p := m.start(m.args([]string{"m0"})...)
		environ, err := os.ReadFile(fmt.Sprintf("/proc/%d/environ", m.awaitHeld()))
		m.must(err)
		variable := func(name string) string {
			return string(regexp.MustCompile(name + "=([^\x00]*)").FindSubmatch(environ)[1])
		}
		address, attempt, password := variable(mr.MasterVariable), variable(mr.AttemptVariable), []byte(variable(mr.SecretVariable))
		for name, token := range map[string]*yarnpb.Token{
			"no token":           nil,
			"a wrong password":   {Identifier: []byte(attempt), Password: []byte("guess")},
			"another's password": {Identifier: []byte(strings.Replace(attempt, "m_000000", "r_000000", 1)), Password: password},
		} {
			c := ipc.NewClient(address, ipc.ClientOptions{User: "ada", Token: token})
			_, err := mr.Begin.Call(m.Context(), c, &mapreducepb.Nothing{})
			if _, refused := errors.AsType[*protocol.Refusal](err); !refused || !strings.HasPrefix(address, "127.0.0.1:") {
				m.Errorf("%s answered a caller with %s: %v", address, name, err)
			}
			c.Close()
		}
		m.release(1)
		p.wait().exits(0)
	})
	job("a killed job clears up without its submitter", func(m mapReduce) {
		p := m.start(m.args([]string{"m0"})...)
		m.awaitHeld()
		app := p.stop(syscall.SIGKILL).app()
		m.bobbin("application", "-kill", app).exits(0)
		m.eventually(func() error { m.report(app); return m.litter("out") })
	})
}

// The master's node has room for one task, and so has the node that dies, once
// it has run three maps and is in the middle of a fourth.
func TestMapReduceLosesANode(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ expiryMillis, key, says string }{
		"the manager notices": {"4000", "mapreduce.job.reduce.slowstart.completedmaps=1", "Killed map tasks=4"},
		"the job notices":     {"600000", "mapreduce.map.speculative=true", "its output could not be fetched"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			m := newMapReduce(newWorld(t))
			m.up("--node-memory", "256m", "--conf", m.smallCluster("yarn.nm.liveness-monitor.expiry-interval-ms", c.expiryMillis))
			p := m.start(m.args([]string{"m0", "m4"}, c.key, "yarn.app.mapreduce.am.job.reduce.rampup.limit=0")...)
			m.awaitHeld()

			shared, err := os.ReadFile(m.path(defaultDir + "/conf/yarn-site.xml"))
			m.must(err)
			m.write("doomed/core-site.xml", strings.Replace(string(shared), "</configuration>", nodetest.OneTenantXML()+"</configuration>", 1), 0o644)
			const nm = "yarn.nodemanager."
			m.writeXML("doomed/yarn-site.xml", "hadoop.tmp.dir", m.path("doomed"), nm+"resource.memory-mb", "128", nm+"webapp.address", "127.0.0.1:0")
			m.writeXML("doomed/mapred-site.xml", "mapreduce.shuffle.port", "0")
			node := m.start("nodemanager", "--conf", m.path("doomed"))
			task := m.awaitHeld()
			node.stop(syscall.SIGKILL)
			m.must(syscall.Kill(-task, syscall.SIGKILL))
			m.release(2) // a process that is being killed can still take one

			p.wait().exits(0).says(c.says)
			m.wantOutput()
		})
	}
}

func TestMapReduceWithNoCluster(t *testing.T) {
	t.Parallel()
	m := newMapReduce(newWorld(t))
	m.bobbin(m.args(nil)...).exits(0).says("one is started for this job alone")
	m.wantOutput()
	m.bobbin("mapreduce", "pi", "2", "1000").exits(0).shows(`3\.1\d`)
	m.bobbin("mapreduce", "wordcount", "absent", "out2").exits(1).says("absent")
	m.bobbin("mapreduce", "wordcount", "--conf", "nowhere", "in", "out2").exits(1).says("configuration folder")
	m.bobbin("mapreduce", "wordcount", "in").exits(2)
	m.bobbin("mapreduce", "wordcont").exits(2)
	m.bobbin("mapreduce", "streaming", "--help").exits(0).shows("-mapper")
	m.must(m.litter("out2", "bobbin-*"))
}
