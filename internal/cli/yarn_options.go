package cli

import (
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"
)

// option is a flag in the style of the yarn command: a long name after one dash.
type option struct {
	name  string
	alias string
	value string // how help names its value: empty for none, in brackets if optional, ending in "..." or with a space for several
	help  string
	// do is set for an option that says what the command does, of which there
	// must be one. with names the other options that may go with it. A command
	// that does only one thing has that in an option with no name.
	do   func(*yarnCall) error
	with []string

	complete completer // offers its values
	refusal  string    // set for an option of Hadoop's that Bobbin cannot honour, to say why
}

const (
	noFederation = "Bobbin has no federation"
	noAttributes = "Bobbin has no node attributes: use node labels"
)

const defineOption = "D"

var everyCommandsOptions = []option{
	{name: confFlag, value: "PATH", help: "folder of Hadoop configuration files, or one more such file"},
	{name: defineOption, value: "KEY=VALUE", help: "override a key of the configuration"},
	{name: "fs", value: "URI", help: "override fs.defaultFS"},
	{name: "jt", value: "HOST:PORT", help: "override yarn.resourcemanager.address"},
	{name: "json", help: "print JSON"},
	{name: "help", alias: "h", help: "print this help"},
}

func (o option) takesSeveral() bool {
	return strings.HasSuffix(o.value, "...") || strings.Contains(o.value, " ")
}

func isValue(arg string) bool { return len(arg) < 2 || arg[0] != '-' || arg[1] >= '0' && arg[1] <= '9' }

// findOption takes one dash or two, any case, and a value after "=".
func findOption(arg string, options []option) (option, bool) {
	name, _, _ := strings.Cut(strings.TrimLeft(arg, "-"), "=")
	i := slices.IndexFunc(options, func(o option) bool { return strings.EqualFold(o.name, name) || strings.EqualFold(o.alias, name) })
	if i < 0 || name == "" || isValue(arg) {
		return option{}, false
	}
	return options[i], true
}

func parseOptions(args []string, options []option) (map[string][]string, error) {
	values := map[string][]string{}
	for len(args) > 0 {
		o, found := findOption(args[0], options)
		if pair, ok := strings.CutPrefix(args[0], "-"+defineOption); ok && !found && strings.Contains(pair, "=") { // Java's -Dkey=value
			values[defineOption], args = append(values[defineOption], pair), args[1:]
			continue
		}
		if !found {
			return values, fmt.Errorf("unexpected argument %q", args[0])
		} else if o.refusal != "" {
			return values, fmt.Errorf("-%s is not supported: %s", o.name, o.refusal)
		}
		var given []string
		if _, inline, ok := strings.Cut(args[0], "="); ok {
			given = []string{inline}
		}
		for args = args[1:]; o.value != "" && len(args) > 0 && isValue(args[0]) && (given == nil || o.takesSeveral()); {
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
	i := slices.IndexFunc(options, func(o option) bool { return o.do != nil && (given(o) || o.name == "") })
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
		if given(o) && action.name != "" && o.name != action.name && !slices.Contains(action.with, o.name) {
			return option{}, fmt.Errorf("-%s does not go with -%s", o.name, action.name)
		}
	}
	return action, nil
}

// offered leaves out the options that nobody should type.
func offered(options []option) []option {
	return slices.DeleteFunc(slices.Clone(options), func(o option) bool { return o.name == "" || o.refusal != "" })
}

func printOptions(cmd *cobra.Command, options []option) error {
	w := tabwriter.NewWriter(cmd.OutOrStderr(), 0, 0, 3, ' ', 0)
	fmt.Fprintf(w, "Usage:\n  %s OPTION...\n\nExamples:\n%s\n\nOptions:\n", cmd.CommandPath(), cmd.Example)
	for _, o := range offered(options) {
		names := strings.TrimSuffix("-"+o.name+", -"+o.alias, ", -")
		fmt.Fprintf(w, "  %s %s\t%s\n", names, o.value, o.help)
	}
	return w.Flush()
}
