//go:build bench && linux

package bench

import (
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/bobbin-cluster/bobbin/bench/report"
)

// startAndIdle starts a manager and a node on empty folders, and then leaves them alone.
func (r *row) startAndIdle() {
	type result struct{ start, manager, node, private []float64 }
	ours, theirs := inTurn(func(s system) (m result) {
		r.newCluster(s, nil).start().stop()
		for range *runs {
			c := r.newCluster(s, nil)
			m.start = append(m.start, timed(func() { c.start() }))
			time.Sleep(5 * time.Second)
			m.manager, m.node = append(m.manager, megabytes(c.manager.Process.Pid, "Rss")), append(m.node, megabytes(c.node.Process.Pid, "Rss"))
			m.private = append(m.private, megabytes(c.manager.Process.Pid, "Anonymous")+megabytes(c.node.Process.Pid, "Anonymous"))
			c.stop()
		}
		return m
	})
	r.record(
		report.Figure{Name: "Cold start to ready", Unit: "s", Ours: ours.start, Peer: report.Hadoop, Theirs: theirs.start, Ratio: 0.1, Limit: 0.5},
		report.Figure{Name: "Idle memory of the manager", Unit: "MB", Ours: ours.manager, Peer: report.Hadoop, Theirs: theirs.manager, Ratio: 0.1, Limit: 30},
		report.Figure{Name: "Idle memory of a node", Unit: "MB", Ours: ours.node, Peer: report.Hadoop, Theirs: theirs.node, Ratio: 0.1, Limit: 30},
		report.Figure{Name: "Idle memory of both, less mapped files", Unit: "MB", Ours: ours.private, Peer: report.Hadoop, Theirs: theirs.private},
	)
}

// oneCommand runs `true` in one container. On Hadoop that is a job of its distributed shell.
func (r *row) oneCommand() {
	millis := func(runs int, command func() *exec.Cmd) []float64 {
		return sample(runs, func() float64 {
			cmd := command()
			return 1000 * timed(func() { r.execute(cmd) })
		})
	}
	const more = 5 // runs of what is quick, for each of Hadoop's
	ours, theirs := inTurn(func(s system) []float64 {
		if s == bobbin {
			c := r.newCluster(s, nil).start()
			defer c.stop()
			return millis(more**runs, func() *exec.Cmd { return c.command(r.binary, "run", "--", "true") })
		}
		c := r.newCluster(s, properties{"yarn.nodemanager.admin-env": "JAVA_TOOL_OPTIONS=" + quickJVM}).start()
		defer c.stop()
		return millis(*runs, func() *exec.Cmd {
			return c.java(quickJVM, "org.apache.hadoop.yarn.applications.distributedshell.Client",
				"-jar", r.example("hadoop-yarn-applications-distributedshell"), "-shell_command", "true", "-master_memory", "512", "-container_memory", "256")
		})
	})
	bare := millis(more**runs, func() *exec.Cmd { return exec.Command("/bin/bash", "-c", "true") })
	r.record(
		report.Figure{Name: "`run -- true`", Unit: "ms", Ours: ours, Peer: report.Hadoop, Theirs: theirs, Ratio: 1.0 / 20},
		report.Figure{Name: "`run -- true`", Unit: "ms", Ours: ours, Peer: "`bash -c true`", Theirs: bare, Ratio: 25},
	)
}

func (r *row) example(name string) string {
	jars, _ := filepath.Glob(filepath.Join(r.peers, "examples", name+"-*.jar")) // the pattern is sound
	if len(jars) != 1 {
		r.Fatalf("want one jar of %s in %s/examples, where `make bench` installs it, but there are %q", name, r.peers, jars)
	}
	return jars[0]
}

// manyCommands runs `true` 2,000 times, beside a program that does the least that a container needs.
func (r *row) manyCommands() {
	tasks := scaled(2000)
	rates := func(work func()) []float64 {
		return sample(*runs, func() float64 { return float64(tasks) / timed(work) })
	}
	bare := rates(func() {
		var group errgroup.Group
		group.SetLimit(8)
		dir := r.TempDir()
		for i := range tasks {
			group.Go(func() error { return runBare(filepath.Join(dir, strconv.Itoa(i))) })
		}
		r.must(group.Wait())
	})
	c := r.newCluster(bobbin, nil).start()
	defer c.stop()
	ours := rates(func() { r.execute(c.command(r.binary, "run", "-n", strconv.Itoa(tasks), "--", "true")) })
	r.record(report.Figure{Name: "`run -n 2000 -- true`: containers a second", More: true, Ours: ours, Peer: "a bare Go program", Theirs: bare, Ratio: 0.5})
}

// runBare starts `true` through bash, with a folder and two log files.
func runBare(dir string) error {
	if err := os.Mkdir(dir, 0o700); err != nil {
		return err
	}
	var logs [2]*os.File
	for i, name := range []string{"stdout", "stderr"} {
		log, err := os.Create(filepath.Join(dir, name))
		if err != nil {
			return err
		}
		defer log.Close()
		logs[i] = log
	}
	cmd := exec.Command("/bin/bash", "-c", "true")
	cmd.Dir, cmd.Stdout, cmd.Stderr = dir, logs[0], logs[1]
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "LANG=" + os.Getenv("LANG"), "HOME=/home/"} // as lean as a container's
	return cmd.Run()
}
