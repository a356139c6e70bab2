package service

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/bobbin-cluster/bobbin/client"
	"github.com/bobbin-cluster/bobbin/internal/frameworks/service/core"
	"github.com/bobbin-cluster/bobbin/internal/frameworks/service/spec"
)

// Report is how a service stands. Where Hadoop's status has a field, the name is the same.
type Report struct {
	Name        string            `json:"name"`
	Version     string            `json:"version"`
	ID          client.AppID      `json:"id"`
	State       core.State        `json:"state"`
	Diagnostics string            `json:"diagnostics"`
	Quicklinks  map[string]string `json:"quicklinks"`
	Components  []Component       `json:"components"`
}

// Component is a part of a [Report].
type Component struct {
	Name       string      `json:"name"`
	Count      int         `json:"number_of_containers"`
	Ready      int         `json:"number_of_ready_containers"`
	Containers []Container `json:"containers"`
}

// Container is an instance in a [Report].
type Container struct {
	Name        string             `json:"component_instance_name"`
	State       core.Phase         `json:"state"`
	Version     string             `json:"version"`
	ID          client.ContainerID `json:"id"`
	Node        string             `json:"node"`
	Host        string             `json:"bare_host"`
	IP          string             `json:"ip"`
	Ports       map[string]int     `json:"ports"`
	LaunchTime  int64              `json:"launch_time"` // in milliseconds
	Restarts    int                `json:"restarts"`
	Diagnostics string             `json:"diagnostics"`
}

// Report returns how a service stands.
func (c Control) Report(ctx context.Context, name string) (Report, error) {
	r, err := c.read(ctx, name)
	return r.report(), err
}

// Await returns how a service stands once it is stable, or never will be without help.
// If ctx ends first, the last report comes with the error.
func (c Control) Await(ctx context.Context, name string) (last Report, _ error) {
	for {
		r, err := c.read(ctx, name)
		if err != nil {
			return last, err
		}
		if last = r.report(); last.State == core.Stable || last.State == core.UpgradeHalted || !r.running() {
			return last, nil
		}
		// Whichever note there is to wait on: the application's end changes neither.
		awaited, wait := r.statusNote, time.Second
		if awaited.Revision == 0 || r.status.State.Ended() {
			awaited, wait = r.definitionNote, 100*time.Millisecond
		}
		if _, err := c.Cluster.ReadNote(ctx, awaited, wait); err != nil {
			return last, err
		}
	}
}

// Lookup returns the hosts of a component's ready instances, with a port's number if one is named.
func (c Control) Lookup(ctx context.Context, name, component, port string) (addresses []string, _ error) {
	r, err := c.read(ctx, name)
	if err != nil {
		return nil, err
	}
	target, err := r.Current.Find(component)
	part := spec.Host
	if err == nil && port != "" {
		part, err = spec.Addresses, target.CheckPort(port)
	}
	for _, i := range r.status.Instances {
		if address := i.Address(part, port); i.Component == component && i.Phase == core.Ready && address != "" && r.running() {
			addresses = append(addresses, address)
		}
	}
	return addresses, err
}

func (r *record) state() (state core.State, diagnostics string) {
	switch status := r.status; {
	case status.State.Ended():
		return status.State, status.Diagnostics
	case r.app.State == client.StateFailed:
		return core.Failed, r.app.Diagnostics
	case !r.running():
		return core.Stopped, r.app.Diagnostics
	case r.app.State != client.StateRunning || status.Run == "":
		return core.Accepted, r.app.Diagnostics
	// What follows is for a definition that the master has yet to see.
	case status.Generation != r.Generation && r.Previous == nil:
		return core.CancelUpgrading, ""
	case status.Generation != r.Generation:
		return core.Upgrading, ""
	case status.Edit != r.Edit && status.State == core.Stable:
		return core.Flex, ""
	case status.Halted != "":
		return status.State, fmt.Sprintf("%s\nUpgrade again, or go back with `bobbin service upgrade --cancel %s`.", status.Halted, r.Current.Name)
	default:
		return status.State, ""
	}
}

func (r *record) report() Report {
	report := Report{Name: r.Current.Name, Version: r.Current.Version, ID: r.App, Quicklinks: map[string]string{}}
	report.State, report.Diagnostics = r.state()
	report.Diagnostics = strings.TrimSpace(report.Diagnostics)
	if r.running() {
		report.Quicklinks = r.status.Quicklinks(&r.Current)
	}
	index := map[string]int{}
	add := func(name string, count int) {
		index[name] = len(report.Components)
		report.Components = append(report.Components, Component{Name: name, Count: count, Containers: []Container{}})
	}
	for _, c := range r.Current.Components {
		add(c.Name, c.Count)
	}
	for _, i := range r.status.Instances {
		if !r.running() && i.Phase != core.Done && i.Phase != core.GaveUp {
			continue
		}
		if _, known := index[i.Component]; !known { // an upgrade is dropping it
			add(i.Component, 0)
		}
		c := &report.Components[index[i.Component]]
		if c.Containers = append(c.Containers, containerOf(i)); i.Phase == core.Ready {
			c.Ready++
		}
	}
	return report
}

func containerOf(i core.Instance) Container {
	c := Container{Name: i.Name(), State: i.Phase, Version: i.Version, ID: i.Container, Restarts: max(i.Starts-1, 0), Diagnostics: i.Note}
	if i.Container != "" {
		c.Node, c.Host, c.IP, c.Ports = i.Node, i.Host(), i.IP, i.Ports
	}
	if !i.Since.IsZero() {
		c.LaunchTime = i.Since.UnixMilli()
	}
	return c
}
