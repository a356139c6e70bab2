package logs

import (
	"context"
	"errors"
	"hash/crc32"
	"io"
	"io/fs"
	"math"
	"os"
	"slices"

	"github.com/bobbin-cluster/bobbin/internal/id"
	"github.com/bobbin-cluster/bobbin/internal/logarchive"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
)

const (
	// pieceBytes bounds what is held in memory of a log that may still be cut.
	pieceBytes = 4 << 20
	maxLosses  = 1000 // that a part notes
)

// progress is how much of an application's logs the archive has. It is stored
// after each part. If that fails, the part is written again under the same name.
type progress struct {
	Format int               `json:"format"`
	Parts  int               `json:"parts"`
	Done   map[string]bool   `json:"done"` // containers
	Begun  map[string][]mark `json:"begun"`
}

// mark is how far a file has been uploaded. It knows the file by its inode, so
// that a log may be rotated, and by its start, since inodes are used again.
type mark struct {
	Inode  uint64 `json:"inode"`
	Start  uint32 `json:"start"`
	Offset int64  `json:"offset"`
}

func (f *file) markAt(offset int64) mark {
	start := crc32.NewIEEE()
	_, _ = io.Copy(start, io.NewSectionReader(f, 0, min(offset, minHeadBytes))) // at worst it is uploaded again
	return mark{Inode: stat(f.info).Ino, Start: start.Sum32(), Offset: offset}
}

func (s *Store) progressPath(app id.App) string { return s.statePath(app.String() + ".uploaded") }

// upload is the writing of one part.
type upload struct {
	store  *Store
	app    id.App
	record record
	last   bool

	before, after progress
	notes         logarchive.Notes
	news          bool
}

var errNoNews = errors.New("the archive has everything")

func (u *upload) run(ctx context.Context) error {
	s := u.store
	if err := readState(s.progressPath(u.app), &u.before); err != nil {
		return err
	}
	u.after = progress{Format: format, Parts: u.before.Parts + 1, Done: map[string]bool{}, Begun: map[string][]mark{}}
	u.notes = logarchive.Notes{Number: u.after.Parts, Last: u.last, Containers: u.record.Containers}
	part := logarchive.Part{Node: s.config.ID, Stamp: u.record.Began.UnixMilli() + int64(u.before.Parts)}

	created := s.asDaemon(ctx, daemonName(), func(archive logarchive.Archive) error { return archive.Create(ctx) })
	err := s.asUser(ctx, u.record.User, func(archive logarchive.Archive) error {
		folder := archive.Folder(u.record.User, u.app)
		if err := folder.Write(ctx, part, s.config.Archive.Compression, u.fillAsDaemon); err != nil {
			return err
		}
		if u.after.Parts > s.config.Archive.MaxParts {
			s.warnOf(folder.Trim(ctx, s.config.ID, s.config.Archive.MaxParts), "an application's oldest logs could not be removed from the archive")
		}
		return nil
	})
	switch {
	case errors.Is(err, errNoNews):
		return nil
	case err != nil:
		return errors.Join(created, err)
	}
	s.warnOf(writeState(s.progressPath(u.app), u.after), "an upload of logs could not be noted, and may be repeated")
	return nil
}

// fillAsDaemon reads the logs on another goroutine, which has the daemon's rights and not the user's.
func (u *upload) fillAsDaemon(w *logarchive.Writer) (logarchive.Notes, error) {
	filled := make(chan error)
	go func() { filled <- u.fill(w) }()
	err := <-filled
	return u.notes, err
}

func (u *upload) fill(w *logarchive.Writer) error {
	for _, c := range u.store.containersOf(u.app) {
		if name := c.String(); u.before.Done[name] {
			u.after.Done[name] = true
		} else if err := w.Container(c, func(add logarchive.AddFile) error { return u.container(c, add) }); err != nil {
			return err
		}
	}
	if !u.news && !u.last {
		return errNoNews
	}
	return nil
}

func (u *upload) container(c id.Container, add logarchive.AddFile) error {
	// The end is read first, so that no last write is missed.
	status, unknown := u.store.config.Node.Status(c)
	name, ended := c.String(), u.last || unknown != nil || status.Ended
	f := u.store.open(c)
	if f == nil {
		return nil
	}
	defer f.Close()
	var marks []mark
	entries, others := f.list()
	for _, e := range entries {
		switch m, err := u.file(f, e.name, add); {
		case errors.Is(err, fs.ErrNotExist) || errors.Is(err, protocol.ErrInvalid):
			others++
		case err != nil:
			return err
		default:
			marks = append(marks, m)
		}
	}
	if !ended {
		u.after.Begun[name] = marks
		return nil
	}
	u.after.Done[name], u.news = true, true
	u.lose(logarchive.Loss{Container: name, Files: others + u.store.thinned(c)})
	return nil
}

// file adds what the archive lacks of a log.
func (u *upload) file(f *folder, name string, add logarchive.AddFile) (mark, error) {
	settled := u.store.find(f.container) == nil
	release := u.store.steady(f.container)
	file, err := f.file(name, os.O_RDONLY)
	release()
	if err != nil {
		return mark{}, err
	}
	defer file.Close()
	marks, offset, size := u.before.Begun[f.container.String()], int64(0), file.info.Size()
	i := slices.IndexFunc(marks, func(m mark) bool {
		return m.Inode == stat(file.info).Ino && m.Offset <= size && m == file.markAt(m.Offset)
	})
	if i >= 0 {
		offset = marks[i].Offset
	}
	addPiece := func(piece excerpt) error {
		u.news = true
		u.lose(logarchive.Loss{Container: f.container.String(), File: name, Bytes: piece.droppedBytes})
		return add(name, piece.sizeBytes, piece)
	}
	switch {
	case i >= 0 && offset == size:
	case settled || size == 0:
		err = addPiece(file.excerpt(offset, math.MaxInt64))
	default:
		err = u.store.pieces(file, offset, pieceBytes, addPiece)
	}
	return file.markAt(size), err
}

func (u *upload) lose(loss logarchive.Loss) {
	if loss.Bytes+loss.Files > 0 && len(u.notes.Losses) < maxLosses {
		u.notes.Losses = append(u.notes.Losses, loss)
	}
}
