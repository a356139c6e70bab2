package logs

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/bobbin-cluster/bobbin/internal/id"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
)

// Bounds on a read.
const (
	MaxReadBytes = 1 << 20 // over all its cursors
	maxCursors   = 64
	// maxWait is well under the minute after which an attached reader counts as dead.
	maxWait = 30 * time.Second
)

// How often a waiting read looks again unprompted.
const (
	watchedInterval   = 2 * time.Second
	unwatchedInterval = 25 * time.Millisecond
)

// Query asks for what follows some cursors in one container's logs.
type Query struct {
	Container id.Container
	Cursors   []protocol.LogCursor
	Wait      time.Duration // for bytes, or for the container to start or end
	Attached  bool          // the caller paces the container, and has taken all before the cursors
}

// Answer holds a chunk for each cursor.
type Answer struct {
	Chunks   []protocol.LogChunk
	Complete bool // the container has ended, and nothing follows these chunks
}

// Read answers as soon as there are bytes or the container has ended, and else when the wait is over.
func (s *Store) Read(ctx context.Context, q Query) (Answer, error) {
	if err := q.check(); err != nil {
		return Answer{}, err
	}
	if q.Attached {
		s.hear(q)
	}
	deadline := time.Now().Add(min(q.Wait, maxWait))
	var r *reader
	for {
		answer, known, err := s.look(q)
		left := time.Until(deadline)
		switch {
		case answer.Complete && q.Attached && len(q.Cursors) > 0:
			s.delivered(q.Container)
			return answer, nil
		case err != nil || answer.Complete || slices.ContainsFunc(answer.Chunks, func(c protocol.LogChunk) bool { return len(c.Data) > 0 }):
			return answer, err
		case left <= 0 && known:
			return answer, nil
		case left <= 0:
			return Answer{}, protocol.Refuse(protocol.ErrUnknownContainer, "this node neither runs %v nor has its logs", q.Container)
		case r == nil:
			r = s.watcher.subscribe(q.Container)
			defer s.watcher.unsubscribe(r)
		default:
			select {
			case <-r.changed:
			case <-time.After(min(r.interval(q), left)):
			case <-ctx.Done():
				return Answer{}, ctx.Err()
			}
		}
		if len(q.Cursors) > 0 {
			s.watcher.watch(r, s.folders()) // before the next look, so that no write falls between them
		}
	}
}

func (r *reader) interval(q Query) time.Duration {
	if r.blind || slices.ContainsFunc(q.Cursors, func(c protocol.LogCursor) bool { return strings.Contains(c.Name, "/") }) {
		return unwatchedInterval
	}
	return watchedInterval
}

func (q Query) check() error {
	if len(q.Cursors) > maxCursors {
		return protocol.Refuse(protocol.ErrInvalid, "%d log files were asked for at once, and the limit is %d", len(q.Cursors), maxCursors)
	}
	for _, c := range q.Cursors {
		if !filepath.IsLocal(c.Name) || c.Offset < 0 {
			return protocol.Refuse(protocol.ErrInvalid, "%q at offset %d is no place in a container's log folder", c.Name, c.Offset)
		}
	}
	return nil
}

func (q Query) offset(name string) int64 {
	if i := slices.IndexFunc(q.Cursors, func(c protocol.LogCursor) bool { return c.Name == name }); i >= 0 {
		return q.Cursors[i].Offset
	}
	return 0
}

// look reads what is there now. The end is read before the files, so that
// Complete never hides a last write.
func (s *Store) look(q Query) (answer Answer, known bool, err error) {
	status, unknown := s.config.Node.Status(q.Container)
	answer = Answer{Chunks: make([]protocol.LogChunk, len(q.Cursors)), Complete: status.Ended}
	for i, c := range q.Cursors {
		answer.Chunks[i].Offset = c.Offset
	}
	f := s.open(q.Container)
	if f == nil {
		return answer, unknown == nil, nil
	}
	defer f.Close()
	if unknown != nil {
		// It ended long ago, unless it started this instant.
		status, unknown = s.config.Node.Status(q.Container)
		answer.Complete = unknown != nil || status.Ended
	}
	defer s.steady(q.Container)()
	for i, c := range q.Cursors {
		file, err := f.file(c.Name, os.O_RDONLY)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err == nil {
			answer.Chunks[i], err = file.read(c.Offset, int64(MaxReadBytes/len(q.Cursors)))
			file.Close()
		}
		if err != nil {
			return Answer{}, true, err
		}
		answer.Complete = answer.Complete && answer.Chunks[i].End() == file.info.Size()
	}
	return answer, true, nil
}
