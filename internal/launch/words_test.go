package launch

import (
	"slices"
	"testing"

	"pgregory.net/rapid"
)

func TestWordsUndoesTheQuoting(t *testing.T) {
	text := rapid.StringOfN(rapid.RuneFrom([]rune("a-' \\\"$\n;é")), 0, 6, -1)
	rapid.Check(t, func(t *rapid.T) {
		args := rapid.SliceOfN(text, 1, 4).Draw(t, "args")
		if rapid.Bool().Draw(t, "the node's own") {
			args[0] = NodeBobbin
		}
		if got, ok := Words(commandLine(args)); !ok || !slices.Equal(got, args) {
			t.Fatalf("got %q (%v) from %s", got, ok, commandLine(args))
		}
	})
}

func TestWordsLeavesTheRestToAShell(t *testing.T) {
	start := commandLine(nil)
	for _, command := range []string{
		"", "true", start, start + "x", start + " a;b", start + " $HOME", start + " *", start + " a >b", start + " 'a", start + ` a\`, start + ` "a"`,
		commandLine([]string{"a", "\x01"}), commandLine([]string{NodeBobbin}) + "x",
	} {
		if args, ok := Words(command); ok {
			t.Errorf("%s was read as %q", command, args)
		}
	}
}
