// Package master is a MapReduce job's ApplicationMaster. It carries out the
// decisions of package core, serves the job's tasks, and commits its output.
package master

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/bobbin-cluster/bobbin/appmaster"
	"github.com/bobbin-cluster/bobbin/client"
	"github.com/bobbin-cluster/bobbin/internal/frameworks/mapreduce/core"
	"github.com/bobbin-cluster/bobbin/internal/frameworks/mapreduce/counter"
	"github.com/bobbin-cluster/bobbin/internal/frameworks/mapreduce/job"
	pb "github.com/bobbin-cluster/bobbin/internal/frameworks/mapreduce/mapreducepb"
	"github.com/bobbin-cluster/bobbin/internal/frameworks/mapreduce/output"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/shuffle"
	"github.com/bobbin-cluster/bobbin/internal/id"
	"github.com/bobbin-cluster/bobbin/internal/storage"
)

// tickInterval is how often timeouts, stragglers and progress are looked at. No task waits for it.
const tickInterval = 200 * time.Millisecond

type master struct {
	plan     *pb.Plan
	settings job.Settings
	programs job.Programs
	id       shuffle.JobID
	am       *appmaster.Master
	cluster  *client.Client
	staging  job.Staging
	out      *output.Folder // nil if the job writes nothing
	record   *record
	log      *slog.Logger
	finished chan string // gets the core's last word: the failure, or ""
	// publishing says that the output folder may be this job's already.
	publishing bool

	mu       sync.Mutex
	job      *core.Job
	runner   runner
	journal  *json.Encoder
	progress job.Progress        // as last journalled
	attempts map[string]*attempt // those that hold a container, by their ids
	done     map[core.Task]*pb.Finished
	maps     feed
	counters counter.Values // the master's own
}

// Main is the process in a job's first container. It returns nil once the job
// has ended, well or badly, and the manager has been told.
func Main(ctx context.Context, programs job.Programs) error {
	ctx, stop := signal.NotifyContext(ctx, syscall.SIGTERM)
	defer stop()
	m := &master{
		programs: programs, log: slog.New(slog.NewTextHandler(os.Stderr, nil)), finished: make(chan string, 1),
		attempts: map[string]*attempt{}, done: map[core.Task]*pb.Finished{}, counters: counter.Values{},
	}
	logDir, _, _ := strings.Cut(os.Getenv("LOG_DIRS"), ",")
	if m.staging.Secret = job.Secret(job.TakeVariable(job.SecretVariable)); m.staging.Secret == "" {
		return fmt.Errorf("%s is started by a job's submitter, which sets %s", job.MasterCommand, job.SecretVariable)
	}
	journal, err := os.OpenFile(filepath.Join(logDir, job.JournalName), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o640)
	if err != nil {
		return err
	}
	defer journal.Close()
	m.journal = json.NewEncoder(journal)
	m.note(job.Entry{Version: job.FormatVersion})

	if m.plan, err = job.ReadPlan(m.staging.Secret); err != nil {
		return err
	}
	if m.settings, err = job.LoadSettings(job.DecodeKeys(m.plan.GetJob().GetProperties())); err != nil {
		return err
	}
	if m.cluster, err = client.Open(client.Config{AsApp: true}); err != nil {
		return err
	}
	defer m.cluster.Close()
	if m.am, err = appmaster.Register(ctx, appmaster.Config{Host: os.Getenv("NM_HOST")}); err != nil {
		return err
	}
	defer m.am.Close()
	mounts := storage.NewMounts(m.settings.Task.Keys, m.plan.GetJob().GetUser())
	defer mounts.Close()
	if err := m.locate(ctx, mounts); err != nil {
		return err
	}
	if err = m.run(ctx); err != nil {
		m.cleanIfEnded()
	}
	return err
}

func (m *master) locate(ctx context.Context, mounts *storage.Mounts) error {
	app, err := id.ParseApp(string(m.am.App()))
	if err != nil {
		return err
	}
	m.id = shuffle.NewJobID(app)
	staging := job.TakeVariable(job.StagingVariable)
	if staging != "" {
		if m.staging.Dir, err = mounts.Resolve(ctx, staging); err != nil {
			return err
		}
	}
	m.log.Info("starting", "job", m.id, "master", m.am.Attempt(), "pid", os.Getpid(), "staging", staging, "uber", m.plan.GetUber())
	if m.plan.GetJob().GetOutput() == "" {
		return nil
	}
	final, err := mounts.Resolve(ctx, m.plan.GetJob().GetOutput())
	m.out = new(m.staging.Output(final, m.am.Attempt()))
	return err
}

// run takes the job to its end. After an error, another master may do better.
func (m *master) run(ctx context.Context) error {
	m.record = &record{staging: m.staging, master: m.am.Attempt(), due: make(chan struct{}, 1)}
	published, err := m.recover(ctx)
	if err != nil {
		return err
	}
	var failure string
	if !published {
		if failure, err = m.work(ctx); err != nil {
			return err
		}
	}
	result, err := m.conclude(ctx, failure, published)
	if err != nil {
		return err
	}
	outcome := client.Failed
	m.mu.Lock()
	if result.Failure == "" {
		outcome = client.Succeeded
		m.noteProgress(job.Progress{MapPercent: 100, ReducePercent: 100 * min(m.settings.Task.Reduces, 1)})
	}
	m.note(job.Entry{Result: &result})
	m.mu.Unlock()
	if err := m.am.Finish(ctx, outcome, result.Failure); err != nil {
		return err
	}
	// Until now a successor would have needed it.
	return m.staging.Remove(context.WithoutCancel(ctx))
}

// work runs the tasks, and returns why the job failed, or "".
func (m *master) work(ctx context.Context) (failure string, err error) {
	ctx, stop := context.WithCancelCause(ctx)
	var recording sync.WaitGroup
	defer recording.Wait()
	defer stop(nil)
	recording.Go(func() { m.record.keep(ctx, m.log) })

	config := m.settings.Core
	config.Master = m.am.Attempt()
	for _, split := range m.plan.GetSplits() {
		config.Splits = append(config.Splits, core.Split{Hosts: split.GetHosts(), Racks: split.GetRacks()})
	}
	start := m.startContainers
	if m.plan.GetUber() {
		start = m.startUber
	}
	if err := start(ctx, config, stop); err != nil {
		return "", err
	}
	ticker := time.NewTicker(tickInterval)
	defer ticker.Stop()
	for {
		select {
		case failure := <-m.finished:
			return failure, nil
		case <-ctx.Done():
			return "", context.Cause(ctx)
		case <-ticker.C:
			m.step(m.tick)
		}
	}
}

func (m *master) tick(now time.Time) {
	m.job.Tick(now)
	maps, reduces := m.job.Progress(core.Map), m.job.Progress(core.Reduce)
	whole := (maps + reduces) / 2
	if m.settings.Task.Reduces == 0 {
		whole, reduces = maps, 0
	}
	m.am.SetProgress(float32(whole))
	m.noteProgress(job.Progress{MapPercent: int(100 * maps), ReducePercent: int(100 * reduces)})
}

func (m *master) noteProgress(p job.Progress) {
	if p != m.progress {
		m.progress = p
		m.note(job.Entry{Progress: &p})
	}
}

// note appends to the journal. The job is worth finishing without one.
func (m *master) note(e job.Entry) {
	if err := m.journal.Encode(e); err != nil {
		m.log.Warn("the journal cannot be written", "error", err)
	}
}

// cleanIfEnded removes the files of a job that was killed, in case its submitter
// is gone. If the application lives, a successor needs them.
func (m *master) cleanIfEnded() {
	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Second)
	defer cancel()
	// The manager stops a master a moment before it says that the application has ended.
	moment, passed := context.WithTimeout(ctx, time.Second)
	defer passed()
	if _, err := m.cluster.Wait(moment, m.am.App()); err != nil {
		return
	}
	job.AwaitContainers(ctx, m.cluster, m.am.App(), client.ContainerID(os.Getenv("CONTAINER_ID")))
	var final *storage.Path
	if m.out != nil {
		final = &m.out.Final
	}
	if _, err := m.staging.Abandon(ctx, final); err != nil {
		m.log.Warn("the job's files cannot be removed", "error", err)
	}
}
