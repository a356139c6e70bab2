package cli

import (
	"strings"
	"testing"

	"github.com/spf13/cobra"
)

func TestEveryCommandHasAnExample(t *testing.T) {
	for commands := []*cobra.Command{newRoot()}; len(commands) > 0; commands = append(commands[1:], commands[0].Commands()...) {
		if cmd := commands[0]; !strings.Contains(cmd.Example, cmd.CommandPath()) {
			t.Errorf("`%s --help` shows no use of it: %q", cmd.CommandPath(), cmd.Example)
		}
	}
}

func TestTheListedExamplesParse(t *testing.T) {
	for _, example := range examples {
		cmd, args, err := newRoot().Find(strings.Fields(example))
		if err == nil && !cmd.DisableFlagParsing {
			if err = cmd.ParseFlags(args); err == nil {
				err = cmd.ValidateArgs(cmd.Flags().Args())
			}
		}
		if err != nil || cmd.HasSubCommands() {
			t.Errorf("%s: found %s, %v", example, cmd.CommandPath(), err)
		}
	}
}
