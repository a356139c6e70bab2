package streaming

import (
	"bytes"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/bobbin-cluster/bobbin/internal/hadoop/conf"
)

const headBytes = 512

// splitCommand divides a command line as Hadoop does, which is not as a shell
// does: spaces part words, so does each quote, and nothing is escaped or expanded.
func splitCommand(line string) (words []string) {
	var quote byte
	start := 0
	for i := 0; i <= len(line); i++ {
		switch {
		case i == len(line), quote == 0 && line[i] == ' ':
		case quote == 0 && (line[i] == '\'' || line[i] == '"'):
			quote = line[i]
		case quote != 0 && line[i] == quote:
			quote = 0
		default:
			continue
		}
		if i > start {
			words = append(words, line[start:i])
		}
		start = i + 1
	}
	return words
}

// locate finds a program: in the working folder, and then on the PATH of env.
func locate(name, workDir string, env []string) (path string, shipped bool, err error) {
	if filepath.IsAbs(name) {
		if !isFile(name, 0o777) {
			return "", false, fmt.Errorf("the node has no file %s; to send a file along, add -file and use its bare name", name)
		}
		return name, false, nil
	}
	if path := filepath.Join(workDir, name); isFile(path, 0o777) {
		return path, true, nil
	}
	for _, dir := range filepath.SplitList(lookUp(env, "PATH")) {
		if !filepath.IsAbs(dir) {
			dir = filepath.Join(workDir, dir)
		}
		if path := filepath.Join(dir, name); isFile(path, 0o111) {
			return path, false, nil
		}
	}
	return "", false, fmt.Errorf("%s is neither in the task's working folder nor on its PATH; to send a file along, add -file and use its bare name", name)
}

func isFile(path string, anyOf os.FileMode) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular() && info.Mode()&anyOf != 0
}

// runnable returns a shipped program, or a copy in workDir that the system can
// run: one with an execute bit, and if it is a script, plain text with plain line
// ends. The original may be in a cache that other tasks share.
func runnable(path, workDir string) (string, error) {
	mend := savedOddly(path)
	if !mend && isFile(path, 0o100) {
		return path, nil
	}
	mended := filepath.Join(workDir, fmt.Sprintf(".run-%08x-%s", crc32.ChecksumIEEE([]byte(path)), filepath.Base(path)))
	if isFile(mended, 0o100) {
		return mended, nil
	}
	var content io.Reader
	if mend {
		text, err := conf.ReadText(path)
		if err != nil {
			return "", err
		}
		content = strings.NewReader(text)
	} else {
		original, err := os.Open(path)
		if err != nil {
			return "", err
		}
		defer original.Close()
		content = original
	}

	// A child forked meanwhile would hold the file open for writing, and so keep it from running.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	file, err := os.CreateTemp(workDir, ".run-")
	if err != nil {
		return "", err
	}
	_, err = io.Copy(file, content)
	if err := errors.Join(err, file.Chmod(0o700), file.Close()); err != nil {
		return "", err
	}
	return mended, os.Rename(file.Name(), mended)
}

// savedOddly reports whether a file is text with a byte order mark, or whose first line ends in a CR.
func savedOddly(path string) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	head := make([]byte, headBytes)
	n, _ := io.ReadFull(file, head)
	head = head[:n]
	for _, mark := range []string{"\uFEFF", "\xff\xfe", "\xfe\xff"} {
		if bytes.HasPrefix(head, []byte(mark)) {
			return true
		}
	}
	end := bytes.IndexAny(head, "\r\n\x00")
	return end >= 0 && head[end] == '\r'
}
