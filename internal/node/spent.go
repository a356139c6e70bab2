package node

import (
	"bytes"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/bobbin-cluster/bobbin/internal/exit"
	"github.com/bobbin-cluster/bobbin/internal/id"
	"github.com/bobbin-cluster/bobbin/internal/node/core"
)

// spentLog keeps the grants that have no record but must not start, so that the
// next daemon refuses them too. It is two files: the newer is appended to, and
// takes the place of the older once every grant in that has expired.
type spentLog struct {
	mu           sync.Mutex
	file         *os.File // the newer; nil until it is needed
	newer, older spentFile
}

type spentFile struct {
	path   string
	grants int
	expiry time.Time // of the last to expire
}

// minGrantsPerFile spares a quiet node a new file for each container.
const minGrantsPerFile = 1000

type spentLine struct {
	Format        int         `json:"format"`
	Container     string      `json:"container"`
	ExpiresMillis int64       `json:"expires"`
	Exit          exit.Status `json:"exit"`
	Barred        bool        `json:"barred,omitempty"`
}

// openSpentLog returns the log in dir, and the grants in it that have yet to expire.
func openSpentLog(dir string, now time.Time) (*spentLog, []core.Spent, error) {
	l := &spentLog{newer: spentFile{path: filepath.Join(dir, "spent")}, older: spentFile{path: filepath.Join(dir, "spent.old")}}
	older, olderErr := l.older.read(now)
	newer, newerErr := l.newer.read(now)
	return l, append(older, newer...), errors.Join(olderErr, newerErr)
}

func (f *spentFile) read(now time.Time) (unexpired []core.Spent, _ error) {
	text, err := os.ReadFile(f.path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	for text := range bytes.Lines(text) {
		var line spentLine
		if err := decode(f.path, text, &line); err != nil && !errors.Is(err, errDamaged) {
			return nil, err
		}
		container, err := id.ParseContainer(line.Container)
		if err != nil {
			continue // a crash or a full disk cut it short
		}
		s := core.Spent{ID: container, Expires: time.UnixMilli(line.ExpiresMillis), Exit: line.Exit, Barred: line.Barred}
		if f.count(s); s.Expires.After(now) {
			unexpired = append(unexpired, s)
		}
	}
	return unexpired, nil
}

func (f *spentFile) count(s core.Spent) {
	if f.grants++; s.Expires.After(f.expiry) {
		f.expiry = s.Expires
	}
}

func (l *spentLog) add(now time.Time, s core.Spent) (err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.newer.grants >= minGrantsPerFile && now.After(l.older.expiry) {
		if err := os.Rename(l.newer.path, l.older.path); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		l.close()
		l.older.expiry, l.newer = l.newer.expiry, spentFile{path: l.newer.path}
	}
	if l.file == nil {
		if l.file, err = os.OpenFile(l.newer.path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600); err != nil {
			return err
		}
	}
	l.newer.count(s)
	text, _ := json.Marshal(spentLine{format, s.ID.String(), s.Expires.UnixMilli(), s.Exit, s.Barred}) // it holds only numbers and text
	// The newline comes first, so that a line that was cut short spoils no other.
	_, err = l.file.Write(append([]byte("\n"), text...))
	return err
}

// close must not overlap an add.
func (l *spentLog) close() {
	if l.file != nil {
		l.file.Close()
		l.file = nil
	}
}
