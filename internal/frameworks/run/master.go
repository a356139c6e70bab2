package run

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/bobbin-cluster/bobbin/appmaster"
	"github.com/bobbin-cluster/bobbin/client"
)

// master carries out a Job's steps on a cluster.
type master struct {
	spec    Spec
	am      *appmaster.Master
	job     *Job[client.Container]
	journal *json.Encoder
	// unannounced holds the tasks whose start is not in the journal yet. The
	// client can follow a container only once its node knows of it.
	unannounced map[client.ContainerID]int
	falseStarts int // containers in a row that ended blamelessly before they ran
	finished    bool
	gang        gang
	used        usage
}

// Master is the ApplicationMaster of a job that runs args. It returns nil once
// the job has ended, well or badly, and the manager has been told.
func Master(ctx context.Context, args []string) error {
	spec, err := receiveSpec(args)
	if err != nil {
		return err
	}
	logDir, _, _ := strings.Cut(os.Getenv("LOG_DIRS"), ",")
	journal, err := os.OpenFile(filepath.Join(logDir, journalName), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o640)
	if err != nil {
		return err
	}
	defer journal.Close()
	var config appmaster.Config
	if spec.onHadoopsManager() {
		config.Host, config.Port = ownNode()
	}
	am, err := appmaster.Register(ctx, config)
	if err != nil {
		return err
	}
	defer am.Close()

	m := &master{spec: spec, am: am, journal: json.NewEncoder(journal), unannounced: map[client.ContainerID]int{}}
	result, details := m.verdict(m.work(ctx))
	result.Usage = m.used.beside(m.spec.Size, m.spec.Tasks)
	if err := m.journal.Encode(entry{Finished: &result}); err != nil {
		return err
	}
	if err := spec.Portable.unstage(ctx); err != nil {
		fmt.Fprintf(os.Stderr, "the job's files remain in %s: %v\n", spec.Portable.Staging, err)
	}
	if result.Code == 0 {
		return am.Finish(ctx, client.Succeeded, "")
	}
	if spec.Portable != nil {
		details = fmt.Sprintf(codeLine, result.Code) + details
	}
	return am.Finish(ctx, client.Failed, strings.TrimSpace(result.Summary+"\n"+details))
}

// work runs the job to its end, or returns what makes that impossible.
func (m *master) work(ctx context.Context) error {
	if err := m.journal.Encode(entry{Version: formatVersion}); err != nil {
		return err
	}
	var first []Step[client.Container]
	m.job, first = NewJob[client.Container](m.spec.Plan)
	err := m.take(first)
	for err == nil && !m.finished {
		var event appmaster.Event
		if event, err = m.am.Next(ctx); err == nil {
			err = m.handle(event)
		}
	}
	return err
}

func (m *master) handle(event appmaster.Event) error {
	switch e := event.(type) {
	case appmaster.Granted:
		return m.take(m.job.Granted(e.Container))
	case appmaster.Started:
		return m.announce(e.Container)
	case appmaster.Ended:
		return m.ended(e)
	case appmaster.Rejected:
		return fmt.Errorf("no task can start: %w", e.Err)
	default:
		return nil
	}
}

func (m *master) ended(e appmaster.Ended) error {
	m.used.add(e.Used)
	if e.Exit >= 0 || e.Exit == appmaster.ExitOutOfMemory {
		if err := m.announce(e.Container); err != nil {
			return err
		}
	}
	if _, neverRan := m.unannounced[e.ID]; neverRan && e.Exit.Blameless() {
		// A restart of the manager can void a grant for every task. Far more than
		// that means that no grant is any good, as when a node's clock is wrong.
		if m.falseStarts++; m.falseStarts > 2*m.spec.Tasks+100 {
			return fmt.Errorf("%d containers in a row could not be started, the last on %s: %s", m.falseStarts, e.Node, e.Diagnostics)
		}
	}
	delete(m.unannounced, e.ID)
	steps := m.job.Ended(e.Container, End{Exit: int(e.Exit), Blameless: e.Exit.Blameless(), Diagnostics: e.Diagnostics})
	m.am.SetProgress(m.job.Progress())
	return m.take(steps)
}

func (m *master) announce(c client.Container) error {
	task, ok := m.unannounced[c.ID]
	if !ok {
		return nil
	}
	delete(m.unannounced, c.ID)
	m.falseStarts = 0
	return m.journal.Encode(entry{Started: &taskStarted{Task: task, Container: c.ID, Node: c.Node}})
}

func (m *master) take(steps []Step[client.Container]) (err error) {
	if m.spec.Gang {
		m.gang.form(steps)
	}
	for _, s := range steps {
		switch s.Kind {
		case Ask:
			_, err = m.am.Ask(appmaster.Request{Size: m.spec.Size, Count: s.Count, Label: m.spec.Label, Gang: m.spec.Gang && s.Count > 1 && !m.spec.onHadoopsManager()})
		case Start:
			m.unannounced[s.Container.ID] = s.Task
			err = m.am.Start(s.Container.ID, m.gang.enlist(m.command(s.Task), s.Task))
		case Stop:
			m.am.Stop(s.Container.ID)
		case Release:
			m.am.Release(s.Container.ID)
		case Report:
			ended := taskEnded{Task: s.Task, Container: s.Container.ID, Exit: s.End.Exit, Fate: s.Fate, Note: m.spec.note(s.Task, s.End, s.Fate)}
			err = m.journal.Encode(entry{Ended: &ended})
		case Finish:
			m.finished = true
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// command returns a task's command. It shares its Env with the previous task's,
// which Start has finished with.
func (m *master) command(task int) client.Command {
	c := m.spec.Command
	c.Env["BOBBIN_TASK_INDEX"] = strconv.Itoa(task)
	c.Env["BOBBIN_TASK_COUNT"] = strconv.Itoa(m.spec.Tasks)
	if m.spec.Attached {
		c.Env["BOBBIN_PACED_OUTPUT"] = "1"
	}
	return c
}

// verdict sums the job up, given what work returned. The details are for the
// application's diagnostics: an attached client has shown them already.
func (m *master) verdict(err error) (result Result, details string) {
	if err != nil {
		return Result{Code: 1, Summary: err.Error()}, ""
	}
	failed, first := m.job.Failed()
	if failed == 0 {
		return Result{Summary: tasks(m.spec.Tasks) + " succeeded"}, ""
	}
	summary := fmt.Sprintf("task %d %s", first.Task, how(first.End))
	if failed > 1 {
		summary += fmt.Sprintf(", the first of %d that failed", failed)
	}
	return Result{Code: exitCode(first.Exit), Summary: summary}, strings.TrimSpace(m.spec.hint(first.Exit) + "\n" + first.Diagnostics)
}
