//go:build linux

package clustertest

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
)

// Start starts managers, and does not wait for them.
func (c *Cluster) Start(ids ...string) {
	for _, id := range ids {
		c.start(id, "resourcemanager")
	}
}

// StartNodes starts n nodes, and waits until they have registered.
func (c *Cluster) StartNodes(n int) {
	for i := range n {
		name := fmt.Sprint("node", i)
		c.configure(name)
		c.start(name, "nodemanager")
	}
	for i := range n {
		c.AwaitLog(fmt.Sprint("node", i), "registered with")
	}
}

func (c *Cluster) start(machine, daemon string) {
	log, err := os.OpenFile(c.logPath(machine), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	c.Must(err)
	defer log.Close()
	args := []string{daemon}
	if c.network != nil {
		args = append(args, "--insecure")
	}
	cmd := c.Command(machine, c.Binary, args...)
	cmd.Stderr = log
	c.Must(cmd.Start())
	c.daemons[machine] = cmd
}

func (c *Cluster) logPath(machine string) string { return filepath.Join(c.dir, machine+".log") }

// Log returns all that a machine's daemons have logged.
func (c *Cluster) Log(machine string) string {
	text, _ := os.ReadFile(c.logPath(machine))
	return string(text)
}

// AwaitLog waits until a machine's daemons have logged some text.
func (c *Cluster) AwaitLog(machine, text string) {
	c.Helper()
	c.Eventually(func() error {
		if !strings.Contains(c.Log(machine), text) {
			return fmt.Errorf("%s has not logged %q", machine, text)
		}
		return nil
	})
}

// Signal sends a signal to a machine's daemon.
func (c *Cluster) Signal(machine string, signal syscall.Signal) {
	c.Must(c.daemons[machine].Process.Signal(signal))
}

// Stop ends daemons with a signal, and waits until they have gone.
func (c *Cluster) Stop(signal syscall.Signal, machines ...string) {
	c.Helper()
	for _, machine := range machines {
		c.Signal(machine, signal)
	}
	for _, machine := range machines {
		cmd := c.daemons[machine]
		delete(c.daemons, machine)
		if _ = cmd.Wait(); cmd.ProcessState.ExitCode() > 0 {
			c.Errorf("%s ended with %v", machine, cmd.ProcessState)
		}
	}
}

// AwaitIdle waits until the active manager has no container on its books.
func (c *Cluster) AwaitIdle(nodes int) {
	c.Helper()
	c.Eventually(func() error {
		var body struct {
			ClusterMetrics struct{ ActiveNodes, AllocatedMB, AppsPending, AppsRunning int }
		}
		err := c.Get(c.Active(), "/metrics", &body)
		if m := body.ClusterMetrics; m.ActiveNodes != nodes || m.AllocatedMB+m.AppsPending+m.AppsRunning > 0 {
			return fmt.Errorf("the cluster is not idle: %+v, %w", m, err)
		}
		return err
	})
}

// end stops the daemons and checks their logs.
func (c *Cluster) end() {
	for machine := range c.daemons {
		c.Stop(syscall.SIGKILL, machine)
	}
	logs, _ := filepath.Glob(c.logPath("*"))
	for _, path := range logs {
		log := c.Log(strings.TrimSuffix(filepath.Base(path), ".log"))
		if slices.ContainsFunc([]string{"DATA RACE", "panic"}, func(sign string) bool { return strings.Contains(log, sign) }) {
			c.Errorf("%s has a race or a panic:\n%s", filepath.Base(path), log)
		} else if c.Failed() {
			c.Logf("the end of %s:\n%s", filepath.Base(path), log[max(len(log)-6000, 0):])
		}
	}
}
