// Package builtin holds the jobs that come with Bobbin.
package builtin

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/bobbin-cluster/bobbin/internal/frameworks/mapreduce/input"
	"github.com/bobbin-cluster/bobbin/internal/frameworks/mapreduce/task"
	"github.com/bobbin-cluster/bobbin/internal/storage"
)

// Job is a built-in job.
type Job struct {
	Name     string
	Operands string // for its usage line
	Summary  string

	fewest, most int // operands; most is 0 for any number
	// configure turns the operands into keys.
	configure func(keys map[string]string, operands []string) error
	program   func(task.Config) (task.Program, error)
}

// Jobs returns them all.
func Jobs() []Job {
	return []Job{
		{"wordcount", "IN... OUT", "Count the words in text files", 2, 0, configureFiles, wordCount},
		{"grep", "IN OUT REGEX [GROUP]", "Count the matches of a regular expression, the commonest first", 3, 4, configureGrep, grep},
		{"sort", "IN... OUT", "Sort the lines of text files by their bytes", 2, 0, configureFiles, sortLines},
		{"teragen", "ROWS OUT", "Write random records of 100 bytes for terasort", 2, 2, configureTeraGen, teraGen},
		{"terasort", "IN OUT", "Sort records of 100 bytes by their first 10", 2, 2, configureFiles, teraSort},
		{"teravalidate", "IN OUT", "Check the order and the checksum of terasort's output", 2, 2, configureTeraValidate, teraValidate},
		{"pi", "MAPS SAMPLES", "Estimate pi, from so many samples in each map", 2, 2, configurePi, pi},
	}
}

// Parse reads -D options and operands. It returns flag.ErrHelp if they ask for help.
func (j Job) Parse(args []string) (task.Command, error) {
	c := task.Command{Kind: j.Name}
	operands, err := c.Parse(args, nil)
	if err != nil {
		return task.Command{}, err
	}
	if n := len(operands); n < j.fewest || j.most > 0 && n > j.most {
		return task.Command{}, fmt.Errorf("%s takes %s, but was given %q", j.Name, j.Operands, operands)
	}
	c.Default(task.NameKey, j.Name)
	return c, j.configure(c.Keys, operands)
}

// Program returns the program of the job with a name.
func Program(name string, c task.Config) (task.Program, error) {
	for _, j := range Jobs() {
		if j.Name == name {
			return j.program(c)
		}
	}
	return task.Program{}, fmt.Errorf("no built-in job is called %q", name)
}

// configureFiles takes inputs, and then the output. Unlike streaming's, an input is not a list.
func configureFiles(keys map[string]string, operands []string) error {
	last := len(operands) - 1
	var inputs []string
	for _, location := range operands[:last] {
		inputs = append(inputs, strings.ReplaceAll(location, ",", `\,`))
	}
	keys[task.InputKey] = task.JoinInputs(inputs...)
	return setOutput(keys, operands[last])
}

func setOutput(keys map[string]string, output string) error {
	if strings.TrimSpace(output) == "" {
		return errors.New("OUT is empty; it must name a folder")
	}
	keys[task.OutputKey] = output
	return nil
}

// planRanges divides the numbers below total among maps that read no file. Each
// number counts as unitBytes of input, so that much work is not taken for a small job.
func planRanges(total, maps, unitBytes int64) func(context.Context, task.Config, *storage.Mounts) (task.Layout, error) {
	return func(context.Context, task.Config, *storage.Mounts) (task.Layout, error) {
		layout := input.Layout{Uncombined: int(maps), TotalBytes: total * unitBytes}
		var first int64
		for i := range maps {
			n := total / maps
			if i < total%maps {
				n++
			}
			layout.Splits = append(layout.Splits, input.Split{Parts: []input.Part{{Offset: first, SizeBytes: n}}})
			first += n
		}
		return task.Layout{Layout: layout}, nil
	}
}

// concatenate is the Format of records that are written as they were read.
func concatenate(dst, key, value []byte) []byte { return append(append(dst, key...), value...) }
