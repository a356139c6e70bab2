package cli_test

import (
	"syscall"
	"testing"
)

func TestWhatTasksUsedIsShownBesideWhatTheyAskedFor(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	up, _ := w.up()
	// A variable of 40 MB, then a fifth of a second of the shell's own CPU time.
	const work = `printf -v big '%*s' 40000000 ''; until read -a stat </proc/$$/stat; ((stat[13] + stat[14] >= 20)); do :; done`
	app := w.bobbin(sh(work, "-n", "2", "--memory", "512m")...).exits(0).
		says(`bobbin: highest peak memory \d+ MB of --memory 512m; total CPU time [\d.]+m?s with --vcores 1\n`).app()
	w.awaitOutput(`RemainingTime : -1seconds\n\nMeasured Usage : \n\tMasters : 1 ended`, "application", "-status", app).
		shows(`\tTasks : 2 ended, 0 badly; the largest peaked at \d+ MB of 512 MB; CPU time \S+ of \S+ held\n`).
		shows(`_000003 +127\.0\.0\.1:\d+ +512 MB, 1 vcore +\d+ MB +\S+s +\S+s +0\n`)

	up.stop(syscall.SIGTERM)
	w.up()
	var status struct {
		MeasuredUsage struct {
			Tasks      struct{ Measured, PeakMemoryBytes, CPUMillis int64 }
			Containers []struct{ StartedTime, FinishedTime int64 }
		}
	}
	w.bobbin("application", "-status", app, "--json").decode(&status)
	u := status.MeasuredUsage
	if u.Tasks.Measured != 2 || u.Tasks.PeakMemoryBytes < 40e6 || u.Tasks.PeakMemoryBytes > 512<<20 || u.Tasks.CPUMillis < 380 || len(u.Containers) != 3 ||
		u.Containers[0].StartedTime == 0 || u.Containers[0].FinishedTime <= u.Containers[0].StartedTime {
		t.Errorf("%+v", u)
	}
}

func TestRunTellsAMemoryKill(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.up()
	gate, _ := w.gate("gate")
	app := w.bobbin(sh(`printf -v big '%*s' 300000000 ''; read <`+gate, "--memory", "128m")...).exits(137).
		says(`task 0 was killed for using more than its --memory, with status -104 \(KILLED_EXCEEDED_PMEM\): (?s:.*)128`).app()
	w.bobbin("application", "-status", app).exits(0).shows(`Tasks : 1 ended, 1 badly`).shows(`_000002 .* -104 \(KILLED_EXCEEDED_PMEM\)`)
}
