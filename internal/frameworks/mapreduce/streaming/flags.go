// Package streaming runs commands as mappers and reducers, as Hadoop Streaming does.
package streaming

import (
	"errors"
	"flag"
	"fmt"
	"maps"
	"net/url"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/bobbin-cluster/bobbin/internal/frameworks/mapreduce/task"
)

// Kind is that of a streaming Command.
const Kind = "streaming"

// Usage describes the flags.
const Usage = `  -input PATH...        files, folders or globs to read; may be repeated
  -output DIR           the folder to write, which must not exist
  -mapper CMD           run on each input file or split, through no shell
  -combiner CMD         run on each map's sorted output
  -reducer CMD          run on each sorted partition; NONE for no sort and no reducers;
                        aggregate to total keys such as LongValueSum:NAME
  -numReduceTasks N     how many reducers, and so output files (default 1)
  -file FILE...         put local files in each task's working folder
  -files A,B#NAME       the same, for any file system
  -archives A,B#NAME    unpack archives there
  -cmdenv NAME=VALUE    set a variable for the commands
  -partitioner CLASS    HashPartitioner (default) or KeyFieldBasedPartitioner
  -inputformat CLASS    TextInputFormat (default) or KeyValueTextInputFormat
  -D KEY=VALUE          set a configuration key; -jobconf is the same
`

// The keys in which a command line reaches the tasks. Commands are URL-encoded,
// as Hadoop has them, which keeps ${...} in them from being expanded.
const (
	mapperKey       = "stream.map.streamprocessor"
	combinerKey     = "stream.combine.streamprocessor"
	reducerKey      = "stream.reduce.streamprocessor"
	partitionerKey  = "mapred.partitioner.class"
	inputFormatKey  = "mapred.input.format.class"
	outputFormatKey = "mapred.output.format.class"
	variablesKey    = "bobbin.mapreduce.streaming.environment" // a URL's query
)

// Parse reads Hadoop Streaming's flags. It returns flag.ErrHelp if they ask for help.
func Parse(args []string) (task.Command, error) {
	f := flags{Command: task.Command{Kind: Kind}, given: map[string]string{}, variables: url.Values{}}
	operands, err := f.Parse(args, f.options())
	if err != nil {
		return task.Command{}, err
	}
	if len(operands) > 0 {
		return task.Command{}, fmt.Errorf("unexpected argument %q; a command with arguments needs quotes, as in -mapper 'cut -f 2'", operands[0])
	}
	err = f.finish()
	return f.Command, err
}

type flags struct {
	task.Command
	inputs    []string
	variables url.Values
	given     map[string]string // by key: these outrank -D, wherever it stands
}

func (f *flags) options() map[string]task.Option {
	once := func(key string) task.Option {
		return task.Option{Set: func(value string) error {
			if _, twice := f.given[key]; twice {
				return errors.New("it is given twice")
			}
			if strings.TrimSpace(value) == "" {
				return errors.New("it is empty")
			}
			f.given[key] = strings.TrimSpace(value)
			return nil
		}}
	}
	list := func(to *[]string) task.Option {
		return task.Option{Many: true, Set: func(value string) error {
			if value == "" {
				return errors.New("it is empty")
			}
			*to = append(*to, value)
			return nil
		}}
	}
	return map[string]task.Option{
		"input":          list(&f.inputs),
		"output":         once(task.OutputKey),
		"mapper":         once(mapperKey),
		"combiner":       once(combinerKey),
		"reducer":        once(reducerKey),
		"numReduceTasks": once(task.ReducesKey),
		"partitioner":    once(partitionerKey),
		"inputformat":    once(inputFormatKey),
		"outputformat":   once(outputFormatKey),
		"file":           list(&f.Files),
		"cacheFile":      list(&f.Files),
		"cacheArchive":   list(&f.Archives),
		"cmdenv":         {Many: true, Set: f.setVariable},
		"jobconf":        {Many: true, Set: f.Define},
		"io":             {Set: func(format string) error { return f.Define(mapInputKey + "=" + format) }},
		"verbose":        {Switch: true, Set: func(string) error { return nil }},
		"info":           {Switch: true, Set: func(string) error { return flag.ErrHelp }},
		"inputreader":    task.Refused("records are lines, or end with textinputformat.record.delimiter"),
		"lazyOutput":     task.Refused("every task writes its part file, even an empty one"),
		"background":     task.Refused("run the command in the background instead"),
		"mapdebug":       task.Refused("the end of a failed command's standard error is shown without it"),
		"reducedebug":    task.Refused("the end of a failed command's standard error is shown without it"),
	}
}

func (f *flags) setVariable(pair string) error {
	name, value, ok := strings.Cut(pair, "=")
	if !ok || name == "" {
		return fmt.Errorf("%q is not NAME=VALUE", pair)
	}
	f.variables.Set(name, value)
	return nil
}

func (f *flags) finish() error {
	if len(f.inputs) == 0 {
		return errors.New("-input is required")
	}
	if f.given[task.OutputKey] == "" {
		return errors.New("-output is required")
	}
	if text, ok := f.given[task.ReducesKey]; ok {
		if n, err := strconv.Atoi(text); err != nil || n < 0 {
			return fmt.Errorf("-numReduceTasks: %q is not a whole number from 0 up", text)
		}
	}
	if f.given[reducerKey] == "NONE" {
		delete(f.given, reducerKey)
		f.given[task.ReducesKey] = "0"
	}
	for _, key := range []string{mapperKey, combinerKey, reducerKey} {
		if line, ok := f.given[key]; ok {
			f.given[key] = url.QueryEscape(f.useShipped(line))
		}
	}
	maps.Copy(f.Keys, f.given)
	f.Keys[task.InputKey] = task.JoinInputs(f.inputs...)
	if len(f.variables) > 0 {
		f.Keys[variablesKey] = f.variables.Encode()
	}
	f.Default(task.NameKey, "streamjob")
	if f.Keys[task.ReducesKey] == "0" && f.Keys[reducerKey]+f.Keys[combinerKey] != "" {
		f.Warnings = append(f.Warnings, "with 0 reducers, -reducer and -combiner are not run")
	}
	return nil
}

// useShipped points a command at the task's copy of its program, if it names the
// one that is sent by its path on this machine. Hadoop does the same.
func (f *flags) useShipped(line string) string {
	words := splitCommand(line)
	if len(words) == 0 {
		return line
	}
	program, err := filepath.Abs(words[0])
	if err != nil || !slices.ContainsFunc(f.Files, func(file string) bool {
		path, _ := filepath.Abs(file)
		return path == program
	}) {
		return line
	}
	return strings.Replace(line, words[0], filepath.Base(program), 1)
}
