package run

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func describe(steps []Step[string]) string {
	var parts []string
	for _, s := range steps {
		parts = append(parts, map[StepKind]string{
			Ask: fmt.Sprint("ask ", s.Count), Start: fmt.Sprint("start ", s.Task, " in ", s.Container), Stop: "stop " + s.Container,
			Release: "release " + s.Container, Report: fmt.Sprint(s.Task, " ", s.Fate), Finish: "finish",
		}[s.Kind])
	}
	return strings.Join(parts, ", ")
}

// play runs lines of "+CONTAINER: steps" for a grant and "CONTAINER EXIT: steps" for an end.
func play(t *testing.T, plan Plan, script string) *Job[string] {
	t.Helper()
	job, _ := NewJob[string](plan)
	for line := range strings.Lines(strings.TrimSpace(script)) {
		event, want, _ := strings.Cut(strings.TrimSpace(line), ":")
		var steps []Step[string]
		if container, ok := strings.CutPrefix(event, "+"); ok {
			steps = job.Granted(container)
		} else {
			var code int
			if _, err := fmt.Sscan(event, &container, &code); err != nil {
				t.Fatal(err)
			}
			steps = job.Ended(container, End{Exit: code, Blameless: code == -102})
		}
		if got := describe(steps); got != strings.TrimSpace(want) {
			t.Fatalf("%s: got %q, want %q", event, got, want)
		}
	}
	return job
}

func TestTasksFailAndRetryIndependently(t *testing.T) {
	job := play(t, Plan{Tasks: 3, Retries: 1}, `
		+a: start 0 in a
		+b: start 1 in b
		b 3: 1 retried, ask 1
		b 3:
		+c: start 1 in c
		c -102: 1 interrupted, ask 1
		+d: start 1 in d
		d 4: 1 failed
		+e: start 2 in e
		+f: release f
		e 0: 2 succeeded
		a 5: 0 retried, ask 1
		+g: start 0 in g
		g 6: 0 failed, finish`)
	if n, first := job.Failed(); n != 2 || first.Task != 1 || first.Exit != 4 {
		t.Errorf("%d failed, first %+v", n, first)
	}
}

func TestGangRestartsAsAWhole(t *testing.T) {
	job := play(t, Plan{Tasks: 3, Retries: 1, Gang: true}, `
		+a:
		+x:
		x -102: ask 1
		+b:
		+c: start 0 in a, start 1 in b, start 2 in c
		a 0: 0 succeeded
		b 3: 1 retried, stop c
		c -105: 2 stopped, ask 3
		+d:
		+e:
		+f: start 0 in d, start 1 in e, start 2 in f
		f -102: 2 interrupted, stop d, stop e
		d 1: 0 stopped
		e 0: 1 stopped, ask 3
		+g:
		+h:
		+i: start 0 in g, start 1 in h, start 2 in i
		g 7: 0 failed, stop h, stop i
		h -105: 1 stopped
		i -105: 2 stopped, finish`)
	if n, first := job.Failed(); n != 1 || first.Exit != 7 {
		t.Errorf("%d failed, first %+v", n, first)
	}
}

func TestEveryJobEndsWithNoTaskRunningTwiceAtOnce(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		plan := Plan{Tasks: rapid.IntRange(1, 6).Draw(t, "tasks"), Retries: rapid.IntRange(0, 2).Draw(t, "retries"), Gang: rapid.Bool().Draw(t, "gang")}
		job, steps := NewJob[int](plan)
		running, last := map[int]int{}, map[int]Fate{}
		for owed, serial, preemptions := 0, 0, 5; ; {
			for _, s := range steps {
				switch s.Kind {
				case Ask:
					owed += s.Count
				case Start:
					if slices.Contains(slices.Collect(maps.Values(running)), s.Task) {
						t.Fatalf("task %d runs twice", s.Task)
					}
					running[s.Container] = s.Task
				case Report:
					last[s.Task] = s.Fate
				case Finish:
					failed, _ := job.Failed()
					allWell := !slices.ContainsFunc(slices.Collect(maps.Values(last)), func(f Fate) bool { return f != Succeeded })
					if owed > 0 || len(running) > 0 || len(last) != plan.Tasks || allWell != (failed == 0) {
						t.Fatalf("finished with %d owed, %v running, fates %v, %d failed", owed, running, last, failed)
					}
					return
				default:
				}
			}
			switch {
			case owed > 0 && (len(running) == 0 || rapid.Bool().Draw(t, "grant")):
				owed, serial = owed-1, serial+1
				steps = job.Granted(serial)
			case len(running) == 0:
				t.Fatal("the job is stuck")
			default:
				container := rapid.SampledFrom(slices.Sorted(maps.Keys(running))).Draw(t, "container")
				end := rapid.SampledFrom([]End{{}, {}, {Exit: 1}, {Exit: -102, Blameless: preemptions > 0}}).Draw(t, "end")
				if end.Blameless {
					preemptions--
				}
				delete(running, container)
				steps = job.Ended(container, end)
			}
		}
	})
}
