package launch

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/bobbin-cluster/bobbin/internal/protocol"
)

const addOpens = "--add-opens=java.base/java.lang=ALL-UNNAMED " +
	"--add-exports=java.base/sun.net.dns=ALL-UNNAMED --add-exports=java.base/sun.net.util=ALL-UNNAMED"

// Bounds on a script that is evaluated without a shell. Its results travel in the shim's message.
const (
	maxPlainExports = 256
	maxPlainBytes   = 32 << 10
)

var (
	variableName = regexp.MustCompile(`^[A-Za-z_]\w*$`)
	// reference matches $NAME, ${NAME and ${#NAME, and an escape so as to step over it.
	reference = regexp.MustCompile(`(?s)\\.|\$(?:\{#?)?([A-Za-z_]\w*)`)
	// plainPart matches an escape, a backslash that escapes nothing, $NAME, ${NAME}, or quotes that close and open again.
	plainPart = regexp.MustCompile(`^(?:\\([$"\\\x60])|(\\[ -~])|\$([A-Za-z_]\w*)|\$\{([A-Za-z_]\w*)\}|"")`)
)

// script is the work of the first of the two shells that a command passes
// through. Values and the command are pasted unescaped between double quotes:
// that is what Hadoop does, and clients escape for exactly that.
type script struct {
	exports []protocol.Variable
	command string
}

func (l *Launcher) script(launch protocol.Launch, own []string, logDir string) (script, error) {
	command := l.expand(strings.Join(launch.Command, " "), logDir)
	if strings.TrimSpace(command) == "" {
		return script{}, errors.New("the container has no command")
	}
	if strings.Contains(command, "\x00") {
		return script{}, errors.New("the container's command holds a zero byte")
	}
	var exports []protocol.Variable
	for _, v := range forced(l.config.AdminEnv, launch.Env) {
		_, taken := lookup(own, v.Name)
		switch {
		case !variableName.MatchString(v.Name):
			return script{}, fmt.Errorf("%q cannot name an environment variable: use letters, digits and underscores, and no digit first", v.Name)
		case strings.Contains(v.Value, "\x00"):
			return script{}, fmt.Errorf("the variable %s holds a zero byte", v.Name)
		case !taken && v.Name != "JVM_PID" && v.Name != "BASH":
			exports = append(exports, protocol.Variable{Name: v.Name, Value: l.expand(v.Value, logDir)})
		}
	}
	return script{exports: inDependencyOrder(exports), command: command}, nil
}

const exportPID = `export JVM_PID="$$"; `

func (s script) text() []byte {
	text := []byte(exportPID + "set -o pipefail -e\n")
	for _, v := range s.exports {
		text = fmt.Appendf(text, "export %s=\"%s\"\n", v.Name, v.Value)
	}
	return fmt.Appendf(text, "exec \"$BASH\" -c \"%s\"\n", s.command)
}

// evaluate does the script's work without a shell, which would cost as much as
// the rest of a short container. It returns the second shell's command and
// environment, and gives up unless the script is small and plain.
func (s script) evaluate(env []string) (command string, after []string, ok bool) {
	if len(s.exports) > maxPlainExports {
		return "", nil, false
	}
	after, roomBytes := slices.Clone(env), maxPlainBytes
	for _, v := range s.exports {
		value, ok := unquote(v.Value, after, roomBytes-len(v.Name))
		if !ok {
			return "", nil, false
		}
		after, roomBytes = append(after, v.Name+"="+value), roomBytes-len(v.Name)-len(value)
	}
	command, ok = unquote(s.command, after, roomBytes)
	return command, after, ok
}

// unquote reads text as bash does between double quotes, if all that is special
// in it is backslashes and references to variables in env.
func unquote(text string, env []string, limitBytes int) (string, bool) {
	var out strings.Builder
	for out.Len() <= limitBytes {
		at := strings.IndexAny(text, "\\$\"`")
		if at < 0 {
			return out.String() + text, out.Len()+len(text) <= limitBytes
		}
		out.WriteString(text[:at])
		match := plainPart.FindStringSubmatch(text[at:])
		if match == nil {
			break
		}
		part, known := match[1]+match[2], true
		if name := match[3] + match[4]; name != "" {
			part, known = lookup(env, name) // any other may be one of bash's own
		}
		if !known {
			break
		}
		out.WriteString(part)
		text = text[at+len(match[0]):]
	}
	return "", false
}

// lookup finds a variable as bash would: the last of a name wins.
func lookup(env []string, name string) (string, bool) {
	for _, entry := range slices.Backward(env) {
		if key, value, _ := strings.Cut(entry, "="); key == name {
			return value, true
		}
	}
	return "", false
}

// expand replaces Hadoop's placeholders.
func (l *Launcher) expand(text, logDir string) string {
	for _, pair := range [...][2]string{{"<CPS>", ":"}, {"<ADD_OPENS>", l.addOpens}, {"{{", "$"}, {"}}", ""}, {"<LOG_DIR>", logDir}} {
		text = strings.ReplaceAll(text, pair[0], pair[1])
	}
	return text
}

// inDependencyOrder puts each variable after those that it refers to, and
// otherwise keeps the order. The last of a name wins.
func inDependencyOrder(variables []protocol.Variable) []protocol.Variable {
	waiting := make(map[string]string, len(variables))
	for _, v := range variables {
		waiting[v.Name] = v.Value
	}
	ordered := make([]protocol.Variable, 0, len(waiting))
	var place func(name string)
	place = func(name string) {
		value, ok := waiting[name]
		if !ok {
			return
		}
		delete(waiting, name)
		if strings.Contains(value, "$") {
			for _, match := range reference.FindAllStringSubmatch(value, -1) {
				place(match[1])
			}
		}
		ordered = append(ordered, protocol.Variable{Name: name, Value: value})
	}
	for _, v := range variables {
		place(v.Name)
	}
	return ordered
}
