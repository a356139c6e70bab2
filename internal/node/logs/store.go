// Package logs reads containers' log folders, while they run and afterwards.
//
// A container controls what is in its folder, so nothing here follows a link
// out of it or opens anything in a way that could wait.
package logs

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/bobbin-cluster/bobbin/internal/id"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
)

// Bounds on a listing.
const (
	maxContainersPerPage = 1000
	maxFilesPerPage      = 5000
	maxFilesPerContainer = 1000
	maxDepth             = 4
)

// Containers is what the node knows of the containers whose logs are read.
type Containers interface {
	// Status fails if the node knows nothing of the container.
	Status(id.Container) (protocol.ContainerStatus, error)
	// Pace says that a container's attached reader lives, and has taken at least so much.
	Pace(container id.Container, stdoutBytes, stderrBytes int64)
}

// Store reads the logs in a node's log folders.
type Store struct {
	dirs       []string
	containers Containers
	watcher    *watcher
}

// NewStore returns the store of the given log folders.
func NewStore(dirs []string, containers Containers) *Store {
	return &Store{dirs: dirs, containers: containers, watcher: newWatcher()}
}

// Close ends the watching of folders.
func (s *Store) Close() { s.watcher.notifier.close() }

// File describes a log file.
type File struct {
	Name      string // relative to its container's folder
	SizeBytes int64
	Modified  time.Time
}

// Listing describes one container's logs.
type Listing struct {
	Container id.Container
	Files     []File
	Ended     bool
}

// List returns a page of an application's containers, in order, from the first after the given one.
func (s *Store) List(app id.App, after id.Container) (page []Listing, more bool) {
	var containers []id.Container
	for _, dir := range s.dirs {
		for _, name := range names(filepath.Join(dir, app.String())) {
			if c, err := id.ParseContainer(name); err == nil && c.App() == app && c.Compare(after) > 0 {
				containers = append(containers, c)
			}
		}
	}
	slices.SortFunc(containers, id.Container.Compare)
	files := 0
	for _, c := range slices.Compact(containers) {
		if len(page) == maxContainersPerPage || files >= maxFilesPerPage {
			return page, true
		}
		// The end is read first, so that the sizes of an ended container are final.
		status, err := s.containers.Status(c)
		listing := Listing{Container: c, Ended: err != nil || status.Ended}
		if f := s.open(c); f != nil {
			listing.Files = f.list()
			f.Close()
		}
		page, files = append(page, listing), files+len(listing.Files)
	}
	return page, false
}

func names(dir string) []string {
	f, err := os.OpenFile(dir, os.O_RDONLY|syscall.O_DIRECTORY|syscall.O_NOFOLLOW, 0)
	if err != nil {
		return nil
	}
	defer f.Close()
	all, _ := f.Readdirnames(0)
	return all
}

// LastErrors returns the name and the end of the file that a container's errors
// went to: stderr, or a file of a like name that its command chose.
func (s *Store) LastErrors(container id.Container, limitBytes int64) (name, text string) {
	f := s.open(container)
	if f == nil {
		return "", ""
	}
	defer f.Close()
	var latest File
	for _, file := range f.list() {
		if file.SizeBytes > 0 && (strings.Contains(file.Name, "stderr") || strings.HasSuffix(file.Name, ".err")) && !file.Modified.Before(latest.Modified) {
			latest = file
		}
	}
	data, _, _ := f.read(latest.Name, max(latest.SizeBytes-limitBytes, 0), limitBytes)
	return latest.Name, strings.ToValidUTF8(string(data), "\uFFFD")
}

// folder is one container's open log folder.
type folder struct{ *os.Root }

// open returns nil if the container has no logs here.
func (s *Store) open(container id.Container) *folder {
	for _, dir := range s.dirs {
		root, err := os.OpenRoot(dir)
		for _, name := range []string{container.App().String(), container.String()} {
			if err == nil {
				root, err = descend(root, name)
			}
		}
		if err == nil {
			return &folder{root}
		}
	}
	return nil
}

// descend closes parent, and opens a folder in it that is not a link.
func descend(parent *os.Root, name string) (*os.Root, error) {
	defer parent.Close()
	if info, err := parent.Lstat(name); err != nil || !info.IsDir() {
		return nil, fs.ErrNotExist
	}
	return parent.OpenRoot(name + "/.") // which fails at once if a FIFO has taken its place
}

func (f *folder) list() []File {
	var files []File
	budget := maxFilesPerContainer
	var walk func(dir string, depth int)
	walk = func(dir string, depth int) {
		d, err := f.OpenFile(dir, os.O_RDONLY|syscall.O_DIRECTORY, 0)
		if err != nil {
			return
		}
		entries, _ := d.Readdirnames(budget)
		d.Close()
		budget -= len(entries)
		for _, entry := range entries {
			name := filepath.Join(dir, entry)
			switch info, err := f.Lstat(name); {
			case err != nil:
			case info.Mode().IsRegular():
				files = append(files, File{Name: name, SizeBytes: info.Size(), Modified: info.ModTime()})
			case info.IsDir() && depth < maxDepth && budget > 0:
				walk(name, depth+1)
			}
		}
	}
	walk(".", 1)
	slices.SortFunc(files, func(a, b File) int { return strings.Compare(a.Name, b.Name) })
	return files
}

// file opens a log file. Any error but fs.ErrNotExist is a refusal.
func (f *folder) file(name string) (file *os.File, sizeBytes int64, err error) {
	file, err = f.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK|syscall.O_NOCTTY, 0)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, 0, err
	} else if err != nil {
		return nil, 0, protocol.Refuse(protocol.ErrInvalid, "cannot read the log %q: %v", name, errors.Unwrap(err))
	}
	info, err := file.Stat()
	if err != nil || !info.Mode().IsRegular() {
		file.Close()
		return nil, 0, protocol.Refuse(protocol.ErrInvalid, "the log %q is not a plain file", name)
	}
	return file, info.Size(), nil
}

// read returns a part of a file, and whether more follows. A missing file is empty.
func (f *folder) read(name string, offset, limitBytes int64) (data []byte, more bool, err error) {
	file, sizeBytes, err := f.file(name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, false, nil
	} else if err != nil {
		return nil, false, err
	}
	defer file.Close()
	data = make([]byte, min(max(sizeBytes-offset, 0), limitBytes))
	n, err := file.ReadAt(data, offset)
	if errors.Is(err, io.EOF) { // it was cut short meanwhile
		return data[:n], false, nil
	}
	return data[:n], offset+int64(n) < sizeBytes, err
}
