// Package master is a service's ApplicationMaster: it gives package core its
// cluster and its clock. It has no port. Clients steer it by the service's
// definition, and learn from its status, which are both notes with the manager.
package master

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"os"
	"time"

	"github.com/bobbin-cluster/bobbin/appmaster"
	"github.com/bobbin-cluster/bobbin/client"
	"github.com/bobbin-cluster/bobbin/internal/frameworks/service/core"
)

// Command is the hidden bobbin command that calls [Run], with a service's name and its run.
const Command = "service-master"

// maxBatch is how many inputs may share one write of the status.
const maxBatch = 1024

type master struct {
	am      *appmaster.Master
	cluster *client.Client
	log     *slog.Logger
	tokens  []byte // for instances

	// inputs holds what other goroutines have for the loop, which alone touches the rest.
	inputs   chan func(now time.Time)
	fail     context.CancelCauseFunc
	run      string
	service  *core.Service
	status   client.Note
	replaced bool // by another run, to which the status now belongs
	requests map[core.Ticket]appmaster.RequestID
	tickets  map[appmaster.RequestID]core.Ticket
	phases   map[string]core.Phase // as last logged
}

// Run returns nil once the service has ended, and the manager has been told. After
// an error the cluster starts another master, which takes the instances over.
func Run(ctx context.Context, name, run string) (err error) {
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	m := &master{
		log: slog.New(slog.NewTextHandler(os.Stderr, nil)), inputs: make(chan func(time.Time), maxBatch), fail: fail, run: run,
		requests: map[core.Ticket]appmaster.RequestID{}, tickets: map[appmaster.RequestID]core.Ticket{},
	}
	if m.tokens, err = tokensForInstances(); err != nil {
		return err
	}
	if m.cluster, err = client.Open(client.Config{AsApp: true}); err != nil {
		return err
	}
	defer m.cluster.Close()
	if m.am, err = appmaster.Register(ctx, appmaster.Config{}); err != nil {
		return err
	}
	defer m.am.Close()

	note, err := m.cluster.ReadNote(ctx, client.Note{Name: core.DefinitionPrefix + name}, 0)
	if err != nil {
		return err
	}
	if m.status, err = m.cluster.ReadNote(ctx, client.Note{Name: core.StatusPrefix + name}, 0); err != nil {
		return err
	}
	definition, err1 := core.Decode[core.Definition](note.Value)
	status, err2 := core.Decode[core.Status](m.status.Value)
	if err := errors.Join(err1, err2); err != nil {
		return err
	}
	m.service, m.replaced = core.New(time.Now(), run, definition, status, rand.Uint64()), definition.Run != run
	go m.followDefinition(ctx, note)
	go m.followCluster(ctx)
	return m.loop(ctx)
}

func (m *master) loop(ctx context.Context) error {
	for {
		effects, wake := m.service.Step(time.Now())
		status := m.service.Status()
		// A container that started unrecorded would be a stranger to the next master.
		if err := m.save(ctx, status); err != nil {
			return fmt.Errorf("storing the service's status: %w", err)
		}
		m.report(status)
		for _, effect := range effects {
			if _, last := effect.(core.Finish); last {
				return m.finish(ctx, status)
			}
			if err := m.apply(ctx, effect); err != nil {
				return err
			}
		}
		if err := m.await(ctx, wake); err != nil {
			return err
		}
	}
}

// await takes the inputs that there are, once there is one or it is time to wake.
func (m *master) await(ctx context.Context, wake time.Time) error {
	var alarm <-chan time.Time
	if !wake.IsZero() {
		alarm = time.After(time.Until(wake))
	}
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-alarm:
	case input := <-m.inputs:
		input(time.Now())
	}
	for range len(m.inputs) {
		(<-m.inputs)(time.Now())
	}
	return nil
}

func (m *master) send(ctx context.Context, input func(now time.Time)) {
	select {
	case m.inputs <- input:
	case <-ctx.Done():
	}
}

func (m *master) save(ctx context.Context, status core.Status) error {
	encoded, err := core.Encode(status)
	for err == nil && !m.replaced && !bytes.Equal(encoded, m.status.Value) {
		next := m.status
		next.Value = encoded
		if m.status, err = m.am.WriteNote(ctx, next); errors.Is(err, client.ErrConflict) { // with the last word of an earlier master
			m.status, err = m.cluster.ReadNote(ctx, client.Note{Name: next.Name}, 0)
		}
	}
	return err
}

func (m *master) followDefinition(ctx context.Context, seen client.Note) {
	for seen.Revision != 0 { // without one, the service is ending
		note, err := m.cluster.ReadNote(ctx, seen, time.Minute)
		if err == nil && note.Revision == seen.Revision {
			continue
		} else if err != nil {
			m.fail(fmt.Errorf("reading the service's definition: %w", err))
			return
		}
		seen = note
		definition, err := core.Decode[core.Definition](note.Value)
		if err != nil {
			m.log.Error("the service goes on as it was defined before", "error", err)
			continue
		}
		m.send(ctx, func(time.Time) {
			m.replaced = definition.Run != m.run
			m.service.Define(definition)
		})
	}
}

// report logs what has changed, and gives the share of ready instances as the progress.
func (m *master) report(status core.Status) {
	phases, ready := map[string]core.Phase{}, 0
	for _, i := range status.Instances {
		if phases[i.Name()] = i.Phase; m.phases[i.Name()] != i.Phase {
			m.log.Info(i.Name()+" is "+string(i.Phase), "version", i.Version, "container", i.Container, "node", i.Node, "note", i.Note)
		}
		if i.Phase == core.Ready || i.Phase == core.Done {
			ready++
		}
	}
	m.phases = phases
	m.am.SetProgress(float32(ready) / float32(max(len(phases), 1)))
}

func (m *master) finish(ctx context.Context, status core.Status) error {
	if status.State == core.Failed {
		return m.am.Finish(ctx, client.Failed, status.Diagnostics)
	}
	return m.am.Finish(ctx, client.Succeeded, status.Diagnostics)
}
