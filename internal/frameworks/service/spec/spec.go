// Package spec says what a service is made of, and reads that from a Yarnfile: the
// JSON of YARN Services.
package spec

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/bobbin-cluster/bobbin/client"
)

// MaxInstances bounds a service, whose status must fit in one note.
const MaxInstances = 1000

// Service is a Yarnfile with its defaults and inheritance worked out.
type Service struct {
	Name, Version string
	Queue         string            `json:",omitempty"`
	Lifetime      time.Duration     `json:",omitempty"`
	Quicklinks    map[string]string `json:",omitempty"`
	Components    []Component       // each after those that it depends on

	MasterMemoryMB      int64
	MasterAttempts      int
	MasterFailureWindow time.Duration
	RecoveryTimeout     time.Duration // for a new master to hear of the last one's containers
	UpgradeTimeout      time.Duration // for an instance that was replaced to become ready
}

// Component is a number of instances that are alike.
type Component struct {
	Name         string
	Count        int
	Dependencies []string `json:",omitempty"`
	Dominant     bool     `json:",omitempty"` // the service ends when it does
	Readiness    Readiness
	Restart      Restart
	Template
}

// Template is the part of a component that only a new container can take up.
type Template struct {
	Program
	Size  client.Resources
	Label string  `json:",omitempty"`
	Apart []Apart `json:",omitempty"`
}

// Program is what runs in an instance's container. Its texts hold ${...} references.
type Program struct {
	Command   string
	Env       map[string]string `json:",omitempty"`
	Ports     []string          `json:",omitempty"` // names, for each of which an instance is given a number
	Files     []File            `json:",omitempty"`
	Downloads []Download        `json:",omitempty"`
}

// Download is a file that nodes fetch.
type Download struct {
	client.File
	Source string // as the Yarnfile has it until it is resolved; then a URL, or a path of the client's
}

// Apart keeps an instance away from those of some components.
type Apart struct {
	Components []string
	Rack       bool `json:",omitempty"` // from their racks, and not only their nodes
}

// Readiness says when an instance is ready. With neither Port nor URL, that is
// once it has run for Uptime.
type Readiness struct {
	Port, URL                 string `json:",omitempty"`
	MinStatus, MaxStatus      int    `json:",omitempty"`
	Uptime, Interval, Timeout time.Duration
}

// Restart says what follows an instance's exit.
type Restart struct {
	Policy     Policy
	MaxDelay   time.Duration // to which the pause between failures grows
	ResetAfter time.Duration // an instance that ran for so long starts with no failures
	MoveAfter  int           // failures in a row, after which it no longer returns to its node
	// The service fails with more than Threshold failures of the component within Window. 0 is no limit.
	Threshold int `json:",omitempty"`
	Window    time.Duration
}

// Policy says after which exits an instance runs again.
type Policy string

// The policies.
const (
	Always    Policy = "ALWAYS"
	OnFailure Policy = "ON_FAILURE"
	Never     Policy = "NEVER"
)

// Component returns the component with a name, or nil. A nil service has none.
func (s *Service) Component(name string) *Component {
	if s != nil {
		if i := slices.IndexFunc(s.Components, func(c Component) bool { return c.Name == name }); i >= 0 {
			return &s.Components[i]
		}
	}
	return nil
}

// Digest differs between templates that differ.
func (t Template) Digest() string { return DigestOf(t) }

// DigestOf returns a short fingerprint of plain data.
func DigestOf[T Template | Values](data T) string {
	encoded, _ := json.Marshal(data) // neither type holds anything that could fail
	sum := sha256.Sum256(encoded)
	return fmt.Sprintf("%x", sum[:8])
}

// InstanceName returns the name of a component's instance, as in "web-0".
func InstanceName(component string, index int) string { return fmt.Sprintf("%s-%d", component, index) }
