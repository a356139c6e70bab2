// Package instance is what runs first in an instance's container: it checks the
// ports, writes the files, and then becomes the component's command.
package instance

import (
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/bobbin-cluster/bobbin/client"
	"github.com/bobbin-cluster/bobbin/internal/access"
	"github.com/bobbin-cluster/bobbin/internal/frameworks/service/core"
	"github.com/bobbin-cluster/bobbin/internal/frameworks/service/spec"
)

const (
	// Command is the hidden bobbin command that calls [Run].
	Command = "service-instance"
	// ServiceVariable tells an instance the name of its service.
	ServiceVariable = "BOBBIN_SERVICE"

	// The launch travels in numbered variables, since one holds only 128 KiB.
	launchVariable = "BOBBIN_SERVICE_LAUNCH_"
	partBytes      = 96 << 10
)

// ErrPortTaken is how the master knows, from an instance's last words, to give it other ports.
var ErrPortTaken = errors.New("another program has a port that was picked for this instance")

// Container returns what to start in a container for it to run a launch.
func Container(l core.Launch) (client.Command, error) {
	c := client.Command{Args: []string{client.NodeBobbin, Command}, Env: map[string]string{}}
	for _, d := range l.Downloads {
		c.Files = append(c.Files, d.File)
	}
	l.Downloads = nil
	encoded, err := core.Encode(l)
	for part := range slices.Chunk(encoded, partBytes) {
		c.Env[launchVariable+strconv.Itoa(len(c.Env))] = string(part)
	}
	return c, err
}

// receive is the inverse of [Container], and leaves no trace in the environment.
func receive() (core.Launch, error) {
	var encoded []byte
	for i := 0; ; i++ {
		name := launchVariable + strconv.Itoa(i)
		part, found := os.LookupEnv(name)
		if !found && i == 0 {
			return core.Launch{}, fmt.Errorf("%s is started by a service's master: see `bobbin service --help`", Command)
		} else if !found {
			return core.Decode[core.Launch](encoded)
		}
		encoded = append(encoded, part...)
		if err := os.Unsetenv(name); err != nil {
			return core.Launch{}, err
		}
	}
}

// Run returns only if the command could not be started.
func Run() error {
	l, err := receive()
	if err != nil {
		return err
	}
	values := l.Values
	values["USER"], values["WORK_DIR"] = os.Getenv("USER"), os.Getenv("PWD")
	values["LOG_DIR"], _, _ = strings.Cut(os.Getenv("LOG_DIRS"), ",")
	if err := errors.Join(checkPorts(l), writeFiles(l), setVariables(l)); err != nil {
		return err
	}
	bash, err := exec.LookPath("bash")
	if err != nil {
		bash = "/bin/bash"
	}
	// These stay the shell's to expand, so that it does not read a name or a path as code.
	for _, name := range []string{"USER", "WORK_DIR", "LOG_DIR"} {
		delete(values, name)
	}
	return syscall.Exec(bash, []string{"bash", "-c", values.Expand(l.Command)}, os.Environ())
}

func checkPorts(l core.Launch) error {
	for _, name := range l.Ports {
		address := net.JoinHostPort(l.Values["THIS_HOST"], l.Values["THIS_PORT."+name])
		if listener, err := net.Listen("tcp", address); err == nil {
			listener.Close()
		} else if errors.Is(err, syscall.EADDRINUSE) {
			return fmt.Errorf("%w: %s", ErrPortTaken, address)
		}
	}
	return nil
}

func writeFiles(l core.Launch) error {
	for _, f := range l.Files {
		name := l.Values.Expand(f.Name)
		content, err := f.Render(l.Values)
		if err == nil {
			err = os.MkdirAll(filepath.Dir(name), 0o750)
		}
		if err == nil {
			err = os.WriteFile(name, content, 0o700) // any may be a script
		}
		if err != nil {
			return fmt.Errorf("writing %s: %w", name, err)
		}
	}
	return os.WriteFile(os.Getenv(access.TokenVariable), l.Tokens, 0o600)
}

func setVariables(l core.Launch) (err error) {
	own := map[string]string{
		"WORK_DIR": l.Values["WORK_DIR"], "LOG_DIR": l.Values["LOG_DIR"], ServiceVariable: l.Values["SERVICE_NAME"],
		"BOBBIN_COMPONENT": l.Values["COMPONENT_NAME"], "BOBBIN_INSTANCE": l.Values["COMPONENT_INSTANCE_NAME"],
	}
	for _, name := range l.Ports {
		own["BOBBIN_PORT_"+strings.ToUpper(name)] = l.Values["THIS_PORT."+name]
	}
	for name, value := range own {
		err = errors.Join(err, os.Setenv(name, value))
	}
	for name, value := range expandAll(l.Env, l.Values, os.LookupEnv) {
		err = errors.Join(err, os.Setenv(name, value))
	}
	return err
}

var variablePattern = regexp.MustCompile(`\$\$|\$\{[\w.-]+\}|\$[A-Za-z_]\w*`)

// expandAll replaces references and variables in a component's variables. One that
// names itself means the value that it had. $$ is a $, and what is not known stays as it is.
func expandAll(env map[string]string, values spec.Values, inherited func(string) (string, bool)) map[string]string {
	const maxBytes = 128 << 10 // beyond which no program could be given it anyway
	expanded := map[string]string{}
	var expand func(path []string) string
	expand = func(path []string) string {
		self := path[len(path)-1]
		if value, done := expanded[self]; done {
			return value
		}
		value := variablePattern.ReplaceAllStringFunc(env[self], func(match string) string {
			name := strings.Trim(match, "${}")
			if match == "$$" {
				return "$"
			} else if value, known := values[name]; known {
				return value
			} else if _, set := env[name]; set && !slices.Contains(path, name) {
				return expand(append(path, name))
			} else if value, set := inherited(name); set || name == self {
				return value
			}
			return match
		})
		expanded[self] = value[:min(len(value), maxBytes)]
		return expanded[self]
	}
	for name := range env {
		expand([]string{name})
	}
	return expanded
}
