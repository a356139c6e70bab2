// Package launch turns what users of the public packages say about a container
// (an argument list, literal values, amounts by name) into what YARN carries.
package launch

import (
	"errors"
	"fmt"
	"maps"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/bobbin-cluster/bobbin/internal/protocol"
)

// NodeBobbin as the first argument stands for the node's own executable. No
// real argument can hold its first byte.
const NodeBobbin = "\x00bobbin"

// maxStringBytes is Linux's limit on one argument or variable. A whole command
// is one argument to the shell that runs it.
const maxStringBytes = 128<<10 - 1

// FileFields are the fields of client.File, which cannot be imported from here.
type FileFields = struct {
	Name      string
	URL       string
	Unpack    bool
	SizeBytes int64
	Modified  time.Time
}

// Build returns the launch that runs exactly args, with exactly the values in env.
func Build[File ~FileFields](args []string, env map[string]string, files []File) (protocol.Launch, error) {
	if len(args) == 0 || args[0] == "" {
		return protocol.Launch{}, errors.New("the command is empty")
	}
	for i, arg := range args {
		if strings.ContainsRune(arg, 0) && (i > 0 || arg != NodeBobbin) {
			return protocol.Launch{}, fmt.Errorf("argument %d holds a NUL byte, which no program can be given", i)
		}
	}
	line := commandLine(args)
	if len(line) > maxStringBytes {
		return protocol.Launch{}, fmt.Errorf("the command takes %d bytes once quoted, but at most %d fit: ship the rest in a file", len(line), maxStringBytes)
	}
	l := protocol.Launch{Command: []string{insideQuotes(line)}}
	for _, name := range slices.Sorted(maps.Keys(env)) {
		if err := checkVariable(name, env[name]); err != nil {
			return protocol.Launch{}, err
		}
		l.Env = append(l.Env, protocol.Variable{Name: name, Value: insideQuotes(env[name])})
	}
	names := map[string]bool{}
	for _, f := range files {
		file, err := convertFile(FileFields(f))
		if err != nil {
			return protocol.Launch{}, err
		}
		if names[file.Name] {
			return protocol.Launch{}, fmt.Errorf("two files would both be named %q in the container: rename one", file.Name)
		}
		names[file.Name] = true
		l.Files = append(l.Files, file)
	}
	return l, nil
}

// bashOwn holds the variables that bash refuses to set or overwrites.
var bashOwn = []string{"_", "BASHOPTS", "BASHPID", "BASH_VERSINFO", "EUID", "LINENO", "PPID", "RANDOM", "SHELLOPTS", "UID"}

func checkVariable(name, value string) error {
	notInName := func(r rune) bool { return r != '_' && (special(r) || strings.ContainsRune("-./:=,+@%", r)) }
	switch {
	case name == "" || name[0] >= '0' && name[0] <= '9' || strings.ContainsFunc(name, notInName):
		return fmt.Errorf("%q cannot name a variable: use letters, digits and _, and do not start with a digit", name)
	case slices.Contains(bashOwn, name):
		return fmt.Errorf("the variable %s cannot be set, since nodes start containers with bash, which owns it", name)
	case strings.ContainsRune(value, 0):
		return fmt.Errorf("the variable %s holds a NUL byte, which no program can be given", name)
	case len(name)+1+len(value) > maxStringBytes:
		return fmt.Errorf("the variable %s takes more than %d bytes: ship its value in a file", name, maxStringBytes)
	}
	return nil
}

func convertFile(f FileFields) (protocol.File, error) {
	source, err := url.Parse(f.URL)
	if err != nil || source.Scheme == "" {
		return protocol.File{}, fmt.Errorf("%q is not the URL of a file: one looks like file:///data/words.txt", f.URL)
	}
	if !filepath.IsLocal(f.Name) || !utf8.ValidString(f.Name) {
		return protocol.File{}, fmt.Errorf("%q cannot name %s in a container: use a relative path in UTF-8, with no \"..\"", f.Name, f.URL)
	}
	kind := protocol.Plain
	if f.Unpack {
		kind = protocol.Archive
	}
	return protocol.File{Name: f.Name, Source: *source, Kind: kind, Visibility: protocol.Application, SizeBytes: f.SizeBytes, Modified: f.Modified}, nil
}
