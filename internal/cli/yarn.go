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

	"github.com/spf13/cobra"

	"github.com/bobbin-cluster/bobbin/internal/hadoop/conf"
	"github.com/bobbin-cluster/bobbin/internal/remote"
	"github.com/bobbin-cluster/bobbin/internal/text"
)

// codeYarnFailure is the -1 with which Hadoop's commands exit.
const codeYarnFailure = 255

// errTold fails a yarn command that has printed its own message.
var errTold = exitError{code: codeYarnFailure}

// yarnCall is one use of such a command.
type yarnCall struct {
	ctx     context.Context
	cmd     *cobra.Command
	config  *conf.Config
	cluster *remote.Cluster
	values  map[string][]string
	out     *bufio.Writer // keeps the first error for Flush
}

// asYarn completes a command that takes the yarn command's options, which
// cobra's own parser would read as bundles of letters.
func asYarn(cmd *cobra.Command, options ...option) *cobra.Command {
	options = append(options, everyCommandsOptions...)
	cmd.DisableFlagParsing, cmd.ValidArgsFunction = true, completeOptions(options)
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
		call := &yarnCall{ctx: cmd.Context(), cmd: cmd, values: values, out: bufio.NewWriter(cmd.OutOrStdout())}
		if err = call.run(action.do); err != nil && !errors.Is(err, errTold) {
			return exitError{codeYarnFailure, err}
		}
		return err
	}
	return cmd
}

func (c *yarnCall) run(action func(*yarnCall) error) (err error) {
	if c.config, err = loadConfig(c.generic()); err != nil {
		return err
	}
	if c.cluster, err = remote.Open(remote.Options{Config: c.config, OnOutage: tellOfOutage}); err != nil {
		return err
	}
	defer c.cluster.Close()
	return errors.Join(action(c), c.out.Flush())
}

func openCluster(confDir string) (*remote.Cluster, error) {
	return remote.Open(remote.Options{ConfDir: confDir, OnOutage: tellOfOutage})
}

func tellOfOutage(err error) {
	if err != nil {
		complain(fmt.Errorf("waiting for the ResourceManager to come back: %w", err))
	}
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

func (c *yarnCall) refuseUnknown(kind string, id fmt.Stringer) error {
	return c.refuse("%s with id '%v' doesn't exist in RM or Timeline Server.", kind, id)
}

func writeJSON(w io.Writer, value any) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	return encoder.Encode(value)
}

// nonNil keeps an empty list from being null in JSON.
func nonNil[T any](list []T) []T { return append([]T{}, list...) }
