package appmaster_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/bobbin-cluster/bobbin/appmaster"
	"github.com/bobbin-cluster/bobbin/client"
	"github.com/bobbin-cluster/bobbin/internal/local"
	"github.com/bobbin-cluster/bobbin/internal/local/folder"
)

// TestMain gives the tests and the example a cluster of two nodes in two racks.
func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "appmaster-")
	if err != nil {
		log.Fatal(err)
	}
	cluster, err := local.Start(context.Background(), local.Options{
		Dir: folder.Folder(dir), Nodes: 2, Racks: 2, Node: client.Resources{MemoryMB: 1024, VCores: 8}, RandomPorts: true,
	})
	if err != nil {
		log.Fatal(err)
	}
	os.Setenv("YARN_CONF_DIR", cluster.Dir.Conf())
	m.Run()
	if err := errors.Join(cluster.Stop(), os.RemoveAll(dir)); err != nil {
		log.Fatal(err)
	}
}

var small = client.Resources{MemoryMB: 128}

// application is an unmanaged one, with both its client and its master.
type application struct {
	*appmaster.Master
	t      *testing.T
	ctx    context.Context
	client *client.Client
}

func register(t *testing.T, confDir string) application {
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	t.Cleanup(cancel)
	cluster, err := client.Open(client.Config{ConfDir: confDir})
	must(t, err)
	t.Cleanup(cluster.Close)
	app, err := cluster.Submit(ctx, client.Application{Name: t.Name(), Tags: []string{strings.ToLower(t.Name())}, Unmanaged: true})
	must(t, err)
	master, err := appmaster.Register(ctx, appmaster.Config{ConfDir: confDir, Unmanaged: app, Host: "127.0.0.1", Port: 7})
	must(t, err)
	t.Cleanup(master.Close)
	return application{Master: master, t: t, ctx: ctx, client: cluster}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// next wants an event of one type, passing over Started unless that is the type.
func next[E appmaster.Event](a application) E {
	a.t.Helper()
	for {
		event, err := a.Next(a.ctx)
		must(a.t, err)
		if e, ok := event.(E); ok {
			return e
		}
		if _, ok := event.(appmaster.Started); !ok {
			a.t.Fatalf("got %#v, want %T", event, *new(E))
		}
	}
}

func (a application) grant(r appmaster.Request) appmaster.Granted {
	a.t.Helper()
	r.Size, r.Count = small, 1
	request, err := a.Ask(r)
	must(a.t, err)
	granted := next[appmaster.Granted](a)
	if granted.Request != request {
		a.t.Fatalf("got %+v for request %d", granted, request)
	}
	return granted
}

func (a application) finish() {
	a.t.Helper()
	must(a.t, a.Finish(a.ctx, client.Succeeded, ""))
}

func shell(script string) client.Command { return client.Command{Args: []string{"sh", "-c", script}} }

func TestContainerLife(t *testing.T) {
	a := register(t, "")
	c := a.grant(appmaster.Request{})
	if err := a.Resize(c.ID, client.Resources{MemoryMB: 512}); err == nil {
		t.Error("a container was resized before its start")
	}
	must(t, a.Start(c.ID, shell("echo up; exec sleep 1000")))
	next[appmaster.Started](a)
	if err := a.Start(c.ID, shell("true")); err == nil {
		t.Error("a container was started twice")
	}
	r, w := io.Pipe()
	go func() {
		w.CloseWithError(a.client.CopyLogs(a.ctx, client.LogCopy{Container: c.Container, Files: map[string]io.Writer{"stdout": w}, Follow: true}))
	}()
	var word string
	if _, err := fmt.Fscanln(r, &word); word != "up" {
		t.Fatalf("followed %q, %v", word, err)
	}

	for _, memoryMB := range []int64{512, 256} {
		must(t, a.Resize(c.ID, client.Resources{MemoryMB: memoryMB}))
		if e := next[appmaster.Resized](a); e.Err != nil || e.Size.MemoryMB != memoryMB {
			t.Errorf("got %+v, want %d MB", e, memoryMB)
		}
	}
	a.Stop(c.ID)
	if e := next[appmaster.Ended](a); e.Exit != appmaster.ExitStopped {
		t.Errorf("got %+v", e)
	}
	if rest, err := io.ReadAll(r); len(rest) > 0 || err != nil {
		t.Errorf("the log ends with %q, %v", rest, err)
	}

	a.Release(a.grant(appmaster.Request{}).ID)
	a.Stop(a.grant(appmaster.Request{}).ID)
	next[appmaster.Ended](a)

	must(t, a.Finish(a.ctx, client.Failed, "on purpose"))
	report, err := a.client.Wait(a.ctx, a.App())
	if err != nil || report.State != client.StateFinished || report.Outcome != client.Failed || !strings.Contains(report.Diagnostics, "on purpose") {
		t.Errorf("got %+v, %v", report, err)
	}
	if _, err := a.Next(a.ctx); !errors.Is(err, appmaster.ErrClosed) {
		t.Errorf("Next gives %v after Finish", err)
	}
}

func TestPlacement(t *testing.T) {
	a := register(t, "")
	nodes, err := a.client.Nodes(a.ctx)
	must(t, err)
	for _, node := range nodes {
		for _, r := range []appmaster.Request{{Racks: []string{node.Rack}}, {Racks: []string{node.Rack}, Strict: true}} {
			if c := a.grant(r); c.Node != node.ID {
				t.Errorf("%+v was placed on %s, want %s", r, c.Node, node.ID)
			}
		}
	}
	a.grant(appmaster.Request{Hosts: []string{"127.0.0.1"}, Strict: true})
	a.Blacklist(nodes[0].Rack)
	for range 3 {
		if c := a.grant(appmaster.Request{}); c.Node == nodes[0].ID {
			t.Errorf("%s is blacklisted", c.Node)
		}
	}
	a.finish()
}

func TestImpossibleRequestSparesTheOthers(t *testing.T) {
	a := register(t, "")
	request, err := a.Ask(appmaster.Request{Size: client.Resources{MemoryMB: a.Largest().MemoryMB + 1}, Count: 1})
	must(t, err)
	if e := next[appmaster.Rejected](a); e.Request != request || !strings.Contains(e.Err.Error(), "maximum-allocation-mb") {
		t.Errorf("got %+v", e)
	}
	for _, bad := range []appmaster.Request{{Size: small}, {Count: 1}, {Size: small, Count: 1, Strict: true}, {Size: small, Count: 1, Racks: []string{"r"}}} {
		if _, err := a.Ask(bad); err == nil {
			t.Errorf("%+v is accepted", bad)
		}
	}
	a.grant(appmaster.Request{})
	a.finish()
}

func TestKilledMasterIsTold(t *testing.T) {
	a := register(t, "")
	listed, err := a.client.List(a.ctx, client.Filter{States: []client.State{client.StateRunning}, Tags: []string{strings.ToLower(t.Name())}})
	if err != nil || len(listed) != 1 || listed[0].ID != a.App() || listed[0].Port != 7 {
		t.Errorf("listed %+v, %v", listed, err)
	}
	must(t, a.client.Kill(a.ctx, a.App(), "enough"))
	if event, err := a.Next(a.ctx); err == nil || a.ctx.Err() != nil {
		t.Errorf("got %v, %v", event, err)
	}
	if report, err := a.client.Report(a.ctx, a.App()); err != nil || report.State != client.StateKilled || !strings.Contains(report.Diagnostics, "enough") {
		t.Errorf("got %+v, %v", report, err)
	}
	if _, err := a.client.Report(a.ctx, "application_1_0001"); !errors.Is(err, client.ErrNotFound) {
		t.Errorf("got %v for an unknown application", err)
	}
}
