package launch

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/bobbin-cluster/bobbin/internal/protocol"
)

const addOpens = "--add-opens=java.base/java.lang=ALL-UNNAMED " +
	"--add-exports=java.base/sun.net.dns=ALL-UNNAMED --add-exports=java.base/sun.net.util=ALL-UNNAMED"

var (
	variableName = regexp.MustCompile(`^[A-Za-z_]\w*$`)
	// reference matches $NAME, ${NAME and ${#NAME, and an escape so as to step over it.
	reference = regexp.MustCompile(`(?s)\\.|\$(?:\{#?)?([A-Za-z_]\w*)`)
)

// script returns the first of the two shells that a command passes through.
// Values and the command are pasted unescaped between double quotes: that is
// what Hadoop does, and clients escape for exactly that.
func (l *Launcher) script(launch protocol.Launch, own []string, logDir string) ([]byte, error) {
	command := l.expand(strings.Join(launch.Command, " "), logDir)
	if strings.TrimSpace(command) == "" {
		return nil, errors.New("the container has no command")
	}
	taken := map[string]bool{"JVM_PID": true, "BASH": true}
	for _, entry := range own {
		name, _, _ := strings.Cut(entry, "=")
		taken[name] = true
	}
	var variables []protocol.Variable
	for _, v := range launch.Env {
		if !variableName.MatchString(v.Name) {
			return nil, fmt.Errorf("%q cannot name an environment variable: use letters, digits and underscores, and no digit first", v.Name)
		}
		if !taken[v.Name] {
			variables = append(variables, protocol.Variable{Name: v.Name, Value: l.expand(v.Value, logDir)})
		}
	}

	script := []byte("set -o pipefail -e\nexport JVM_PID=\"$$\"\n")
	for _, v := range inDependencyOrder(variables) {
		script = fmt.Appendf(script, "export %s=\"%s\"\n", v.Name, v.Value)
	}
	script = fmt.Appendf(script, "exec \"$BASH\" -c \"%s\"\n", command)
	if bytes.IndexByte(script, 0) >= 0 {
		return nil, errors.New("the container's command or environment holds a zero byte")
	}
	return script, nil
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
