// Package workload reads what a simulation runs: a cluster's nodes, and the
// applications that are submitted to it. A file is either Bobbin's own YAML or
// a trace of Hadoop's Scheduler Load Simulator (SLS).
package workload

import (
	"errors"
	"fmt"
	"regexp"
	"time"

	"github.com/bobbin-cluster/bobbin/internal/hadoop/conf"
)

// Bounds on a workload, after each count is multiplied out.
const (
	MaxNodes = 100_000
	maxApps  = 200_000
	maxTasks = 20_000_000
	maxTime  = 365 * 24 * time.Hour

	maxTraceBytes = 512 << 20
	maxYAMLBytes  = 16 << 20 // YAML is parsed whole, and a trace one job at a time
)

// Workload is a cluster and its work. Copies of an application share their
// slices, so nothing in it may be altered.
type Workload struct {
	Nodes    []Node
	Apps     []App
	Tasks    int // in all applications
	Warnings []string
}

// Size is what a node offers or a container takes. Countable resources go by
// name, since each configuration numbers them in its own way.
type Size struct {
	MemoryMB, VCores int64
	Other            map[string]int64
}

// Node is one machine.
type Node struct {
	Host, Rack string
	Size       Size
	Label      string
	Shared     bool // its label is not exclusive
}

// App is one application.
type App struct {
	Name, User, Queue, Label string
	Groups                   []string
	Priority                 *int32
	Submit                   time.Duration // from the start of the simulation
	Lifetime, MaxWait        time.Duration // 0 leaves them to the queue
	Master                   *Size         // nil if it runs outside the cluster
	Stages                   [][]Tasks     // each starts when the one before it has finished
}

// Tasks is a number of like tasks.
type Tasks struct {
	Count             int
	Size              Size
	Shortest, Longest time.Duration
	Delay             time.Duration // from the start of their stage until they are asked for
	Priority          int32
	Label             string
	Hosts, Racks      []string // where they would like to run
	Strict            bool     // they run nowhere else
	Gang              bool
}

// Options say how to read a workload. Those about nodes override the file,
// unless they are zero.
type Options struct {
	Resources []string // the countable resources that may be named

	NodesFile                string // in the format of SLS
	Nodes, Racks             int
	NodeMemoryMB, NodeVCores int64
}

// defaultContainer is the size of a master or a task that gives none, as in SLS.
func defaultContainer() Size { return Size{MemoryMB: 1024, VCores: 1} }

// Load reads the workload at path. Its error lists the first few faults.
func Load(path string, options Options) (*Workload, error) {
	text, err := conf.ReadTextUpTo(path, maxTraceBytes)
	if err != nil {
		return nil, fmt.Errorf("cannot read the workload: %w", err)
	}
	r := &reader{Options: options, warned: map[string]bool{}}
	if options.NodesFile != "" {
		r.readNodesFile()
	}
	if r.file = path; isTrace(text) {
		r.readTrace(text)
	} else {
		r.readYAML(text)
	}
	switch {
	case len(r.faults) > 0:
		return nil, errors.Join(r.faults...)
	case len(r.Apps) == 0:
		return nil, fmt.Errorf("%s has no applications: list at least one", path)
	case len(r.Workload.Nodes) == 0:
		return nil, fmt.Errorf("%s has no nodes: list them there, or give --nodes or --nodes-file", path)
	}
	return &r.Workload, nil
}

// isTrace tells the formats apart. JSON is YAML too, so ours may come as JSON.
func isTrace(text string) bool {
	head := text[:min(len(text), 4096)]
	return regexp.MustCompile(`^\s*[{\[/]`).MatchString(head) &&
		!regexp.MustCompile(`^\s*\{\s*"?(applications|nodes)"?\s*:`).MatchString(head)
}
