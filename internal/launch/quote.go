package launch

import (
	"fmt"
	"strings"
	"unicode/utf8"
)

// A node first replaces Hadoop's placeholders ({{X}}, <LOG_DIR>, <CPS> and so
// on) in the text of a launch, and then runs this script:
//
//	export NAME="VALUE"
//	exec /bin/bash -c "COMMAND"
//
// So a value passes through one pair of double quotes, and a command through
// those and then through a second shell. Both must be valid UTF-8 for Java.

// Only Bobbin's nodes set BOBBIN_BIN. Hadoop's have no bobbin to run, and would
// put a command's output among the chatter of their own script.
const (
	nodeBobbin = `"${BOBBIN_BIN:?is not set, because this is a NodeManager of Hadoop and the application needs one of Bobbin}"`
	redirect   = `[ "$BOBBIN_BIN" ] || exec >>"${LOG_DIRS%%,*}/stdout" 2>>"${LOG_DIRS%%,*}/stderr";`
)

// commandLine returns the text that the second shell must see to run args.
// With exec, a name such as "echo" or "time" means the program and not bash's
// own, and no shell stays between the node and the program.
func commandLine(args []string) string {
	words := []string{redirect, "exec", "--"}
	for i, arg := range args {
		if i == 0 && arg == NodeBobbin {
			words = append(words, nodeBobbin)
		} else {
			words = append(words, word(arg))
		}
	}
	return strings.Join(words, " ")
}

// word quotes one argument for bash.
func word(arg string) string {
	switch {
	case arg != "" && !strings.ContainsFunc(arg, special):
		return arg
	case utf8.ValidString(arg) && !strings.ContainsFunc(arg, control):
		return "'" + strings.ReplaceAll(arg, "'", `'\''`) + "'"
	}
	var b strings.Builder
	for i := range len(arg) {
		if c := arg[i]; c < ' ' || c > '~' || c == '\'' || c == '\\' {
			fmt.Fprintf(&b, `\x%02x`, c)
		} else {
			b.WriteByte(c)
		}
	}
	return "$'" + b.String() + "'"
}

func special(r rune) bool {
	return (r < 'a' || r > 'z') && (r < 'A' || r > 'Z') && (r < '0' || r > '9') && !strings.ContainsRune("-_./:=,+@%", r)
}

func control(r rune) bool { return r < ' ' && r != '\n' && r != '\t' || r == 0x7f }

// insideQuotes returns what must stand between the script's double quotes for
// them to yield text.
func insideQuotes(text string) string {
	var b strings.Builder
	for i := 0; i < len(text); {
		r, size := utf8.DecodeRuneInString(text[i:])
		switch {
		case strings.ContainsRune("\\\"$`", r):
			b.WriteByte('\\')
			b.WriteRune(r)
		case control(r) || r == utf8.RuneError && size == 1:
			fmt.Fprintf(&b, `"$'\x%02x'"`, text[i])
		default:
			b.WriteRune(r)
		}
		if i += size; i < len(text) && startsPlaceholder(r, text[i]) {
			b.WriteString(`""`) // nothing to the shell, but it hides the placeholder
		}
	}
	return b.String()
}

func startsPlaceholder(r rune, next byte) bool {
	return (r == '{' || r == '}') && rune(next) == r || r == '<' && next >= 'A' && next <= 'Z'
}
