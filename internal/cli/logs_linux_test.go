package cli_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/bobbin-cluster/bobbin/internal/node/nodetest"
)

const (
	logCapKey  = "yarn.nodemanager.container-log-monitor.dir-size-limit-bytes"
	logTickKey = "yarn.nodemanager.container-log-monitor.interval-ms"
)

// upWith starts a cluster in the default folder, with settings of the test's own.
func (w *world) upWith(nodes int, pairs ...string) *process {
	w.Helper()
	w.writeXML("mine/yarn-site.xml", append(pairs, "yarn.scheduler.minimum-allocation-mb", "128", "yarn.scheduler.capacity.maximum-am-resource-percent", "1")...)
	up, _ := w.up("--conf", "mine", "--nodes", fmt.Sprint(nodes), "--node-memory", "1g")
	return up
}

func (w *world) detach(script string, args ...string) string {
	w.Helper()
	return w.bobbin(sh(script, append(args, "--detach")...)...).exits(0).app()
}

func containerOf(app string, n int) string {
	return fmt.Sprintf("%s_01_%06d", strings.Replace(app, "application", "container", 1), n)
}

// logBytes returns what an application's logs take of the disk.
func (w *world) logBytes(app string) (total int64) {
	files, _ := filepath.Glob(w.path(defaultDir + "/node*/logs/" + app + "/*/*"))
	for _, file := range files {
		var stat syscall.Stat_t
		if syscall.Stat(file, &stat) == nil {
			total += stat.Blocks * 512
		}
	}
	return total
}

// until repeats a command until its output, or what it says, holds a pattern.
func (w *world) until(pattern string, args ...string) (r result) {
	w.Helper()
	w.eventually(func() error {
		if r = w.bobbin(args...); !regexp.MustCompile(pattern).MatchString(r.stdout + r.stderr) {
			return fmt.Errorf("%q never gave %q:\n%.2000s\n%s", args, pattern, r.stdout, r.stderr)
		}
		return nil
	})
	return r
}

func TestLogsOfAContainerThatPrintsWithoutEnd(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.upWith(1, logCapKey, "1m", logTickKey, "100")
	gate, open := w.gate("gate")
	const flood = "echo first; seq 3000000; echo last"
	app := w.detach(`if [ $BOBBIN_TASK_INDEX = 0 ]; then (`+flood+`) | tee $LOG_DIRS/own; read <`+gate+`; else seq 100000; fi`, "-n", "2")
	w.until(`\nlast\n`, "logs", "-applicationId", app, "-log_files", "own", "-size", "-20")
	w.eventually(func() error { // while it still runs
		if w.report(app); w.logBytes(app) > 2<<20 {
			return fmt.Errorf("the logs take %d bytes", w.logBytes(app))
		}
		return nil
	})
	open(1)
	w.awaitState(app, "FINISHED")
	const ends = `LogLength:22888907\nLogContents:\nfirst\n1\n[\d\n]*\[bobbin: \d+ bytes were dropped here.*\]\n[\d\n]*\n3000000\nlast\n`
	r := w.bobbin("logs", "-applicationId", app).exits(255).says(`dropped \d+ bytes of own\n.*dropped \d+ bytes of stdout\n$`)
	r.shows(`LogType:own\n.*\n` + ends).shows(`LogType:stdout\n.*\n` + ends).shows(`LogLength:588895\nLogContents:\n1\n[\d\n]*\n100000\n\nEnd`)
}

func TestLogsReachAnAttachedRunWhateverTheCap(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	settings := []string{logCapKey, "1m", logTickKey, "50", "bobbin.nodemanager.log.total-size-limit-bytes", "1m", "yarn.nodemanager.log.retain-seconds", "0"}
	up := w.upWith(1, settings...)
	const lines = 3_000_000
	job := w.start(sh(fmt.Sprint("seq ", lines))...)
	app, next := job.said(appPattern), 1
	take := func(upTo int) {
		for ; next <= upTo; next++ {
			if line := job.line(); line != fmt.Sprint(next) {
				t.Fatalf("line %d is %q", next, line)
			}
		}
	}
	take(lines / 2)
	w.until("dropped", "logs", "-applicationId", app, "-log_files", "stdout", "-size", "2000000") // behind the reader, which has stalled
	up.stop(syscall.SIGKILL)
	w.upWith(1, settings...)
	take(lines - 300_000)
	w.awaitState(app, "FINISHED")
	take(lines)
	job.wait().exits(0).prints("")
}

func TestLogsTheMomentAnApplicationEnds(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.upWith(2, "yarn.nodemanager.sleep-delay-before-sigkill.ms", "60000")
	gate, open := w.gate("gate")
	app := w.detach(`trap 'read <`+gate+`; echo "last words $BOBBIN_TASK_INDEX"; exit' TERM; echo awake; echo oops >&2; sleep 600 & wait`, "-n", "4")
	logs := func(args ...string) result {
		return w.bobbin(append([]string{"logs", "-applicationId", app}, args...)...)
	}
	w.until(`(?s)(oops\n.*running container.*){4}`, "logs", "-applicationId", app).exits(0)
	logs("-show_application_log_info").exits(0).shows(`^Application State: Running.\n(Container: \S+ on \S+\n){5}$`)

	following := w.start("logs", "-applicationId", app, "-log_files", "stdout", "--follow")
	if heading := following.line(); !strings.HasSuffix(heading, ": stdout <==") || following.line() != "awake" {
		t.Errorf("following began with %q", heading)
	}
	w.bobbin("application", "-kill", app).exits(0)
	atOnce := w.start("logs", "-applicationId", app)
	open(4)
	for _, r := range []result{atOnce.wait(), following.wait()} {
		r.exits(0).shows(`(?s)(last words \d\n.*){4}`)
	}

	task := containerOf(app, 2)
	nodes := strings.Fields(logs("-list_nodes").exits(0).stdout)
	logs("-am", "-1", "-show_application_log_info").exits(0).shows(`^Application State: Completed.\nContainer: ` + containerOf(app, 1) + ` on \S+\n$`)
	logs("-containerId", task, "-show_container_log_info").exits(0).shows(`LogAggregationType\n=+\n +stderr\t +5\t.*LOCAL\n +stdout\t +19\t.*\n$`)
	logs("-containerId", task, "-log_files_pattern", "^.*err", "-size", "-3").exits(0).shows(`^[^*]*LogLength:5\nLogContents:\nps\n\nEnd of LogType:stderr\n\*+\n\n$`)
	logs("-containerId", task, "-log_files", "stdout", "-size", "2").exits(0).shows(`LogContents:\naw\nEnd`)
	logs("-nodeAddress", nodes[0], "-list_nodes").exits(0).prints(nodes[0] + "\n")
	logs("-out", "saved").exits(0).prints("")
	if saved, _ := filepath.Glob(w.path("saved/127.0.0.1_*/" + task)); len(saved) != 1 || nodetest.Read(t, saved[0]) != logs("-containerId", task).stdout {
		t.Errorf("-out wrote %q", saved)
	}
	for said, args := range map[string][]string{
		"no node has such logs": {"-am", "2"}, "-am takes": {"-am", "0"}, "-size takes": {"-size", "4k"}, "missing closing": {"-log_files_pattern", "("},
		"-out does not go with -follow": {"-out", "x", "-follow"}, "no such container": {"-containerId", containerOf(app, 99)},
	} {
		logs(args...).exits(255).says(said)
	}

	lost, _ := filepath.Glob(w.path(defaultDir + "/node*/logs/" + app + "/" + task))
	w.must(os.RemoveAll(lost[0]))
	logs().exits(255).shows("last words").says(`the logs of 1 of its \d containers are gone`)
}

func TestLogsExpire(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.upWith(1, "yarn.nodemanager.log.retain-seconds", "0")
	w.until("its logs have expired", "logs", "-applicationId", w.detach("echo hello")).exits(255)
}

func TestLogsOutliveTheirNodeAndTheManager(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	const roll = "yarn.nodemanager.log-aggregation.roll-monitoring-interval-seconds"
	settings := []string{"yarn.log-aggregation-enable", "true", "yarn.nodemanager.remote-app-log-dir", w.path("archive"), roll, "100ms", roll + ".min", "0"}
	up := w.upWith(1, settings...)
	gate, open := w.gate("gate")
	app := w.detach("echo early; read <" + gate + "; echo late; read <" + gate)
	parts := func() (names []string) {
		names, _ = filepath.Glob(w.path("archive/ada/bucket-logs-tfile/0001/" + app + "/*[0-9]"))
		return names
	}
	w.eventually(func() error {
		w.report(app)
		for _, name := range parts() {
			if strings.Contains(nodetest.Read(t, name), "early\n") {
				return nil
			}
		}
		return errors.New("nothing was uploaded while it ran")
	})
	up.stop(syscall.SIGKILL)
	logs := []string{"logs", "--conf", w.path(defaultDir + "/conf"), "-applicationId", app, "-log_files", "stdout"}
	w.bobbin(logs...).exits(255).shows("AGGREGATED\n(.*\n){5}early\n").says("whatever followed its last upload is missing")

	open(1)
	up = w.upWith(1, settings...)
	w.until("early\nlate\n", logs...).exits(0).shows("LOCAL")
	up.stop(syscall.SIGTERM).exits(0) // which uploads the rest
	r := w.bobbin(logs...).exits(0)
	r.check(strings.Count(r.stdout, "early\n") == 1 && strings.Count(r.stdout, "late\n") == 1, "want each line once")

	w.must(errors.Join(os.RemoveAll(w.path(defaultDir+"/manager")), os.RemoveAll(w.path(defaultDir+"/node1"))))
	up = w.upWith(1, settings...)
	w.bobbin(logs...).exits(0).prints(r.stdout)
	w.must(os.Truncate(parts()[0], 100))
	w.bobbin(logs...).exits(255).shows("late\n").says("cannot be read: it is damaged")

	up.stop(syscall.SIGTERM)
	w.upWith(1, append(settings, "yarn.log-aggregation.retain-seconds", "1")...)
	w.until("no logs of "+app+" were found", logs...).exits(255)
}

func TestLogsOnANodeThatRunsContainersAsTheirUsers(t *testing.T) {
	t.Parallel()
	nodetest.NeedRoot(t)
	w := newWorld(t)
	w.must(errors.Join(os.Chmod(filepath.Dir(w.home), 0o755), os.Chmod(w.home, 0o755)))
	// A cluster that has stopped leaves a configuration with free ports.
	w.upWith(1, logCapKey, "1m", "yarn.nodemanager.webapp.address", "127.0.0.1:0", "mapreduce.shuffle.port", "0", "yarn.log-aggregation-enable", "true",
		"yarn.nodemanager.remote-app-log-dir", w.path("archive"), "yarn.log-aggregation.enable-local-cleanup", "true").stop(syscall.SIGTERM).exits(0)
	site := strings.NewReplacer(w.path(defaultDir+"/manager"), w.path("store"), w.path(defaultDir+"/tmp"), w.path("node")).Replace(nodetest.Read(t, w.path(defaultDir+"/conf/yarn-site.xml")))
	w.write("conf/yarn-site.xml", site, 0o644)
	w.writeXML("conf/core-site.xml", "hadoop.tmp.dir", w.path("node"))
	w.must(os.Chmod(w.path("conf/core-site.xml"), 0o644))
	w.env = append(w.env, "HADOOP_CONF_DIR="+w.path("conf"), "HADOOP_USER_NAME=nobody")
	w.start("resourcemanager").said("manager started")
	w.start("nodemanager")

	secret := w.write("secret", "root's alone", 0o600)
	app := w.detach("id -un; seq 1000000; cd $LOG_DIRS; ln -s " + secret + " link; mkfifo pipe; mkdir a; echo shut >a/log; chmod 0 a/log a .")
	r := w.until("(?s)AGGREGATED.*LogType:a/log", "logs", "-applicationId", app).exits(255).says(`dropped \d+ bytes of stdout`)
	r.shows("LogContents:\nnobody\n1\n").shows("\n1000000\n").shows("shut\n").check(!strings.Contains(r.stdout, "alone"), "a link was followed")
	var home syscall.Stat_t
	if w.must(syscall.Stat(w.path("archive/nobody"), &home)); home.Uid == 0 || home.Mode&0o777 != 0o700 || nodetest.Read(t, secret) != "root's alone" {
		t.Errorf("the user's folder in the archive is uid %d's, with mode %o", home.Uid, home.Mode)
	}
}

func TestLogsAndHealthAsAnOrdinaryUser(t *testing.T) {
	t.Parallel()
	nodetest.AsOrdinaryUser(t, "^TestLogs(OfAContainer|TheMoment|Outlive)|^TestHealth")
}
