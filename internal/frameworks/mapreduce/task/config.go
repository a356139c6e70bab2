package task

import (
	"fmt"
	"strings"

	"github.com/bobbin-cluster/bobbin/internal/frameworks/mapreduce/counter"
	"github.com/bobbin-cluster/bobbin/internal/frameworks/mapreduce/input"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/conf"
)

// The keys that a command line or a submitter sets.
const (
	NameKey    = "mapreduce.job.name"
	InputKey   = input.PathsKey // see JoinInputs
	OutputKey  = "mapreduce.output.fileoutputformat.outputdir"
	ReducesKey = "mapreduce.job.reduces"

	separatorKey = "mapreduce.output.textoutputformat.separator"
	compressKey  = "mapreduce.output.fileoutputformat.compress"
	codecKey     = "mapreduce.output.fileoutputformat.compress.codec"
	sortMBKey    = "mapreduce.task.io.sort.mb"
	factorKey    = "mapreduce.task.io.sort.factor"
	fetchersKey  = "mapreduce.reduce.shuffle.parallelcopies"
	localReadKey = "bobbin.mapreduce.shuffle.read-locally"

	maxReduces = 100_000
	maxSortMB  = 2047
)

// Config is what a job's keys mean to its tasks.
type Config struct {
	Keys         *conf.Config
	Name         string
	Inputs       []string // as typed; the Layout has them in full
	Output       string   // as typed; empty if the job writes nothing
	Reduces      int
	CounterLimit int
	Separator    []byte // between the key and the value of an output line

	reading     input.Settings
	codec       codec
	sortMB      int // 0 to go by the container's size
	mergeFactor int
	fetchers    int
	readLocally bool
}

// LoadConfig reads and checks a job's keys.
func LoadConfig(keys *conf.Config) (Config, error) {
	r := keys.Reader()
	c := Config{
		Keys:         keys,
		Name:         r.String(NameKey, ""),
		Output:       r.String(OutputKey, ""),
		Reduces:      int(r.Int(ReducesKey, 1, 0, maxReduces)),
		CounterLimit: int(r.Int(counter.LimitKey, counter.DefaultLimit, 0, 10_000)),

		reading:     input.LoadSettings(r),
		codec:       loadCodec(r),
		sortMB:      int(r.Int(sortMBKey, 0, 1, maxSortMB)),
		mergeFactor: int(r.Int(factorKey, 500, 2, 100_000)),
		fetchers:    int(r.Int(fetchersKey, 5, 1, 1000)),
		readLocally: r.Bool(localReadKey, true),
	}
	c.Inputs = c.reading.Paths
	c.reading.Delimiter = c.Exact(input.DelimiterKey, "")
	c.Separator = c.Exact(separatorKey, "\t")
	return c, r.Err()
}

// Exact returns a value in which spaces count, such as a separator.
func (c Config) Exact(key, def string) []byte {
	if !c.Keys.Reader().Has(key) {
		return []byte(def)
	}
	p, _ := c.Keys.Lookup(key)
	return []byte(p.Value)
}

// JoinInputs returns the value of InputKey for some locations or globs. Each may
// itself be a list.
func JoinInputs(locations ...string) string { return strings.Join(locations, ",") }

// PartName returns the name of a task's file in the output folder.
func (c Config) PartName(index int) string {
	return fmt.Sprintf("part-%05d%s", index, c.codec.extension)
}

// InputFormat returns how to read the job's input.
func (c Config) InputFormat(recordBytes, maxBytes int) input.Format {
	return input.Format{Settings: c.reading, RecordBytes: recordBytes, MaxBytes: maxBytes}
}
