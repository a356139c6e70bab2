package launch

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"sync"
	"syscall"
)

func findBash() (string, error) {
	for _, name := range []string{"/bin/bash", "bash"} {
		if path, err := exec.LookPath(name); err == nil {
			return path, nil
		}
	}
	return "", errors.New("a node runs containers' commands through bash, and there is none: install it")
}

// javaHome returns JAVA_HOME, or else the home of the java on PATH, or "".
func javaHome() string {
	if home := os.Getenv("JAVA_HOME"); home != "" {
		return home
	}
	java, err := exec.LookPath("java")
	if err != nil {
		return ""
	}
	// A version manager's java is a link to a program of another name, which works only as it is.
	if target, err := filepath.EvalSymlinks(java); err == nil && inBin(target) {
		java = target
	}
	if !inBin(java) {
		return ""
	}
	return filepath.Dir(filepath.Dir(java))
}

func inBin(java string) bool {
	return filepath.Base(java) == "java" && filepath.Base(filepath.Dir(java)) == "bin"
}

var releaseVersion = regexp.MustCompile(`(?m)^JAVA_VERSION="?(?:1\.)?(\d+)`)

// javaVersion returns the major version of the Java in home, or 0.
func javaVersion(home string) int {
	if home == "" {
		return 0
	}
	release, _ := os.ReadFile(filepath.Join(home, "release"))
	match := releaseVersion.FindSubmatch(release)
	if match == nil {
		return 0
	}
	version, _ := strconv.Atoi(string(match[1]))
	return version
}

const runningBinary = "/proc/self/exe"

// executable finds a path to the daemon's own program. That is its file, unless an
// upgrade has replaced it, `go run` has deleted it, or a user cannot reach it.
// Then it is a copy in a local folder.
type executable struct {
	file    string
	running os.FileInfo

	mu     sync.Mutex
	copied map[string]os.FileInfo
}

func findSelf() *executable {
	e := &executable{copied: map[string]os.FileInfo{}}
	e.file, _ = os.Executable()
	e.running, _ = os.Stat(runningBinary)
	return e
}

func (e *executable) path(site Site) (string, error) {
	var now os.FileInfo
	err := site.Owner.Do(func() (err error) {
		now, err = os.Stat(e.file)
		return err
	})
	if err == nil && os.SameFile(now, e.running) && (site.Owner == nil || now.Mode()&0o005 == 0o005) {
		return e.file, nil
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	path := filepath.Join(site.Layout.Local[0], "bobbin")
	if now, err = os.Stat(path); err == nil && os.SameFile(now, e.copied[path]) {
		return path, nil
	}
	if err := copySelf(path); err != nil {
		return "", fmt.Errorf("the node's program is out of the container's reach, and copying it failed: %w", err)
	}
	e.copied[path], err = os.Stat(path)
	return path, err
}

func copySelf(to string) error {
	in, err := os.Open(runningBinary)
	if err != nil {
		return err
	}
	defer in.Close()
	// A child forked meanwhile would hold the copy open for writing, and so keep it from running.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	out, err := os.Create(to + ".new") // containers of an earlier daemon may still run the old one
	if err != nil {
		return err
	}
	_, err = io.Copy(out, in)
	if err := errors.Join(err, out.Chmod(0o755), out.Close()); err != nil {
		return errors.Join(err, os.Remove(out.Name()))
	}
	return os.Rename(out.Name(), to)
}
