//go:build compat

package compat

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/bobbin-cluster/bobbin/internal/load"
	"github.com/bobbin-cluster/bobbin/internal/resource"
)

// demand is a file of testdata/sharing, whose README describes it.
type demand struct {
	steps []func(*trial)
	apps  []appDemand
	idle  bool // a limit is meant to leave room unused
}

// appDemand is an application, and what the configuration should give it.
type appDemand struct {
	load.Job
	tasks int
	want  holding
}

func readDemand(t *testing.T, path string) *demand {
	t.Helper()
	text, err := os.ReadFile(path)
	must(t, err)
	d := &demand{}
	for line := range strings.Lines(string(text)) {
		line, _, _ = strings.Cut(line, "#")
		if words := strings.Fields(line); len(words) > 0 {
			if err := d.add(words[0], words[1:]); err != nil {
				t.Fatalf("%s: %q: %v", path, line, err)
			}
		}
	}
	return d
}

func (d *demand) add(verb string, words []string) error {
	f := newFields(words)
	switch verb {
	case "label":
		name, exclusive := f.text("name", ""), f.text("exclusive", "true") == "true"
		d.steps = append(d.steps, func(r *trial) { must(r.t, r.AddLabel(r.t.Context(), name, exclusive)) })
	case "nodes":
		count, machine := f.number("count", 4), load.Machine{Capacity: f.size(25), Label: f.text("label", "")}
		d.steps = append(d.steps, func(r *trial) { r.addNodes(count, machine) })
	case "app":
		size := f.size(1)
		a := appDemand{
			Job: load.Job{
				Name: fmt.Sprint("app", len(d.apps)+1), User: f.text("user", "ann"), Queue: f.text("queue", "default"),
				Label: f.text("label", ""), Priority: new(int32(f.number("priority", 0))), Master: size, Task: size,
			},
			tasks: f.number("tasks", 1000),
		}
		a.want = holding{queue: f.text("in", a.Queue), user: a.User, containers: f.number("holds", 0)}
		d.apps = append(d.apps, a)
		d.steps = append(d.steps, func(r *trial) { r.submit(a) })
	case "ask":
		d.steps = append(d.steps, (*trial).ask)
	case "churn":
		d.steps = append(d.steps, (*trial).churn)
	case "preempt":
		d.steps = append(d.steps, (*trial).preempt)
	case "idle":
		d.idle = true
	default:
		return fmt.Errorf("no such step as %s", verb)
	}
	return f.close()
}

// fields are the name=value words of one line.
type fields struct {
	unread map[string]string
	err    error
}

func newFields(words []string) *fields {
	f := &fields{unread: map[string]string{}}
	for _, word := range words {
		name, value, _ := strings.Cut(word, "=")
		f.unread[name] = value
	}
	return f
}

func (f *fields) text(name, def string) string {
	defer delete(f.unread, name)
	if value, ok := f.unread[name]; ok {
		return value
	}
	return def
}

func (f *fields) number(name string, def int) int {
	n, err := strconv.Atoi(f.text(name, strconv.Itoa(def)))
	if err != nil {
		f.err = err
	}
	return n
}

func (f *fields) size(def int) resource.Vector {
	return resource.Of(int64(f.number("gb", def))<<10, int64(f.number("vcores", def)))
}

func (f *fields) close() error {
	if len(f.unread) > 0 {
		return fmt.Errorf("no such fields as %v", f.unread)
	}
	return f.err
}
