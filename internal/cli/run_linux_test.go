package cli_test

import (
	"archive/zip"
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
)

func TestRun(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	// Room for a master of 128 MB and eight tasks of 256.
	w.up("--nodes", "2", "--node-memory", "1152m")

	w.run("arguments and values arrive exactly", func(w *world) {
		odd := []string{"", "a b", `'"\`, "$HOME `id` $(id)", "two\nlines\r", "{{HOME}} <LOG_DIR> <CPS>", "\xff\xfe", "*", "--help", "-n"}
		value := strings.Join(odd, "|")
		w.bobbin(append(sh(`printf '%s\0' "$V" "$@"`, "--env", "V="+value), append([]string{"bash"}, odd...)...)...).
			exits(0).prints(value + "\x00" + strings.Join(odd, "\x00") + "\x00")
	})
	w.run("200 tasks through room for 8", func(w *world) {
		w.bobbin(sh(`[ $BOBBIN_TASK_COUNT = 200 ] && echo $BOBBIN_TASK_INDEX`, "-n", "200")...).
			exits(0).printsLines(indexes(200)...).says("200 tasks succeeded")
	})
	w.run("a failure spares the other tasks and sets the code", func(w *world) {
		r := w.bobbin(sh(`echo $BOBBIN_TASK_INDEX; [ $BOBBIN_TASK_INDEX != 1 ] || { echo last words >&2; exit 7; }`, "-n", "12")...).
			exits(7).printsLines(indexes(12)...).says("last words\nbobbin: task 1 failed with exit code 7\n")
		w.bobbin("why", r.app()).exits(0).shows(`(?s)FAILED.*task 1 failed with exit code 7.*last words`)
		w.bobbin(sh(`kill -KILL $$`)...).exits(137)
	})
	w.run("retries", func(w *world) {
		script := fmt.Sprintf(`echo >>%[1]s; wc -l <%[1]s; [ $(wc -l <%[1]s) = 4 ]`, w.path("tries"))
		w.bobbin(sh(script, "--retries", "1")...).exits(1).prints("1\n2\n").says("it will run again")
		w.bobbin(sh(script, "--retries", "5")...).exits(0).prints("3\n4\n")
	})
	w.run("files and archives", func(w *world) {
		var archive bytes.Buffer
		z := zip.NewWriter(&archive)
		entry, _ := z.Create("inner/words")
		fmt.Fprint(entry, "zipped\n")
		w.must(z.Close())
		w.write("a.zip", archive.String(), 0o644)
		w.write("odd #name%.txt", "plain\n", 0o644)
		w.write("job.sh", "#!/bin/sh\ncat 'odd #name%.txt' env/inner/words a.zip/inner/words\n", 0o644)
		w.bobbin("run", "--file", "job.sh", "--file", "odd #name%.txt", "--archive", "a.zip#env", "--archive", "a.zip", "./job.sh").
			exits(0).prints("plain\nzipped\nzipped\n")
	})
	w.run("a task that cannot start", func(w *world) {
		w.bobbin("run", "--", "no-such-command").exits(127).says("no-such-command: not found")
		plain := w.write("plain.sh", "#!/bin/sh\n", 0o644)
		w.bobbin("run", "--", plain).exits(126).says("has no execute permission")
		w.bobbin("run", "--", "./plain.sh").exits(127).says("ship ./plain.sh with --file")
		w.bobbin("run", "--file", plain, "--", "plain.sh").exits(127).says(`write \./plain.sh`)
		w.write("dos.sh", "#!/usr/bin/env sh\r\necho\r\n", 0o755)
		w.bobbin("run", "--file", "dos.sh", "--", "./dos.sh").exits(127).says("CRLF")
		w.bobbin("run", "--archive", w.write("broken.zip", "not a zip", 0o644), "--", "true").exits(126).says(`(?s)could not start.*broken\.zip`)
		w.bobbin("run", "--memory", "2g", "--", "true").exits(1).says("maximum-allocation-mb")
		w.bobbin("run", "--resource", "gpu=1", "--", "true").exits(1).says(`no countable resource named "gpu"`)
		w.bobbin("run", "--queue", "nowhere", "--", "true").exits(1).says("nowhere")
	})
	w.run("a wait is explained, and can be bounded", func(w *world) {
		gate, open := w.gate("gate")
		hog := w.start(sh("echo in; read <"+gate, "-n", "2", "--memory", "896m")...)
		hog.line()
		hog.line()
		w.bobbin("run", "--memory", "1g", "--max-wait", "1s", "--", "true").exits(1).says("maximum wait")
		patient := w.start("run", "--memory", "1g", "--priority", "500", "--", "true")
		patient.said("lowered --priority 500 to 100")
		patient.said("Waiting .*1024 MB")
		open(2)
		hog.wait().exits(0)
		patient.wait().exits(0)
	})
	w.run("Ctrl-C kills the application", func(w *world) {
		p := w.start(sh(`echo $$; exec sleep 1000`)...)
		pid, _ := strconv.Atoi(p.line())
		app := p.stop(syscall.SIGINT).exits(130).app()
		if r := w.report(app); r.State != "KILLED" {
			w.Errorf("the application is %+v", r)
		}
		w.eventually(func() error {
			if w.report(app); syscall.Kill(pid, 0) == nil {
				return fmt.Errorf("process %d lives", pid)
			}
			return nil
		})
	})
	w.run("a closed output ends the job", func(w *world) {
		p := w.start("run", "--", "yes")
		p.line()
		p.pipe.Close()
		if r := w.report(p.wait().exits(141).app()); r.State != "KILLED" {
			w.Errorf("the application is %+v", r)
		}
	})
	w.run("a lost master fails the job and repeats nothing", func(w *world) {
		p := w.start(sh(`echo once; exec sleep 1000`)...)
		p.line()
		w.must(syscall.Kill(w.masterOf(p.said(appPattern)), syscall.SIGKILL))
		p.wait().exits(1).prints("").says("ended as FAILED")
	})
	w.run("big output comes whole, and waits for its reader", func(w *world) {
		const lines, width = 3000, 9999 // 30 MB a task, far past a node's window
		p := w.start(sh(fmt.Sprintf(`yes $(printf "$BOBBIN_TASK_INDEX%%.0s" {1..%d}) | head -n %d; touch %s`, width, lines, w.path("done")), "-n", "2")...)
		counts := map[string]int{}
		for i := range 2 * lines {
			counts[p.line()]++
			if _, err := os.Stat(w.path("done")); err == nil && i < lines/2 {
				w.Fatalf("a task finished when only %d lines had been read", i)
			}
		}
		p.wait().exits(0).prints("")
		if counts[strings.Repeat("0", width)] != lines || counts[strings.Repeat("1", width)] != lines {
			w.Errorf("%d different lines came", len(counts))
		}
	})
	w.run("tasks that end while the output is blocked lose nothing", func(w *world) {
		const tasks, padding = 150, 10_000 // more than fit in a pipe and in run's backlog
		p := w.start(sh(fmt.Sprintf(`printf '%%%dd\n' $BOBBIN_TASK_INDEX`, padding), "-n", strconv.Itoa(tasks), "--memory", "128m")...)
		w.awaitState(p.said(appPattern), "FINISHED")
		r := p.wait()
		r.stdout = strings.ReplaceAll(r.stdout, " ", "")
		r.exits(0).printsLines(indexes(tasks)...)
	})
	w.run("a gang fails and runs again as one", func(w *world) {
		gate, open := w.gate("gate")
		script := fmt.Sprintf(`[ ! -e %[1]s ] || { echo again; exit; }; echo first
			[ $BOBBIN_TASK_INDEX = 0 ] || exec sleep 1000; read <%[2]s; touch %[1]s; exit 9`, w.path("failed"), gate)
		for _, retries := range []int{0, 1} {
			w.must(os.RemoveAll(w.path("failed")))
			p := w.start(sh(script, "--gang", "-n", "3", "--retries", strconv.Itoa(retries))...)
			for range 3 {
				p.line()
			}
			open(1)
			p.wait().exits(9 * (1 - retries)).prints(strings.Repeat("again\n", 3*retries))
		}
	})
}

// masterOf returns the process id of a run job's master.
func (w *world) masterOf(app string) int {
	w.Helper()
	container := strings.Replace(app, "application", "CONTAINER_ID=container", 1) + "_01_000001\x00"
	files, _ := filepath.Glob("/proc/[0-9]*/environ")
	for _, file := range files {
		if environ, _ := os.ReadFile(file); bytes.Contains(environ, []byte(container)) {
			pid, _ := strconv.Atoi(filepath.Base(filepath.Dir(file)))
			return pid
		}
	}
	w.Fatalf("%s has no master", app)
	return 0
}

func TestRunWithNoCluster(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.bobbin(sh(`echo $BOBBIN_TASK_INDEX; mkdir locked; chmod 0 locked; exit 3`, "--gang", "-n", "2", "--memory", "9000m", "--vcores", "12", "--resource", "gpu=1")...).
		exits(3).says("one is started for this job alone")
	p := w.start(sh(`echo in; exec sleep 1000`)...)
	p.line()
	p.stop(syscall.SIGINT).exits(130)
	if left, _ := os.ReadDir(w.home); len(left) > 0 {
		t.Errorf("%v is left behind", left)
	}
	w.bobbin("run", "--detach", "--", "true").exits(1).says("--detach needs a cluster")
	w.bobbin("application", "-list").exits(255).says("no cluster is configured")
}

func TestMistakesCostNoCluster(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.write("x.rar", "", 0o644)
	for command, want := range map[string]string{
		"run":                            "name a command",
		"run -n 0 true":                  "-n is 0",
		"run --memory lots true":         "such as 512m",
		"run --env A true":               "NAME=VALUE",
		"run --env 1A=b true":            "cannot name a variable",
		"run --resource gpu true":        "NAME=N",
		"run --file missing.py true":     "missing.py.*no such file",
		"run --archive x.rar true":       "ship anything else with --file",
		"run --file x.rar#../up -- true": "relative path",
		"up --nodes 0":                   "at least 1",
		"why 7":                          "not an application id",
	} {
		w.bobbin(strings.Fields(command)...).exits(2).prints("").says(want)
	}
}
