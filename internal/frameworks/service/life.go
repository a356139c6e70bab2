package service

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"time"

	"github.com/bobbin-cluster/bobbin/client"
	"github.com/bobbin-cluster/bobbin/internal/frameworks/service/core"
	"github.com/bobbin-cluster/bobbin/internal/frameworks/service/master"
	"github.com/bobbin-cluster/bobbin/internal/frameworks/service/spec"
	"github.com/bobbin-cluster/bobbin/internal/remote"
)

// stopPatience is how long a master has to stop its components in order.
const stopPatience = time.Minute

// Launch defines a service and starts it. If the cluster refuses it, nothing is left.
func (c Control) Launch(ctx context.Context, s spec.Service) error {
	r := record{Definition: core.Definition{Current: s}, definitionNote: client.Note{Name: core.DefinitionPrefix + s.Name}}
	shipment, err := c.beginRun(ctx, &r)
	if err == nil {
		err = c.write(ctx, &r)
	}
	if errors.Is(err, client.ErrConflict) {
		return fmt.Errorf("there is a service named %s already: start it, upgrade it or destroy it", s.Name)
	} else if err != nil {
		return err
	}
	refused, err := c.submit(ctx, r, shipment)
	if refused {
		err = errors.Join(err, c.remove(ctx, r.definitionNote))
	}
	return err
}

// Start starts a service that has ended, as it was last defined.
func (c Control) Start(ctx context.Context, name string) error {
	var shipment *client.Shipment
	r, err := c.edit(ctx, name, func(r *record) (err error) {
		if r.running() {
			return fmt.Errorf("%s is running already, as %s", name, r.App)
		}
		shipment, err = c.beginRun(ctx, r)
		return err
	})
	if err == nil {
		_, err = c.submit(ctx, r, shipment)
	}
	return err
}

// beginRun readies a definition for a new application, whose shipment it returns.
func (c Control) beginRun(ctx context.Context, r *record) (*client.Shipment, error) {
	shipment, err := c.Cluster.NewShipment(ctx)
	if err != nil {
		return nil, err
	}
	r.Run, r.App, r.Stopped = rand.Text(), "", false
	if r.Shipped, err = c.Files.ship(ctx, &r.Current, shipment); err != nil || r.Previous == nil {
		return shipment, err
	}
	// The way back is worth having only with its files, and is no reason not to start.
	if more, err := c.Files.ship(ctx, r.Previous, shipment); err == nil {
		r.Shipped = append(r.Shipped, more...)
	} else {
		r.Previous = nil
	}
	return shipment, nil
}

// submit starts the run that is stored already, so that its master finds it.
func (c Control) submit(ctx context.Context, r record, shipment *client.Shipment) (refused bool, _ error) {
	s := r.Current
	app, err := c.Cluster.Submit(ctx, client.Application{
		Name: s.Name, Type: "yarn-service", Queue: s.Queue, Tags: []string{"name: " + s.Name}, Lifetime: s.Lifetime, Shipment: shipment,
		Master:      client.Command{Args: []string{client.NodeBobbin, master.Command, s.Name, r.Run}},
		MasterSize:  client.Resources{MemoryMB: s.MasterMemoryMB},
		MaxAttempts: s.MasterAttempts, FailureWindow: s.MasterFailureWindow, KeepContainers: true,
	})
	if err != nil && (app == "" || remote.Answered(err)) {
		return true, err
	}
	_, noting := c.edit(ctx, s.Name, func(now *record) error {
		if now.Run != r.Run {
			return fmt.Errorf("%s was started by another command at the same time", s.Name)
		}
		now.App = app
		return nil
	})
	return false, cmp.Or(err, noting)
}

// Stop returns once a service's application has ended. The definition stays.
func (c Control) Stop(ctx context.Context, name string) error {
	r, err := c.edit(ctx, name, func(r *record) error {
		r.Stopped = true
		return nil
	})
	if err != nil || !r.running() {
		return err
	}
	if r.app.State == client.StateRunning {
		patience, cancel := context.WithTimeout(ctx, stopPatience)
		defer cancel()
		if _, err := c.Cluster.Wait(patience, r.App); err == nil {
			return nil
		}
	}
	return c.Cluster.Kill(ctx, r.App, "The service was stopped.")
}

// Destroy stops a service and forgets it.
func (c Control) Destroy(ctx context.Context, name string) error {
	if err := c.Stop(ctx, name); err != nil {
		return err
	}
	r, err := c.read(ctx, name)
	if err != nil {
		return err
	} else if !r.Stopped {
		return fmt.Errorf("%s was started again meanwhile", name)
	}
	return c.remove(ctx, r.statusNote, r.definitionNote)
}

func (c Control) remove(ctx context.Context, notes ...client.Note) error {
	for _, note := range notes {
		note.Value = nil
		if _, err := c.Cluster.WriteNote(ctx, note); err != nil {
			return err
		}
	}
	return nil
}
