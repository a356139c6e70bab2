// Package service runs long-lived programs on a cluster, from the Yarnfiles of
// YARN Services. This is the client's side, which only ever edits a service's
// definition: its master follows.
package service

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/bobbin-cluster/bobbin/client"
	"github.com/bobbin-cluster/bobbin/internal/frameworks/service/core"
	"github.com/bobbin-cluster/bobbin/internal/frameworks/service/instance"
	"github.com/bobbin-cluster/bobbin/internal/frameworks/service/master"
	"github.com/bobbin-cluster/bobbin/internal/frameworks/service/spec"
)

// Role returns what a command line asks of a container of a service, or nil if it is none.
func Role(args []string) func(context.Context) error {
	switch {
	case len(args) == 3 && args[0] == master.Command:
		return func(ctx context.Context) error { return master.Run(ctx, args[1], args[2]) }
	case len(args) == 1 && args[0] == instance.Command:
		return func(context.Context) error { return instance.Run() }
	}
	return nil
}

// Control acts on one user's services.
type Control struct {
	Cluster *client.Client
	User    string // empty for the caller, who alone can start a service or give it files
	Files   *Files
}

var errUnknown = errors.New("there is no such service: `bobbin service list` shows those that there are")

// record is all that the cluster knows of a service.
type record struct {
	core.Definition
	status                     core.Status   // of the definition's run, or else zero
	app                        client.Report // zero if the manager has none
	definitionNote, statusNote client.Note
}

func (r *record) running() bool { return r.app.ID != "" && !r.app.State.Ended() }

func (c Control) read(ctx context.Context, name string) (r record, err error) {
	if err := spec.CheckName(name); err != nil {
		return r, err
	}
	if r.definitionNote, err = c.Cluster.ReadNote(ctx, client.Note{User: c.User, Name: core.DefinitionPrefix + name}, 0); err != nil {
		return r, err
	} else if r.definitionNote.Revision == 0 {
		return r, fmt.Errorf("%s: %w", name, errUnknown)
	}
	if r.Definition, err = core.Decode[core.Definition](r.definitionNote.Value); err != nil {
		return r, fmt.Errorf("%s: %w", name, err)
	}
	if r.App != "" {
		if r.app, err = c.Cluster.Report(ctx, r.App); err != nil && !errors.Is(err, client.ErrNotFound) {
			return r, err
		}
	}
	// Read after the report, it has the last word of a master that has finished.
	if r.statusNote, err = c.Cluster.ReadNote(ctx, client.Note{User: c.User, Name: core.StatusPrefix + name}, 0); err != nil {
		return r, err
	}
	if r.status, err = core.Decode[core.Status](r.statusNote.Value); r.status.Run != r.Run {
		r.status = core.Status{}
	}
	return r, err
}

func (c Control) write(ctx context.Context, r *record) (err error) {
	if r.definitionNote.Value, err = core.Encode(r.Definition); err == nil {
		r.definitionNote, err = c.Cluster.WriteNote(ctx, r.definitionNote)
	}
	return err
}

// edit changes a definition, starting again if another client has changed it meanwhile.
func (c Control) edit(ctx context.Context, name string, change func(*record) error) (r record, err error) {
	for {
		if r, err = c.read(ctx, name); err == nil {
			err = change(&r)
		}
		if err == nil {
			err = c.write(ctx, &r)
		}
		if !errors.Is(err, client.ErrConflict) {
			return r, err
		}
	}
}

// Names lists the services in order.
func (c Control) Names(ctx context.Context) (names []string, err error) {
	notes, err := c.Cluster.Notes(ctx, c.User)
	for _, note := range notes {
		if name, ok := strings.CutPrefix(note, core.DefinitionPrefix); ok {
			names = append(names, name)
		}
	}
	return names, err
}
