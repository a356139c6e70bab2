package appmaster_test

import (
	"errors"
	"io"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/bobbin-cluster/bobbin/appmaster"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/conf"
	"github.com/bobbin-cluster/bobbin/internal/manager"
	"github.com/bobbin-cluster/bobbin/internal/node"
)

// faulty is a cluster whose manager can restart, and whose node is reached
// through a relay that can lose an answer.
type faulty struct {
	t        *testing.T
	dir      string
	config   *conf.Config
	manager  *manager.Daemon
	node     *node.Node
	loseNext atomic.Bool
}

func startFaulty(t *testing.T) *faulty {
	f := &faulty{t: t, dir: t.TempDir(), config: conf.New()}
	const rm, nm = "yarn.resourcemanager.", "yarn.nodemanager."
	f.config.Set("hadoop.tmp.dir", f.dir)
	for _, key := range []string{rm + "address", rm + "scheduler.address", rm + "resource-tracker.address", rm + "admin.address", rm + "webapp.address", nm + "webapp.address"} {
		f.config.Set(key, "127.0.0.1:0")
	}
	f.config.Set("mapreduce.shuffle.port", "0")
	f.startManager()
	t.Cleanup(func() { f.manager.Close() })
	at := f.manager.Addresses()
	f.config.Set(rm+"address", at.Client)
	f.config.Set(rm+"scheduler.address", at.Scheduler)
	f.config.Set(rm+"resource-tracker.address", at.Tracker)
	must(t, conf.WriteFile(filepath.Join(f.dir, "yarn-site.xml"), f.config.All()))

	// The node goes by a second loopback address, where the relay listens.
	f.config.Set(nm+"hostname", "127.0.0.2")
	f.config.Set(nm+"bind-host", "127.0.0.1")
	f.config.Set(nm+"resource.memory-mb", "8192")
	f.startNode()
	t.Cleanup(func() { must(t, f.node.Shutdown()) })
	f.config.Set(nm+"address", f.node.ID().Address())
	relay, err := net.Listen("tcp", f.node.ID().Address())
	must(t, err)
	t.Cleanup(func() { relay.Close() })
	go f.relay(relay, "127.0.0.1:"+strconv.Itoa(int(f.node.ID().Port)))
	<-f.node.Registered()
	return f
}

func (f *faulty) startNode() {
	settings, err := node.LoadSettings(f.config)
	must(f.t, err)
	settings.Users.Switch = false
	f.node, err = node.Start(settings, slog.New(slog.DiscardHandler))
	must(f.t, err)
}

func (f *faulty) startManager() {
	settings, err := manager.LoadSettings(f.config)
	must(f.t, err)
	// A port may outlast its closing for a moment: a shim that this process is starting has a copy of it.
	deadline := time.Now().Add(time.Minute)
	for tick := time.Tick(10 * time.Millisecond); ; <-tick {
		started, err := manager.Start(settings, slog.New(slog.DiscardHandler))
		if !errors.Is(err, syscall.EADDRINUSE) || time.Now().After(deadline) {
			must(f.t, err)
			f.manager = started
			return
		}
	}
}

func (f *faulty) relay(l net.Listener, to string) {
	for {
		caller, err := l.Accept()
		if err != nil {
			return
		}
		go func() {
			defer caller.Close()
			callee, err := net.Dial("tcp", to)
			if err != nil {
				return
			}
			go func() {
				_, _ = io.Copy(callee, caller)
				callee.Close()
			}()
			for buffer := make([]byte, 4096); ; {
				n, err := callee.Read(buffer)
				if err != nil || f.loseNext.CompareAndSwap(true, false) {
					return
				}
				_, _ = caller.Write(buffer[:n]) // if the caller is gone, the next read fails
			}
		}()
	}
}

func TestStartWhoseAnswerIsLostRunsOnce(t *testing.T) {
	f := startFaulty(t)
	a := register(t, f.dir)
	must(t, a.Start(a.grant(appmaster.Request{}).ID, shell("exec sleep 1000")))
	next[appmaster.Started](a) // so the next answer on the connection is the one to a start

	runs, gate := filepath.Join(f.dir, "runs"), filepath.Join(f.dir, "gate")
	must(t, syscall.Mkfifo(gate, 0o600))
	c := a.grant(appmaster.Request{})
	f.loseNext.Store(true)
	must(t, a.Start(c.ID, shell("echo >>"+runs+"; read line <"+gate)))
	next[appmaster.Started](a)
	must(t, os.WriteFile(gate, []byte("\n"), 0))
	if e := next[appmaster.Ended](a); e.Exit != 0 || f.loseNext.Load() {
		t.Errorf("got %+v; an answer is still to be lost: %v", e, f.loseNext.Load())
	}
	if got, _ := os.ReadFile(runs); len(got) != 1 {
		t.Errorf("the command ran %d times", len(got))
	}
	a.finish()
}

func TestManagerRestarts(t *testing.T) {
	f := startFaulty(t)
	a := register(t, f.dir)
	running, unstarted := a.grant(appmaster.Request{}), a.grant(appmaster.Request{})
	must(t, a.Start(running.ID, shell("exec sleep 1000")))
	next[appmaster.Started](a)

	must(t, f.manager.Close())
	_, err := a.Ask(appmaster.Request{Size: small, Count: 1})
	must(t, err)
	f.startManager()
	next[appmaster.Granted](a)

	must(t, a.Start(unstarted.ID, shell("true")))
	if e := next[appmaster.Ended](a); e.ID != unstarted.ID || !e.Exit.Blameless() {
		t.Errorf("a forgotten grant ends as %+v", e)
	}
	a.Stop(running.ID)
	if e := next[appmaster.Ended](a); e.ID != running.ID || e.Exit != appmaster.ExitStopped {
		t.Errorf("got %+v", e)
	}
	a.finish()
}

func TestContainerThatBothDaemonsForgetEnds(t *testing.T) {
	f := startFaulty(t)
	a := register(t, f.dir)
	c := a.grant(appmaster.Request{})
	must(t, a.Start(c.ID, shell("exec sleep 1000")))
	next[appmaster.Started](a)

	must(t, f.manager.Close())
	must(t, f.node.Shutdown())
	f.config.Set("yarn.nodemanager.recovery.dir", filepath.Join(f.dir, "blank"))
	f.startNode()
	f.startManager()
	if e := next[appmaster.Ended](a); e.ID != c.ID || e.Exit != appmaster.ExitAborted {
		t.Errorf("got %+v", e)
	}
	a.finish()
}
