package run

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/bobbin-cluster/bobbin/client"
)

const (
	// MasterCommand is the hidden bobbin command that calls [Master].
	MasterCommand = "run-master"
	// MasterMemoryMB is what a job's master asks for.
	MasterMemoryMB = 128

	// The client's bobbin and the node's may differ, so the spec and the events
	// that pass between them carry this.
	formatVersion = 1
	// The command travels as the master's own arguments, and its variables as
	// the master's under a prefix, because JSON cannot hold arbitrary bytes.
	specVariable   = "BOBBIN_RUN_SPEC"
	variablePrefix = "BOBBIN_RUN_ENV_"
)

// Spec is a job as the user describes it.
type Spec struct {
	Plan
	Command  client.Command
	Size     client.Resources // of each task
	Name     string
	Queue    string
	Label    string
	Priority *int
	MaxWait  time.Duration // for the first task to start; 0 for no limit
	Attached bool          // a client reads the output, and tasks must not outrun it
	Portable *Portable     // nil if it runs only on Bobbin's nodes
}

type versionedSpec struct {
	Version int
	Spec
}

// Application returns what to submit to run the job. It gets a single attempt:
// a second master could not know which tasks had run, and would repeat them.
func (s Spec) Application(shipment *client.Shipment) (client.Application, error) {
	master := client.Command{Args: append([]string{client.NodeBobbin, MasterCommand}, s.Command.Args...), Env: map[string]string{}}
	size := client.Resources{MemoryMB: MasterMemoryMB}
	if s.Portable != nil {
		master.Args[0], master.Files, size.MemoryMB = "./"+programName, []client.File{s.Portable.Program}, portableMasterMemoryMB
	}
	for name, value := range s.Command.Env {
		master.Env[variablePrefix+name] = value
	}
	s.Command = client.Command{Files: s.Command.Files}
	encoded, err := json.Marshal(versionedSpec{formatVersion, s})
	master.Env[specVariable] = string(encoded)
	return client.Application{
		Name: s.Name, Type: "BOBBIN", Queue: s.Queue, Priority: s.Priority, Label: s.Label, MaxWait: s.MaxWait,
		Master: master, MasterSize: size, MaxAttempts: 1, Shipment: shipment,
	}, err
}

// receiveSpec is the inverse of [Spec.Application], in the master's container.
func receiveSpec(args []string) (Spec, error) {
	var s versionedSpec
	if err := json.Unmarshal([]byte(os.Getenv(specVariable)), &s); err != nil {
		return Spec{}, fmt.Errorf("%s is started by `bobbin run`, which sets %s: %w", MasterCommand, specVariable, err)
	}
	if s.Version != formatVersion {
		return Spec{}, fmt.Errorf("the job is in format %d, but this node's bobbin reads format %d: use the same version on both", s.Version, formatVersion)
	}
	s.Command.Args, s.Command.Env = args, map[string]string{}
	for _, entry := range os.Environ() {
		if variable, ok := strings.CutPrefix(entry, variablePrefix); ok {
			name, value, _ := strings.Cut(variable, "=")
			s.Command.Env[name] = value
		}
	}
	return s.Spec, nil
}
