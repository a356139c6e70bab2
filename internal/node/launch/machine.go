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

// executable finds a path to the daemon's own program. That is its file, until
// an upgrade replaces it or `go run` deletes it; then it is a copy.
type executable struct {
	file    string
	running os.FileInfo
	copy    string

	mu     sync.Mutex
	copied bool
}

func findSelf(privateDir string) *executable {
	e := &executable{copy: filepath.Join(privateDir, "bobbin")}
	e.file, _ = os.Executable()
	e.running, _ = os.Stat(runningBinary)
	return e
}

func (e *executable) path() (string, error) {
	if now, err := os.Stat(e.file); err == nil && os.SameFile(now, e.running) {
		return e.file, nil
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	if !e.copied {
		if err := copySelf(e.copy); err != nil {
			return "", fmt.Errorf("the node's program was replaced on disk, and keeping a copy failed: %w", err)
		}
		e.copied = true
	}
	return e.copy, nil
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
	os.Remove(to) // containers of an earlier daemon may still run from it
	out, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o755)
	if err != nil {
		return err
	}
	_, err = io.Copy(out, in)
	return errors.Join(err, out.Close())
}
