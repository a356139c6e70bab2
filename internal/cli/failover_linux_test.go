package cli_test

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/bobbin-cluster/bobbin/internal/local/clustertest"
)

var rounds = flag.Int("failover.rounds", 4, "how many times TestJobsOutliveFailovers deposes the active manager")

var three = []string{"rm1", "rm2", "rm3"}

func self(t *testing.T) string {
	path, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	return path
}

// stream runs jobs one after another in several lanes. Each task adds a line to a file.
type stream struct {
	tally             string
	started, finished atomic.Int64
	stopped           atomic.Bool
	lanes             sync.WaitGroup
}

const streamLanes, streamTasks = 3, 3

func startStream(c *clustertest.Cluster) *stream {
	s := &stream{tally: filepath.Join(c.TempDir(), "tally")}
	for lane := range streamLanes {
		s.lanes.Go(func() {
			for !s.stopped.Load() {
				script := fmt.Sprintf("echo %d.$BOBBIN_TASK_INDEX >>%s; sleep %d.$((BOBBIN_TASK_INDEX * 3)); echo done", s.started.Add(1), s.tally, lane)
				if output, err := c.Try(sh(script, "-n", fmt.Sprint(streamTasks))...); err != nil || output != strings.Repeat("done\n", streamTasks) {
					c.Errorf("a job printed %q: %v", output, err)
				}
				s.finished.Add(1)
			}
		})
	}
	c.Cleanup(s.stop)
	return s
}

func (s *stream) stop() {
	s.stopped.Store(true)
	s.lanes.Wait()
}

// awaitProgress waits for a job that starts from now on to finish.
func (s *stream) awaitProgress(c *clustertest.Cluster) {
	c.Helper()
	begun := s.started.Load()
	c.Eventually(func() error {
		if s.finished.Load() <= begun {
			return errors.New("no new job finishes")
		}
		return nil
	})
}

func TestJobsOutliveFailovers(t *testing.T) {
	t.Parallel()
	clustertest.Isolate(t, func(t *testing.T) {
		c, network := clustertest.NewNetwork(t, self(t), three...)
		c.Start(three...)
		c.StartNodes(2)
		faults := []func(id string) (heal func()){
			func(id string) func() { c.Stop(syscall.SIGKILL, id); return func() { c.Start(id) } },
			network.Unplug,
			network.Estrange,
			func(id string) func() { c.Signal(id, syscall.SIGSTOP); return func() { c.Signal(id, syscall.SIGCONT) } },
		}
		jobs := startStream(c)
		for round := 0; round < *rounds && !t.Failed(); round++ {
			c.AwaitWhole()
			deposed := c.Active()
			heal := faults[round%len(faults)](deposed)
			c.Active(deposed)
			jobs.awaitProgress(c)
			heal()
		}
		jobs.stop()
		c.AwaitIdle(2)

		tally, err := os.ReadFile(jobs.tally)
		c.Must(err)
		runs, count := map[string]int{}, int(jobs.started.Load())
		for task := range strings.FieldsSeq(string(tally)) {
			if runs[task]++; runs[task] > 1 {
				t.Errorf("task %s ran again", task)
			}
		}
		var listed struct {
			Apps struct {
				App []struct{ FinalStatus string }
			}
		}
		c.Eventually(func() error { return c.Get(c.Active(), "/apps", &listed) })
		if succeeded := strings.Count(fmt.Sprint(listed), "SUCCEEDED"); len(runs) != count*streamTasks || len(listed.Apps.App) != count || succeeded != count {
			t.Errorf("of %d jobs, %d are listed and %d succeeded, with %d tasks", count, len(listed.Apps.App), succeeded, len(runs))
		}
		t.Logf("%d jobs through %d failovers", count, *rounds)
	}, "failover.rounds")
}

func wantIn(c *clustertest.Cluster, text string, parts ...string) {
	c.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			c.Errorf("want %q in:\n%s", part, text)
		}
	}
}

// submit returns the id of a job that waits for a node, or runs until it is killed.
func submit(c *clustertest.Cluster, args ...string) string {
	c.Helper()
	return strings.TrimSpace(c.Bobbin(sh("sleep 600", append(args, "--detach")...)...))
}

func TestAFailoverKeepsTheQueuesAndTheOldAddress(t *testing.T) {
	t.Parallel()
	c := clustertest.New(t, self(t), three...)
	c.Start(three...)
	c.AwaitWhole()

	// Only the active manager's files get the new queue.
	old := c.Active()
	w := &world{T: t, home: c.Conf(old)}
	const root = "yarn.scheduler.capacity.root."
	w.writeXML("capacity-scheduler.xml", root+"queues", "default,etl", root+"default.capacity", "75", root+"etl.capacity", "25")
	c.Bobbin("rmadmin", "-refreshQueues")
	app := submit(c, "--queue", "etl")

	c.Stop(syscall.SIGKILL, old)
	c.Active(old)
	wantIn(c, c.Bobbin("queue", "-status", "etl"), "Capacity : 25.00%")
	wantIn(c, c.Bobbin("rmadmin", "-getAllServiceState"), " active", " standby", "Failed to connect")
	c.Start(old)
	c.AwaitWhole()
	active := c.Active(old)
	wantIn(c, c.Bobbin("rmadmin", "-getServiceState", old), "standby")
	c.Bobbin("rmadmin", "-checkHealth", old)

	ask := func(method, path string) string {
		request, err := http.NewRequestWithContext(t.Context(), method, "http://"+c.Addresses(old).Web+path, nil)
		c.Must(err)
		response, err := http.DefaultTransport.RoundTrip(request)
		c.Must(err)
		defer response.Body.Close()
		body, err := io.ReadAll(response.Body)
		c.Must(err)
		return fmt.Sprintln(response.StatusCode, response.Header.Get("Location"), string(body))
	}
	kill := "/ws/v1/cluster/apps/" + app + "/state?user.name=a%20b"
	wantIn(c, ask(http.MethodPut, kill), "307 http://"+c.Addresses(active).Web+kill+" This is standby RM")
	wantIn(c, ask(http.MethodGet, "/ws/v1/cluster/info"), "200 ", `"haState":"STANDBY"`)
	wantIn(c, ask(http.MethodGet, "/isActive"), "405 ")

	// A client that tries the old address first.
	c.Configure(append([]string{old}, others(old)...)...)
	c.Bobbin("application", "-kill", app)
	var report struct{ App struct{ State, Queue string } }
	if c.Must(c.Get(old, "/apps/"+app, &report)); report.App.State != "KILLED" || report.App.Queue != "root.etl" {
		t.Errorf("through the old address: %+v", report.App)
	}
}

func others(id string) (ids []string) {
	for _, other := range three {
		if other != id {
			ids = append(ids, other)
		}
	}
	return ids
}

func TestAJobGoesOnInANewEpochAfterUpIsKilled(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	args := []string{"--node-memory", "512m"} // room for the master and one task
	up, _ := w.up(args...)
	gate, open := w.gate("gate")
	job := w.start(sh("echo $CONTAINER_ID; read <"+gate, "-n", "2", "--memory", "256m")...)
	before := job.line()
	queued := w.bobbin(sh("true", "--detach")...).exits(0).app()
	up.stop(syscall.SIGKILL)

	if ready := w.start(append([]string{"up"}, args...)...).line(); !strings.HasPrefix(ready, "ready") {
		t.Fatalf("up printed %q", ready)
	}
	open(2)
	// The same attempt, so its master has registered again and not been replaced.
	attempt := strings.TrimPrefix(before[:strings.LastIndex(before, "_")], "container_")
	job.wait().exits(0).shows(`^container_e01_` + attempt + `_\d+\n$`)
	w.awaitState(queued, "FINISHED")
}
