package task

import (
	"errors"
	"flag"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/bobbin-cluster/bobbin/internal/hadoop/conf"
)

// Command is a job as a command line gave it.
type Command struct {
	// Kind names the Program: streaming.Kind or a built-in's name.
	Kind string
	// Keys override the configuration. They hold the job's name, inputs and output.
	Keys map[string]string
	// Files and Archives go to each task's working folder. Each is a location as it
	// was typed, with an optional #name. One without a scheme is a local file.
	Files, Archives []string
	// Warnings are for standard error.
	Warnings []string
}

// Option is a flag of a Command, in Hadoop's style: one dash, and then its values.
type Option struct {
	Switch bool // it takes no value
	Many   bool // it takes each word up to the next flag
	Set    func(value string) error
}

// Parse reads Hadoop's generic options and some more, in any order, and returns
// the other words. It returns flag.ErrHelp if they ask for help.
func (c *Command) Parse(args []string, more map[string]Option) (operands []string, err error) {
	if c.Keys == nil {
		c.Keys = map[string]string{}
	}
	options := map[string]Option{
		"D":        {Set: c.Define},
		"conf":     {Set: c.include},
		"fs":       {Set: func(uri string) error { return c.Define("fs.defaultFS=" + uri) }},
		"files":    {Set: func(list string) error { return appendList(&c.Files, list) }},
		"archives": {Set: func(list string) error { return appendList(&c.Archives, list) }},
		"libjars":  Refused("Bobbin's own MapReduce runs no Java"),
		"jt":       Refused("the cluster is the one in HADOOP_CONF_DIR"),
		"help":     {Switch: true, Set: func(string) error { return flag.ErrHelp }},
	}
	options["h"] = options["help"]
	maps.Copy(options, more)

	for len(args) > 0 {
		word := args[0]
		args = args[1:]
		if word == "--" {
			return append(operands, args...), nil
		}
		if !isFlag(word) {
			operands = append(operands, word)
			continue
		}
		name, value, attached := strings.Cut(strings.TrimPrefix(word[1:], "-"), "=")
		if name != "D" && word[1] == 'D' {
			name, value, attached = "D", word[2:], true
		}
		option, known := options[name]
		values := []string{value}
		switch {
		case !known:
			return nil, unknownFlag(name, options)
		case attached || option.Switch:
		case len(args) == 0:
			return nil, fmt.Errorf("-%s needs a value", name)
		default:
			n := 1
			for option.Many && n < len(args) && !isFlag(args[n]) {
				n++
			}
			values, args = args[:n], args[n:]
		}
		for _, value := range values {
			if err := option.Set(value); err != nil {
				return nil, fmt.Errorf("-%s: %w", name, err)
			}
		}
	}
	return operands, nil
}

// Refused returns an option of Hadoop's that Bobbin does not have.
func Refused(reason string) Option {
	return Option{Switch: true, Set: func(string) error { return errors.New("not supported: " + reason) }}
}

func isFlag(word string) bool { return len(word) > 1 && word[0] == '-' }

func unknownFlag(name string, options map[string]Option) error {
	if near := conf.Nearest(name, slices.Values(slices.Sorted(maps.Keys(options)))); near != "" {
		return fmt.Errorf("unknown flag %q; did you mean -%s?", "-"+name, near)
	}
	return fmt.Errorf("unknown flag %q", "-"+name)
}

// Define sets a key, from key=value.
func (c *Command) Define(pair string) error {
	key, value, ok := strings.Cut(pair, "=")
	if key = conf.Trim(key); !ok || key == "" {
		return fmt.Errorf("%q is not key=value", pair)
	}
	c.Keys[CanonicalKey(key)] = value
	return nil
}

// include takes the keys of an XML file, except those that are set already.
func (c *Command) include(path string) error {
	file := conf.New()
	if err := file.AddFile(path); err != nil {
		return err
	}
	for _, p := range file.All() {
		c.Default(CanonicalKey(p.Key), p.Value)
	}
	return nil
}

// Default sets a key, unless it is set.
func (c *Command) Default(key, value string) {
	if _, set := c.Keys[key]; !set {
		c.Keys[key] = value
	}
}

func appendList(to *[]string, list string) error {
	for item := range strings.SplitSeq(list, ",") {
		if item = strings.TrimSpace(item); item == "" {
			return fmt.Errorf("%q has an empty name", list)
		}
		*to = append(*to, item)
	}
	return nil
}
