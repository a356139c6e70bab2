// Package health watches a node's folders and runs its operator's scripts, and
// says whether the node should be given work.
package health

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"time"
)

// patience is how long a slow disk can keep a node from starting, or from ending.
const patience = 5 * time.Second

// Status is the outcome of all the latest checks.
type Status struct {
	Sick        bool
	Report      string   // what is wrong, which may be too little to make the node sick
	Local, Logs []string // the folders that take new containers
	Hung        []string // those that must not be touched
}

// Config is what the checks need of its node.
type Config struct {
	Settings
	Local, Logs []string
	// Changed is told the first status, and each that differs, one at a time.
	Changed func(Status)
	// Relieve frees what can be spared on a full folder's disk, until enough says so.
	Relieve func(dir string, enough func() bool)
	// Blame names whoever takes the most of that disk, or returns "".
	Blame func(dir string) string
	Log   *slog.Logger
}

// monitor repeats the checks. Each has a goroutine of its own, so none that hangs delays another.
type monitor struct {
	config  Config
	inspect func(dir string, limits Limits) error
	checks  sync.WaitGroup

	mu         sync.Mutex
	faults     map[string]error // by folder
	complaints []string         // of each script
	told       *Status          // nil until the monitor has started
}

// Start checks each folder, tells the status, and goes on until it is stopped.
func Start(config Config) (stop func()) { return start(config, inspect) }

func start(config Config, inspect func(string, Limits) error) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	m := &monitor{config: config, inspect: inspect, faults: map[string]error{}, complaints: make([]string, len(config.Scripts))}
	var first sync.WaitGroup
	if config.DiskInterval > 0 {
		for _, dir := range slices.Compact(slices.Sorted(slices.Values(slices.Concat(config.Local, config.Logs)))) {
			first.Add(1)
			w := &folderWatch{monitor: m, dir: dir, checked: sync.OnceFunc(first.Done)}
			m.checks.Go(func() { w.run(ctx) })
		}
	}
	for i, script := range config.Scripts {
		if config.ScriptsFirst {
			m.update(func() { m.complaints[i] = "the health script " + script.Command[0] + " has not finished its first run" })
		}
		m.checks.Go(func() { m.watchScript(ctx, i, script) })
	}
	first.Wait()
	m.mu.Lock()
	defer m.mu.Unlock()
	m.tell(m.status())
	return func() {
		cancel()
		waiting, done := context.WithTimeout(context.Background(), patience)
		go func() {
			defer done()
			m.checks.Wait()
		}()
		<-waiting.Done()
	}
}

func (m *monitor) watchScript(ctx context.Context, i int, script Script) {
	report := func(complaint string) {
		if ctx.Err() == nil {
			m.update(func() { m.complaints[i] = complaint })
		}
	}
	for ok := true; ok; ok = sleep(ctx, script.Interval) {
		var complaint string
		var fault error
		// A script that is stuck on a dead disk outlives its kill, and is not started again meanwhile.
		outlast(script.Timeout+time.Second, func() { complaint, fault = script.run(ctx) }, func() { report(script.timedOut()) })
		if fault != nil {
			m.config.Log.Warn("a health script failed, so its findings are ignored", "script", script.Command[0], "error", fault)
		}
		report(complaint)
	}
}

// outlast waits for work however long it takes, and calls late if that is over the timeout.
func outlast(timeout time.Duration, work, late func()) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		work()
	}()
	select {
	case <-done:
	case <-time.After(timeout):
		late()
		<-done
	}
}

func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}

func (m *monitor) update(change func()) {
	m.mu.Lock()
	defer m.mu.Unlock()
	change()
	if s := m.status(); m.told != nil && s.Report != m.told.Report {
		m.tell(s)
	}
}

func (m *monitor) tell(s Status) {
	m.told = &s
	m.config.Changed(s)
}

func (m *monitor) status() (s Status) {
	var findings []string
	note := func(finding string) {
		if finding != "" && !slices.Contains(findings, finding) {
			findings = append(findings, finding)
		}
	}
	for _, complaint := range m.complaints {
		note(complaint)
	}
	s.Sick = len(findings) > 0
	sift := func(kind string, dirs []string) []string {
		usable := slices.DeleteFunc(slices.Clone(dirs), func(dir string) bool { return m.faults[dir] != nil })
		if len(usable) == 0 || float64(len(usable)) < m.config.MinUsable*float64(len(dirs)) {
			s.Sick = true
		}
		if bad := len(dirs) - len(usable); bad > 0 {
			note(fmt.Sprintf("%d/%d %s are bad", bad, len(dirs), kind))
		}
		return usable
	}
	s.Local, s.Logs = sift("local-dirs", m.config.Local), sift("log-dirs", m.config.Logs)
	for _, dir := range slices.Concat(m.config.Local, m.config.Logs) {
		if fault := m.faults[dir]; fault != nil {
			note(fault.Error())
		}
		if errors.Is(m.faults[dir], ErrHung) {
			s.Hung = append(s.Hung, dir)
		}
	}
	s.Report = strings.Join(findings, "; ")
	return s
}
