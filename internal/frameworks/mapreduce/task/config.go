package task

import (
	"fmt"
	"strings"

	"github.com/bobbin-cluster/bobbin/internal/frameworks/mapreduce/counter"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/conf"
)

// The keys that a command line or a submitter sets.
const (
	NameKey    = "mapreduce.job.name"
	InputKey   = "mapreduce.input.fileinputformat.inputdir" // locations, parted by commas: see JoinInputs
	OutputKey  = "mapreduce.output.fileoutputformat.outputdir"
	ReducesKey = "mapreduce.job.reduces"
)

// Config is what a job's keys mean to its tasks.
type Config struct {
	Keys         *conf.Config
	Name         string
	Inputs       []string // as typed; the Layout has them in full
	Output       string   // as typed; empty if the job writes nothing
	Reduces      int
	CounterLimit int
}

// LoadConfig reads and checks a job's keys.
func LoadConfig(keys *conf.Config) (Config, error) {
	r := keys.Reader()
	c := Config{
		Keys:         keys,
		Name:         r.String(NameKey, ""),
		Inputs:       r.Strings(InputKey),
		Output:       r.String(OutputKey, ""),
		Reduces:      int(r.Int(ReducesKey, 1, 0, 100_000)),
		CounterLimit: int(r.Int(counter.LimitKey, counter.DefaultLimit, 0, 10_000)),
	}
	return c, r.Err()
}

// JoinInputs returns the value of InputKey for some locations or globs.
func JoinInputs(locations ...string) string { return strings.Join(locations, ",") }

// PartName returns the name of a task's file in the output folder.
func (c Config) PartName(index int) string { return fmt.Sprintf("part-%05d", index) }
