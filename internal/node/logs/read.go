package logs

import (
	"context"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/bobbin-cluster/bobbin/internal/id"
	"github.com/bobbin-cluster/bobbin/internal/node/launch"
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

// Cursor is a place in a log file.
type Cursor struct {
	Name   string
	Offset int64
}

// Query asks for what follows some cursors in one container's logs.
type Query struct {
	Container id.Container
	Cursors   []Cursor
	Wait      time.Duration // for bytes, or for the container to start or end
	Attached  bool          // the caller paces the container, and has taken all before the cursors
}

// Answer holds a chunk for each cursor.
type Answer struct {
	Chunks   [][]byte
	Complete bool // the container has ended, and nothing follows these chunks
}

// Read answers as soon as there are bytes or the container has ended, and else when the wait is over.
func (s *Store) Read(ctx context.Context, q Query) (Answer, error) {
	if err := q.check(); err != nil {
		return Answer{}, err
	}
	if q.Attached {
		s.containers.Pace(q.Container, q.offset(launch.Stdout), q.offset(launch.Stderr))
	}
	deadline := time.Now().Add(min(q.Wait, maxWait))
	var r *reader
	for {
		answer, known, err := s.look(q)
		left := time.Until(deadline)
		switch {
		case err != nil || answer.Complete || slices.ContainsFunc(answer.Chunks, func(c []byte) bool { return len(c) > 0 }):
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
			s.watcher.watch(r, s.dirs) // before the next look, so that no write falls between them
		}
	}
}

func (r *reader) interval(q Query) time.Duration {
	if r.blind || slices.ContainsFunc(q.Cursors, func(c Cursor) bool { return strings.Contains(c.Name, "/") }) {
		return unwatchedInterval
	}
	return watchedInterval
}

// Changed wakes the reads that wait on a container: it has got its log folder, or has ended.
func (s *Store) Changed(container id.Container) { s.watcher.wake(container) }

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
	if i := slices.IndexFunc(q.Cursors, func(c Cursor) bool { return c.Name == name }); i >= 0 {
		return q.Cursors[i].Offset
	}
	return 0
}

// look reads what is there now. The end is read before the files, so that
// Complete never hides a last write.
func (s *Store) look(q Query) (answer Answer, known bool, err error) {
	status, unknown := s.containers.Status(q.Container)
	answer = Answer{Chunks: make([][]byte, len(q.Cursors)), Complete: status.Ended}
	f := s.open(q.Container)
	if f == nil {
		return answer, unknown == nil, nil
	}
	defer f.Close()
	if unknown != nil {
		// It ended long ago, unless it started this instant.
		status, unknown = s.containers.Status(q.Container)
		answer.Complete = unknown != nil || status.Ended
	}
	for i, c := range q.Cursors {
		var more bool
		if answer.Chunks[i], more, err = f.read(c.Name, c.Offset, int64(MaxReadBytes/len(q.Cursors))); err != nil {
			return Answer{}, true, err
		}
		answer.Complete = answer.Complete && !more
	}
	return answer, true, nil
}
