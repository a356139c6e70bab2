package shim

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/bobbin-cluster/bobbin/internal/node/nodetest"
	"github.com/bobbin-cluster/bobbin/internal/node/shim/proc"
	"github.com/bobbin-cluster/bobbin/internal/node/shim/reaper"
)

// openPool uses a folder whose path is too long for a socket's address.
func openPool(t *testing.T) *Pool {
	return openPoolIn(t, filepath.Join(t.TempDir(), strings.Repeat("long", 40)))
}

func openPoolIn(t *testing.T, dir string) *Pool {
	p, err := Open(dir)
	nodetest.Must(t, err)
	t.Cleanup(p.Close)
	return p
}

// job is a script in a folder of its own.
type job struct {
	*Container
	t   *testing.T
	dir string
}

func begin(t *testing.T, p *Pool, script string, amend ...func(*Spec)) job {
	t.Helper()
	j := job{t: t, dir: t.TempDir()}
	t.Cleanup(func() { nodetest.NoSurvivors(t, j.dir) })
	spec := Spec{
		Record: j.path("record"), Dir: j.dir, Stdout: j.path("stdout"), Stderr: j.path("stderr"), GraceMillis: 30,
		Args: []string{"/bin/bash", "-c", script}, Env: []string{"PATH=" + os.Getenv("PATH"), "MARK=" + j.dir},
	}
	for _, f := range amend {
		f(&spec)
	}
	nodetest.Must(t, os.WriteFile(spec.Record, nil, 0o600))
	var err error
	j.Container, err = p.Start(spec, Traces{Mark: "MARK=" + j.dir})
	nodetest.Must(t, err)
	return j
}

func patient(s *Spec) { s.GraceMillis = 2 * nodetest.Patience.Milliseconds() }

func (j job) path(name string) string { return filepath.Join(j.dir, name) }

func (j job) ready() job {
	j.t.Helper()
	nodetest.AwaitFile(j.t, j.path("ready"))
	return j
}

func (j job) wait() Outcome {
	j.t.Helper()
	watchdog := time.AfterFunc(nodetest.Patience, j.pool.Close)
	defer watchdog.Stop()
	outcome, err := j.Wait()
	nodetest.Must(j.t, err)
	nodetest.NoSurvivors(j.t, j.dir)
	if outcome.Code >= 0 && (outcome.CPU <= 0 || outcome.LargestBytes <= 0) {
		j.t.Errorf("it used nothing: %+v", outcome)
	}
	outcome.CPU, outcome.LargestBytes = 0, 0
	return outcome
}

func (j job) expect(want Outcome) {
	j.t.Helper()
	if got := j.wait(); got != want {
		j.t.Errorf("got %+v, want %+v; stderr: %s", got, want, nodetest.Read(j.t, j.path("stderr")))
	}
}

// Each trick leaves something running in the background that makes the file
// "ready". Those that fork are bounded, in case the shim fails to end them.
var tricks = map[string]string{
	"plain child":         `(: >ready; sleep 600) &`,
	"new session":         `setsid bash -c ': >ready; exec sleep 600' &`,
	"new group":           `set -m; (: >ready; sleep 600) &`,
	"double fork":         `( (setsid bash -c ': >ready; exec sleep 600' &) & )`,
	"cleared environment": `(env -i setsid /bin/sh -c ': >ready; exec /bin/sleep 600' &)`,
	"ignores TERM":        `(trap '' TERM; setsid bash -c ': >ready; sleep 600' &)`,
	"stopped":             `setsid sleep 600 & kill -STOP $!; : >ready`,
	"name like a status":  `ln -s "$(command -v bash)" 'x) Z 1 1 1'; setsid './x) Z 1 1 1' -c ': >ready; sleep 600; :' &`,
	"forks without pause": `(trap '' TERM; for i in {1..300}; do setsid sleep 600 & ((i == 10)) && : >ready; done; wait) &`,
	"hops between PIDs":   `hop() { (($1 == 10)) && : >ready; if (($1 < 500)); then hop $(($1 + 1)) & else sleep 600; fi; }; (trap '' TERM; hop 0) &`,
	"hops and detaches":   `echo '[ $1 = 10 ] && : >ready; [ $1 = 500 ] && exec sleep 600; setsid sh hop $(($1 + 1)) &' >hop; (trap '' TERM; sh hop 0)`,
}

func TestNothingSurvives(t *testing.T) {
	t.Parallel()
	p := openPool(t)
	for name, trick := range tricks {
		t.Run(name+" after a stop", func(t *testing.T) {
			j := begin(t, p, trick+"\nexec sleep 600").ready()
			j.Stop()
			j.expect(Outcome{Code: 143, Stopped: true})
		})
		t.Run(name+" after an exit", func(t *testing.T) {
			begin(t, p, trick+"\nuntil [ -e ready ]; do sleep 0.002; done; exit 4").expect(Outcome{Code: 4})
		})
	}
}

func TestEveryDescendantIsAskedFirst(t *testing.T) {
	t.Parallel()
	j := begin(t, openPool(t), `
		listen='trap ": >$0.heard; exit" TERM; : >$0; while :; do sleep 0.01; done'
		bash -c "$listen" child &
		(env -i setsid /bin/bash -c "$listen" orphan &)
		bash -c "$listen" stopped &
		until [ -e child -a -e orphan -a -e stopped ]; do sleep 0.002; done
		kill -STOP $!
		exec bash -c "$listen" ready`, patient).ready()
	j.Stop()
	j.wait()
	for _, name := range []string{"child", "orphan", "stopped", "ready"} {
		if _, err := os.Stat(j.path(name + ".heard")); err != nil {
			t.Errorf("%s got no SIGTERM", name)
		}
	}
}

func TestOutcomes(t *testing.T) {
	t.Parallel()
	p := openPool(t)
	begin(t, p, "kill -SEGV $$").expect(Outcome{Code: 139})

	j := begin(t, p, "trap '' TERM; : >ready; sleep 600").ready()
	j.Stop()
	j.expect(Outcome{Code: 137, Stopped: true})

	j = begin(t, p, ": >ready; exec sleep 600", func(s *Spec) { s.GraceMillis = 0 }).ready()
	j.Stop()
	j.expect(Outcome{Code: 137, Stopped: true})

	j = begin(t, p, ": >ready; exec sleep 600").ready()
	j.Signal(syscall.SIGUSR1)
	j.expect(Outcome{Code: 138})

	// The straggler is asked to end only once the command has exited, so this stop comes after that.
	j = begin(t, p, `(trap ': >ready' TERM; : >set; until [ -e go ]; do sleep 0.002; done) & until [ -e set ]; do sleep 0.002; done; exit 6`, patient).ready()
	j.Stop()
	nodetest.Must(t, os.WriteFile(j.path("go"), nil, 0o600))
	j.expect(Outcome{Code: 6})

	if o := begin(t, p, "", func(s *Spec) { s.Args[0] = "/no/shell" }).wait(); o.Code != -1 || !strings.Contains(o.Problem, "/no/shell") {
		t.Errorf("a missing program: %+v", o)
	}
	if _, err := p.Start(Spec{Args: []string{"true"}, Env: []string{"USER=a\x00LD_PRELOAD=b"}}, Traces{}); err == nil {
		t.Error("a zero byte was let through")
	}
}

func TestContainerHarmsNoNeighbour(t *testing.T) {
	t.Parallel()
	p := openPool(t)
	neighbour := begin(t, p, ": >ready; exec sleep 600").ready()
	begin(t, p, "kill -KILL 0").expect(Outcome{Code: 137})
	begin(t, p, "for s in HUP INT QUIT ABRT TERM USR1 USR2 PIPE ALRM SEGV TSTP TTIN; do kill -$s $PPID; done; exit 3").expect(Outcome{Code: 3})

	killer := begin(t, p, `(setsid sleep 600 &); (env -i /bin/sleep 600 &); env -i setsid /bin/sleep 600 & kill -KILL $PPID; wait`)
	if o := killer.wait(); !o.Lost {
		t.Errorf("after killing its shim: %+v", o)
	}
	stopper := begin(t, p, `kill -STOP $PPID; : >ready; while kill -STOP $PPID; do sleep 0.01; done`).ready()
	stopper.Stop()
	stopper.wait()

	neighbour.Stop()
	neighbour.expect(Outcome{Code: 143, Stopped: true})
}

func (p *Pool) idlers() []proc.Process {
	p.mu.Lock()
	defer p.mu.Unlock()
	var idle []proc.Process
	for _, s := range p.idle {
		idle = append(idle, s.process)
	}
	return idle
}

func TestShimsAreReusedReplacedAndShed(t *testing.T) {
	t.Parallel()
	p := openPool(t)
	parents := map[string]bool{}
	for range 20 {
		j := begin(t, p, "echo $PPID")
		j.expect(Outcome{})
		j.Stop() // must not reach the next
		parents[nodetest.Read(t, j.path("stdout"))] = true
	}
	if len(parents) > 3 {
		t.Errorf("20 containers in turn took %d shims", len(parents))
	}

	for _, idler := range p.idlers() {
		idler.Signal(syscall.SIGKILL)
		nodetest.Eventually(t, "it is dead", func() bool {
			now, _ := idler.Current()
			return now.State == 'Z' && len(proc.Numbered(fmt.Sprint("/proc/", idler.PID, "/task"))) == 1
		})
	}
	for _, j := range []job{begin(t, p, ""), begin(t, p, ""), begin(t, p, "")} {
		j.expect(Outcome{})
	}

	p.pending.Wait()
	before := p.idlers()
	p.mu.Lock()
	for _, s := range p.idle {
		s.idleSince = s.idleSince.Add(-idleLife)
	}
	p.mu.Unlock()
	if p.trim(); len(before) < 3 || len(p.idlers()) != 1 {
		t.Errorf("%d idle shims became %d", len(before), len(p.idlers()))
	}
	p.Close()
	for _, idler := range before {
		if _, alive := idler.Current(); alive {
			t.Errorf("shim %d outlived its pool", idler.PID)
		}
	}
	if sockets, _ := os.ReadDir(p.dir.Name()); len(sockets) > 0 {
		t.Errorf("sockets were left: %v", sockets)
	}
}

func TestShimThatCannotRecordAnExitIsNotReused(t *testing.T) {
	t.Parallel()
	p := openPool(t)
	first := begin(t, p, `echo $PPID; until grep -q started record; do sleep 0.002; done; prlimit --pid $PPID --fsize=1; exit 3`)
	first.expect(Outcome{Code: 3, Unrecorded: true})
	second := begin(t, p, "echo $PPID")
	second.expect(Outcome{})
	if nodetest.Read(t, first.path("stdout")) == nodetest.Read(t, second.path("stdout")) {
		t.Error("both had the same shim")
	}
}

func TestAdoptionAfterTheShimDied(t *testing.T) {
	t.Parallel()
	first := openPool(t)
	j := begin(t, first, "setsid sleep 600 & : >ready; wait").ready()
	victim := j.shim.process
	first.Close()
	if _, err := j.Wait(); !errors.Is(err, ErrClosed) {
		t.Fatalf("waiting on a closed pool: %v", err)
	}
	nodetest.Eventually(t, "its start is noted", func() bool { return readNotes(j.record).session != 0 })
	victim.Signal(syscall.SIGKILL)

	second := openPoolIn(t, first.dir.Name())
	var err error
	j.Container, err = second.Adopt(j.record, j.traces)
	if nodetest.Must(t, err); !j.wait().Lost {
		t.Error("it was not reported lost")
	}
	nodetest.Must(t, os.WriteFile(j.record, []byte("{}\n"), 0o600))
	j.Container, err = second.Adopt(j.record, j.traces)
	if nodetest.Must(t, err); !j.wait().Dropped {
		t.Error("one that never reached a shim was not reported dropped")
	}
}

func TestPacing(t *testing.T) {
	t.Parallel()
	const windowBytes, totalBytes = 100_000, 1_000_000
	p := openPool(t)
	paced := func(patience time.Duration) func(*Spec) {
		return func(s *Spec) { s.WindowBytes, s.PatienceMillis = windowBytes, patience.Milliseconds() }
	}
	flood := fmt.Sprintf("head -c %d /dev/zero", totalBytes)
	reaches := func(j job, name string, wantBytes int64) {
		t.Helper()
		var sizeBytes int64
		nodetest.Eventually(t, name+" grows", func() bool {
			if info, err := os.Stat(j.path(name)); err == nil {
				sizeBytes = info.Size()
			}
			return sizeBytes >= wantBytes
		})
		if sizeBytes != wantBytes {
			t.Errorf("%s has %d bytes, want %d", name, sizeBytes, wantBytes)
		}
	}

	j := begin(t, p, flood+" >&2 & "+flood+"; wait", paced(time.Hour))
	reaches(j, "stdout", windowBytes)
	j.Pace(5000, 0)
	reaches(j, "stdout", windowBytes+5000)
	reaches(j, "stderr", windowBytes)
	j.Pace(totalBytes, totalBytes-windowBytes-10) // the last bytes are still in the pipe when it exits
	j.expect(Outcome{})
	reaches(j, "stdout", totalBytes)
	reaches(j, "stderr", totalBytes)

	j = begin(t, p, flood, paced(20*time.Millisecond))
	j.expect(Outcome{})
	reaches(j, "stdout", totalBytes)

	j = begin(t, p, "trap '"+flood+" >&2; exit 1' TERM; yes", paced(time.Hour), patient)
	reaches(j, "stdout", windowBytes)
	j.Stop()
	j.expect(Outcome{Code: 1, Stopped: true})

	if o := begin(t, p, "yes", paced(time.Hour), func(s *Spec) { s.Stdout = "/dev/full" }).wait(); !strings.Contains(o.Problem, "no space") {
		t.Errorf("on a full disk: %+v", o)
	}
}

// A shim that waited for the rest of the binary to initialize would take three
// times the memory and twice the time.
func TestShimTakesOverBeforeAnythingHeavy(t *testing.T) {
	t.Parallel()
	cmd := exec.Command(os.Args[0])
	cmd.Env = []string{reaper.Env + "=1", "GODEBUG=inittrace=1"}
	trace, err := cmd.CombinedOutput() // with no socket, it exits at once
	nodetest.Must(t, err)
	if !strings.Contains(string(trace), "init syscall ") {
		t.Fatalf("no trace: %s", trace)
	}
	for line := range strings.Lines(string(trace)) {
		name := strings.Fields(line)[1]
		if name == "os" || name == "time" || name == "unicode" || strings.Contains(name, ".") {
			t.Errorf("package %s initialized in a shim", name)
		}
	}
}

func TestAsOrdinaryUser(t *testing.T) {
	t.Parallel()
	nodetest.AsOrdinaryUser(t, "NothingSurvives|EveryDescendant|Adoption")
}
