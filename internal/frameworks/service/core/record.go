package core

import (
	"encoding/json"
	"fmt"
	"net"
	"time"

	"github.com/bobbin-cluster/bobbin/client"
	"github.com/bobbin-cluster/bobbin/internal/frameworks/service/spec"
)

// A service has two notes with the manager: its definition, which only clients
// write, and its status, which only its master does.
const (
	DefinitionPrefix = "service/"
	StatusPrefix     = "service-status/"
)

// Definition is what a service should be.
type Definition struct {
	Current spec.Service
	// Previous is the last version that was in place everywhere, if an upgrade has
	// replaced it. A cancelled upgrade makes it Current again.
	Previous   *spec.Service `json:",omitempty"`
	Generation int           // counts upgrades and their cancellations
	Edit       int           // counts every change

	// Run differs each time that the service is started. The master of any other run must end.
	Run     string
	App     client.AppID `json:",omitempty"` // of the run, once it is submitted
	Stopped bool         `json:",omitempty"`
	// Shipped holds the files that were uploaded with the run. No others can join them.
	Shipped []client.File `json:",omitempty"`
}

// Status is what a service is. It is all that a new master needs to take over.
type Status struct {
	Run         string
	Edit        int // of the definition that it follows
	State       State
	Diagnostics string `json:",omitempty"`
	Generation  int    // of that definition
	Settled     bool   // every instance has been brought to the generation
	Halted      string `json:",omitempty"` // why that has stopped halfway
	Instances   []Instance
}

// State is how a service stands. All but UpgradeHalted are Hadoop's.
type State string

// The states.
const (
	Accepted        State = "ACCEPTED" // it waits for its master
	Started         State = "STARTED"  // some instances are not ready
	Stable          State = "STABLE"
	Flex            State = "FLEX"
	Upgrading       State = "UPGRADING"
	UpgradeHalted   State = "UPGRADE_HALTED"
	CancelUpgrading State = "CANCEL_UPGRADING"
	Stopped         State = "STOPPED"
	Succeeded       State = "SUCCEEDED"
	Failed          State = "FAILED"
)

// Ended reports whether the state is one with no master.
func (s State) Ended() bool { return s == Stopped || s == Succeeded || s == Failed }

// Instance is one of a component's copies. It outlives its containers.
type Instance struct {
	Component string
	Index     int
	Phase     Phase
	Since     time.Time `json:",omitzero"` // when its last container started
	Note      string    `json:",omitempty"`

	Container client.ContainerID `json:",omitempty"`
	// Its address is kept between containers, and is the first choice for the next.
	Node, IP string         `json:",omitempty"`
	Ports    map[string]int `json:",omitempty"`

	Version string `json:",omitempty"`
	Digest  string `json:",omitempty"` // of its template
	Peers   string `json:",omitempty"` // a digest of the addresses that it was started with

	Starts    int       `json:",omitempty"`
	Failures  int       `json:",omitempty"` // in a row
	NotBefore time.Time `json:",omitzero"`
	OnTrial   time.Time `json:",omitzero"` // since when it is being replaced, until it is ready
}

// Phase is where an instance is in its life.
type Phase string

// The phases.
const (
	Waiting  Phase = "WAITING"  // for its dependencies, a pause or room
	Placed   Phase = "PLACED"   // it has a container, and waits for others' addresses
	Starting Phase = "STARTING" // its node has yet to answer
	Unready  Phase = "RUNNING_BUT_UNREADY"
	Ready    Phase = "READY"
	Stopping Phase = "STOPPING"
	Done     Phase = "SUCCEEDED"
	GaveUp   Phase = "FAILED"
)

// Name returns the instance's name.
func (i *Instance) Name() string { return spec.InstanceName(i.Component, i.Index) }

// Host returns the host of its node.
func (i *Instance) Host() string { return hostOf(i.Node) }

func hostOf(node string) string {
	host, _, _ := net.SplitHostPort(node)
	return host
}

// running reports whether a process of the instance may exist.
func (i *Instance) running() bool { return i.Container != "" && i.Phase != Placed }
func (i *Instance) good() bool    { return i.Phase == Ready || i.Phase == Done }
func (i *Instance) final() bool   { return i.Phase == Done || i.Phase == GaveUp }

// Record is what passes between the bobbins of clients, masters and nodes, whose versions may differ.
type Record interface {
	Definition | Status | Launch
}

const format = 1

type envelope[T any] struct {
	Format int
	Record T
}

// Encode returns a record as it is stored.
func Encode[R Record](record R) ([]byte, error) { return json.Marshal(envelope[R]{format, record}) }

// Decode is the inverse of [Encode]. No data is the zero record.
func Decode[R Record](data []byte) (record R, err error) {
	if len(data) == 0 {
		return record, nil
	}
	var e envelope[json.RawMessage]
	if err = json.Unmarshal(data, &e); err == nil && e.Format != format {
		return record, fmt.Errorf("the service is recorded in format %d, but this bobbin reads format %d: use the same version everywhere", e.Format, format)
	} else if err == nil {
		err = json.Unmarshal(e.Record, &record)
	}
	if err != nil {
		return record, fmt.Errorf("the service's record is damaged: %w", err)
	}
	return record, nil
}
