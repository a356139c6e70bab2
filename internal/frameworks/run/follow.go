package run

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"sync/atomic"

	"github.com/bobbin-cluster/bobbin/appmaster"
	"github.com/bobbin-cluster/bobbin/client"
)

// maxBacklog bounds the tasks that have ended but whose output is still being
// copied. Past it we stop reading the journal, and the rest wait on disk.
const maxBacklog = 128

// ErrOutput matches a failure to write a task's output.
var ErrOutput = errors.New("cannot write the output")

// follower copies one container's output.
type follower struct {
	taskStarted
	ended chan taskEnded // gets the journal's word, or is closed without it
	lost  atomic.Bool    // the container went with its node
	done  chan struct{}
}

// readJournal follows the master's journal, and each task that it names.
func (a *attachment) readJournal(master client.Container) {
	r, w := io.Pipe()
	ctx, stop := context.WithCancel(a.ctx)
	a.group.Go(func() error {
		w.CloseWithError(a.foreign.copyLogs(ctx, a.cluster, client.LogCopy{
			Container: master, Files: map[string]io.Writer{journalName: w}, Follow: true,
			Attached: true, // so that its node keeps it for as long as we read
			GiveUp:   func(err error) bool { return a.giveUpOn(master.Node, err) },
		}))
		return nil
	})
	a.group.Go(func() error {
		defer stop()
		defer r.Close()
		j := journalReader{attachment: a, live: map[client.ContainerID]*follower{}, previous: map[int]*follower{}, backlog: make(chan struct{}, maxBacklog)}
		return j.read(json.NewDecoder(r))
	})
}

// giveUpOn says whether to stop waiting for a node that does not answer, and
// tells the user once if not.
func (a *attachment) giveUpOn(node string, err error) bool {
	if a.abandoned.Load() {
		return true
	}
	if _, told := a.silentNodes.LoadOrStore(node, true); !told && a.ctx.Err() == nil {
		a.console.Sayf("waiting for node %s to come back: %v", node, err)
	}
	return false
}

type journalReader struct {
	*attachment
	live     map[client.ContainerID]*follower // started and not ended
	previous map[int]*follower                // of each task that will run again
	backlog  chan struct{}                    // holds a token for each follower whose task has ended
}

func (j *journalReader) read(journal *json.Decoder) error {
	defer func() {
		for _, f := range j.live {
			close(f.ended)
		}
	}()
	for {
		var e entry
		switch err := journal.Decode(&e); {
		case errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || err != nil && (j.abandoned.Load() || j.foreign != nil):
			j.cutShort = err
			return nil // the master is gone, and the application's report says why
		case err != nil:
			return err
		case e.Version > formatVersion:
			return fmt.Errorf("the job's master writes format %d, but this bobbin reads format %d: use the node's version", e.Version, formatVersion)
		case e.Started != nil:
			j.start(*e.Started)
		case e.Ended != nil:
			j.end(*e.Ended)
		case e.Finished != nil:
			j.result = e.Finished
			return nil
		}
	}
}

func (j *journalReader) start(s taskStarted) {
	f := &follower{taskStarted: s, ended: make(chan taskEnded, 1), done: make(chan struct{})}
	previous := j.previous[s.Task]
	delete(j.previous, s.Task)
	j.live[s.Container] = f
	j.running.Add(1)
	j.group.Go(func() error {
		defer close(f.done)
		if previous != nil {
			<-previous.done // a task's tries appear in order
		}
		return j.follow(f)
	})
}

func (j *journalReader) end(e taskEnded) {
	if e.Fate == Failed || e.Fate == Succeeded && !j.spec.Gang {
		j.settled.Add(1)
	}
	f := j.live[e.Container]
	if f == nil {
		j.remark(e)
		return
	}
	delete(j.live, e.Container)
	j.running.Add(-1)
	if e.Fate != Failed && (e.Fate != Succeeded || j.spec.Gang) {
		j.previous[e.Task] = f
	}
	f.lost.Store(e.Exit == int(appmaster.ExitAborted))
	select {
	case j.backlog <- struct{}{}:
		f.ended <- e
	case <-j.ctx.Done():
		close(f.ended)
	}
}

func (j *journalReader) follow(f *follower) error {
	stdout, stderr := j.console.stdout.of(f.Task, j.spec.Tasks), j.console.stderr.of(f.Task, j.spec.Tasks)
	err := j.foreign.copyLogs(j.ctx, j.cluster, client.LogCopy{
		Container: client.Container{ID: f.Container, Node: f.Node}, Files: map[string]io.Writer{"stdout": stdout, "stderr": stderr},
		Follow: true, Attached: true, GiveUp: func(err error) bool { return f.lost.Load() || j.giveUpOn(f.Node, err) },
	})
	if err = errors.Join(err, stdout.Close(), stderr.Close()); errors.Is(err, ErrOutput) || j.ctx.Err() != nil {
		return err
	}
	e, told := <-f.ended
	if err != nil && !f.lost.Load() && e.Exit != int(appmaster.ExitNotStarted) { // of those, the note says enough
		j.console.Sayf("the output of task %d is incomplete: %v", f.Task, err)
	}
	if told {
		if err != nil && e.Fate == Succeeded && !j.foreign.has(f.Node) { // Hadoop's nodes make no promise to keep it
			j.incomplete.Store(true)
		}
		j.remark(e)
		<-j.backlog
	}
	return nil
}

func (j *journalReader) remark(e taskEnded) {
	if e.Note != "" {
		j.console.Sayf("%s", e.Note)
	}
}
