package launch

import "strings"

// Words returns the arguments from which [Build] made a command, given what the
// second shell would see. It gives up on any other text, and on a word with
// control characters, so that a shell has nothing to add to what it returns.
func Words(command string) (args []string, ok bool) {
	start := commandLine(nil)
	rest, ok := strings.CutPrefix(command, commandLine([]string{NodeBobbin}))
	if ok {
		args = []string{NodeBobbin}
	} else if rest, ok = strings.CutPrefix(command, start); !ok {
		return nil, false
	}
	for rest != "" {
		var arg string
		arg, rest = unquoteWord(rest[1:])
		args = append(args, arg)
	}
	return args, len(args) > 0 && commandLine(args) == command
}

// unquoteWord need be right only about what [word] writes.
func unquoteWord(text string) (arg, rest string) {
	var b strings.Builder
	quoted := false
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '\'':
			quoted = !quoted
		case c == ' ' && !quoted:
			return b.String(), text[i:]
		case c == '\\' && !quoted:
			b.WriteByte('\'')
			i++
		default:
			b.WriteByte(c)
		}
	}
	return b.String(), ""
}
