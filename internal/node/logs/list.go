package logs

import (
	"bytes"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/bobbin-cluster/bobbin/internal/id"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
)

// Bounds on a page of a listing.
const (
	maxContainersPerPage = 1000
	maxFilesPerPage      = 5000
)

// List returns a page of an application's containers, in order, from the first after the given one.
func (s *Store) List(app id.App, after id.Container) (protocol.LogPage, error) {
	// The counts come first, so that they never include a container that is too new to be seen.
	page, err := s.summary(app)
	if err != nil {
		return page, protocol.Refuse(protocol.ErrInvalid, "%v", err)
	}
	containers, files := s.containersOf(app), 0
	page.Expired = page.Expired && len(containers) == 0
	for _, c := range slices.DeleteFunc(containers, func(c id.Container) bool { return c.Compare(after) <= 0 }) {
		if page.More = len(page.Containers) == maxContainersPerPage || files >= maxFilesPerPage; page.More {
			break
		}
		logs := s.describe(c)
		page.Containers, files = append(page.Containers, logs), files+len(logs.Files)
	}
	return page, nil
}

func (s *Store) summary(app id.App) (protocol.LogPage, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	a := s.apps[app]
	if a == nil {
		return protocol.LogPage{Expired: app.Compare(s.expired) <= 0}, nil
	}
	return protocol.LogPage{Started: a.Containers, Live: a.live}, a.refused
}

func (s *Store) describe(c id.Container) protocol.ContainerLogs {
	// The end is read first, so that the sizes of an ended container are final.
	status, err := s.config.Node.Status(c)
	logs := protocol.ContainerLogs{Container: c, Ended: err != nil || status.Ended}
	defer s.steady(c)()
	f := s.open(c)
	if f == nil {
		return logs
	}
	defer f.Close()
	entries, others := f.list()
	for _, e := range entries {
		logs.Files = append(logs.Files, protocol.LogFile{Name: e.name, SizeBytes: e.info.Size(), DroppedBytes: f.gapIn(e).bytes(), Modified: e.info.ModTime()})
	}
	logs.LostFiles = others + s.thinned(c)
	return logs
}

func (s *Store) thinned(c id.Container) int64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	if a := s.apps[c.App()]; a != nil && len(a.Thinned) > 0 {
		return a.Thinned[c.String()]
	}
	return 0
}

// LastErrors returns the name and the end of the file that a container's errors
// went to: stderr, or a file of a like name that its command chose.
func (s *Store) LastErrors(container id.Container, limitBytes int64) (name, text string) {
	var latest protocol.LogFile
	for _, file := range s.describe(container).Files {
		if file.SizeBytes > 0 && (strings.Contains(file.Name, "stderr") || strings.HasSuffix(file.Name, ".err")) && !file.Modified.Before(latest.Modified) {
			latest = file
		}
	}
	if latest.Name == "" {
		return "", ""
	}
	var tail strings.Builder
	_ = s.copyLog(&tail, container, latest.Name, -limitBytes) // the exit code is told without it
	return latest.Name, strings.ToValidUTF8(tail.String(), "\uFFFD")
}

// copyLog writes a log as it is now, from an offset that counts from the end if it is negative.
func (s *Store) copyLog(to io.Writer, container id.Container, name string, offset int64) error {
	f := s.open(container)
	if f == nil {
		return protocol.Refuse(protocol.ErrUnknownContainer, "this node has no logs of %v", container)
	}
	defer f.Close()
	file, err := f.file(name, os.O_RDONLY)
	if err != nil {
		return err
	}
	defer file.Close()
	if offset < 0 {
		offset = max(file.info.Size()+offset, 0)
	}
	return s.pieces(file, offset, MaxReadBytes, func(piece excerpt) error {
		_, err := io.Copy(to, piece)
		return err
	})
}

// pieces shows a log from an offset to where it ended when it was opened. Each
// piece is read into memory, so that the cap need not wait for a slow consumer.
func (s *Store) pieces(f *file, offset, pieceBytes int64, consume func(excerpt) error) error {
	for offset < f.info.Size() {
		release := s.steady(f.container)
		err := f.findGap()
		piece := f.excerpt(offset, pieceBytes)
		data := make([]byte, piece.sizeBytes)
		if err == nil {
			_, err = io.ReadFull(piece, data)
		}
		release()
		if piece.Reader = bytes.NewReader(data); err == nil {
			err = consume(piece)
		}
		if err != nil {
			return err
		}
		offset = piece.end
	}
	return nil
}
