package cli

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/bobbin-cluster/bobbin/internal/remote"
	"github.com/bobbin-cluster/bobbin/internal/text"
)

// codeYarnFailure is the -1 with which Hadoop's commands exit.
const codeYarnFailure = 255

// errTold fails a yarn command that has printed its own message.
var errTold = exitError{code: codeYarnFailure}

// option is a flag in the style of the yarn command: a long name after one dash.
type option struct {
	name  string
	value string // how help names its value: empty for none, in brackets if optional, ending in "..." for one or more
	help  string
	// do is set for an option that says what the command does, of which there
	// must be one. with names the other options that may go with it.
	do   func(*yarnCall) error
	with []string
}

var everyCommandsOptions = []option{
	{name: confFlag, value: "FOLDER", help: "folder of Hadoop configuration files"},
	{name: "json", help: "print JSON"},
	{name: "help", help: "print this help"},
}

// yarnCall is one use of such a command.
type yarnCall struct {
	ctx     context.Context
	cluster *remote.Cluster
	values  map[string][]string
	out     *bufio.Writer // keeps the first error for Flush
}

// asYarn completes a command that takes the yarn command's options, which
// cobra's own parser would read as bundles of letters.
func asYarn(cmd *cobra.Command, options ...option) *cobra.Command {
	options = append(options, everyCommandsOptions...)
	cmd.DisableFlagParsing = true
	cmd.SetUsageFunc(func(cmd *cobra.Command) error { return printOptions(cmd, options) })
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		values, err := parseOptions(args, options)
		if _, help := values["help"]; help {
			return cmd.Help()
		}
		var action option
		if err == nil {
			action, err = chooseAction(values, options)
		}
		if err != nil {
			return exitError{codeYarnFailure, fmt.Errorf("%w\nSee `%s -help`", err, cmd.CommandPath())}
		}
		call := &yarnCall{ctx: cmd.Context(), values: values, out: bufio.NewWriter(cmd.OutOrStdout())}
		if call.cluster, err = openCluster(call.value(confFlag)); err == nil {
			defer call.cluster.Close()
			err = action.do(call)
			err = errors.Join(err, call.out.Flush())
		}
		if err != nil && !errors.Is(err, errTold) {
			return exitError{codeYarnFailure, err}
		}
		return err
	}
	return cmd
}

func openCluster(confDir string) (*remote.Cluster, error) {
	return remote.Open(remote.Options{ConfDir: confDir, OnOutage: func(err error) {
		if err != nil {
			complain(fmt.Errorf("waiting for the ResourceManager to come back: %w", err))
		}
	}})
}

// parseOptions takes one dash or two, any case, and a value after a space or "=".
func parseOptions(args []string, options []option) (map[string][]string, error) {
	isValue := func(arg string) bool { return len(arg) < 2 || arg[0] != '-' || arg[1] >= '0' && arg[1] <= '9' }
	values := map[string][]string{}
	for len(args) > 0 {
		name, inline, hasInline := strings.Cut(strings.TrimLeft(args[0], "-"), "=")
		i := slices.IndexFunc(options, func(o option) bool { return strings.EqualFold(o.name, name) || name == "h" && o.name == "help" })
		if i < 0 || isValue(args[0]) {
			return values, fmt.Errorf("unexpected argument %q", args[0])
		}
		o := options[i]
		var given []string
		if args = args[1:]; hasInline {
			given = []string{inline}
		}
		for o.value != "" && len(args) > 0 && isValue(args[0]) && (given == nil || strings.HasSuffix(o.value, "...")) {
			given, args = append(given, args[0]), args[1:]
		}
		if (o.value == "") != (given == nil) && !strings.HasPrefix(o.value, "[") {
			return values, fmt.Errorf("write -%s", strings.TrimSpace(o.name+" "+o.value))
		}
		values[o.name] = append(values[o.name], given...)
	}
	return values, nil
}

func chooseAction(values map[string][]string, options []option) (option, error) {
	given := func(o option) bool { _, ok := values[o.name]; return ok }
	i := slices.IndexFunc(options, func(o option) bool { return o.do != nil && given(o) })
	if i < 0 {
		var names []string
		for _, o := range options {
			if o.do != nil {
				names = append(names, "-"+o.name)
			}
		}
		return option{}, fmt.Errorf("say what to do, with %s", strings.Join(names, ", "))
	}
	action := options[i]
	for _, o := range options[:len(options)-len(everyCommandsOptions)] {
		if given(o) && o.name != action.name && !slices.Contains(action.with, o.name) {
			return option{}, fmt.Errorf("-%s does not go with -%s", o.name, action.name)
		}
	}
	return action, nil
}

func printOptions(cmd *cobra.Command, options []option) error {
	w := tabwriter.NewWriter(cmd.OutOrStderr(), 0, 0, 3, ' ', 0)
	fmt.Fprintf(w, "Usage:\n  %s OPTION...\n\nExamples:\n%s\n\nOptions:\n", cmd.CommandPath(), cmd.Example)
	for _, o := range options {
		fmt.Fprintf(w, "  -%s %s\t%s\n", o.name, o.value, o.help)
	}
	return w.Flush()
}

func (c *yarnCall) has(name string) bool { _, ok := c.values[name]; return ok }

// value returns an option's last value, or "".
func (c *yarnCall) value(name string) string {
	if values := c.values[name]; len(values) > 0 {
		return values[len(values)-1]
	}
	return ""
}

// list returns the items of an option's values, which commas may part.
func (c *yarnCall) list(name string) (items []string) {
	for item := range strings.SplitSeq(strings.Join(c.values[name], ","), ",") {
		if item = strings.TrimSpace(item); item != "" && !slices.Contains(items, item) {
			items = append(items, item)
		}
	}
	return items
}

// printf prints text, unless JSON was asked for. No string among the arguments
// can break a row or reach the terminal as a command.
func (c *yarnCall) printf(format string, args ...any) {
	if c.has("json") {
		return
	}
	for i, arg := range args {
		switch arg := arg.(type) {
		case paragraph:
			args[i] = text.Block(string(arg))
		case string:
			args[i] = text.Line(arg)
		case fmt.Stringer:
			args[i] = text.Line(arg.String())
		}
	}
	fmt.Fprintf(c.out, format, args...)
}

// paragraph is text that printf lets run over several lines.
type paragraph string

// field prints one line of a report.
func (c *yarnCall) field(name string, value any) { c.printf("\t%s : %v\n", name, value) }

// printJSON prints a value if JSON was asked for.
func (c *yarnCall) printJSON(value any) error {
	if !c.has("json") {
		return nil
	}
	return writeJSON(c.out, value)
}

// refuse fails the command with one of Hadoop's messages. Scripts look for those
// on standard output, unless they asked for JSON there.
func (c *yarnCall) refuse(format string, args ...any) error {
	if c.has("json") {
		complain(fmt.Errorf(format, args...))
	}
	c.printf(format+"\n", args...)
	return errTold
}

func writeJSON(w io.Writer, value any) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	return encoder.Encode(value)
}

// nonNil keeps an empty list from being null in JSON.
func nonNil[T any](list []T) []T { return append([]T{}, list...) }
