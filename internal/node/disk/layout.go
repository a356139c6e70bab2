// Package disk lays out a node's folders as Hadoop does, and removes what
// containers leave in them.
//
// Where containers run as their users, a user owns only the folder of an
// application in a local folder, and that of a container in a log folder. All
// above those is the daemon's, so the way to them can be trusted. What is in them
// is touched only with their owner's rights.
package disk

import (
	"errors"
	"fmt"
	"iter"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/bobbin-cluster/bobbin/internal/id"
)

// Layout places applications and containers in a node's folders.
type Layout struct {
	Local, Logs []string // absolute, and at least one of each

	state *folderState // shared by all copies
}

// folderState is what the health checks have found.
type folderState struct {
	usable atomic.Pointer[Layout]
	hung   atomic.Pointer[[]string]
}

// ErrNoFolder says that a new container has nowhere to go.
var ErrNoFolder = errors.New("all of its local folders, or all of its log folders, are full or have failed")

// NewLayout returns a layout whose folders can be taken out of use.
func NewLayout(local, logs []string) Layout {
	l := Layout{Local: local, Logs: logs, state: new(folderState)}
	l.SetHung(nil)
	l.SetUsable(local, logs)
	return l
}

// SetUsable says which folders take new containers from now on. Lookups and
// removal go on to use the others too. The layout must come from [NewLayout].
func (l Layout) SetUsable(local, logs []string) {
	l.state.usable.Store(&Layout{Local: local, Logs: logs})
}

// SetHung says which folders do not answer, and so would stop whoever touched
// them. The layout must come from [NewLayout].
func (l Layout) SetHung(dirs []string) { l.state.hung.Store(&dirs) }

// Answering returns the folders that may be touched now, as a layout that never changes.
func (l Layout) Answering() Layout {
	if l.state == nil {
		return l
	}
	hung := *l.state.hung.Load()
	without := func(dirs []string) []string {
		return slices.DeleteFunc(slices.Clone(dirs), func(dir string) bool { return slices.Contains(hung, dir) })
	}
	return Layout{Local: without(l.Local), Logs: without(l.Logs)}
}

// Usable returns the folders that take new containers now, as a layout that
// never changes, or else [ErrNoFolder].
func (l Layout) Usable() (Layout, error) {
	if l.state != nil {
		l = *l.state.usable.Load()
	}
	if len(l.Local) == 0 || len(l.Logs) == 0 {
		return l, ErrNoFolder
	}
	return l, nil
}

const (
	userCache = "usercache"
	appCache  = "appcache"
)

// userFolder keeps a user's name from being read as a path, as a list of paths
// or as shell text. Ordinary names stay as they are.
func userFolder(user string) string {
	if user == "" {
		return "%"
	}
	var name strings.Builder
	for i, c := range []byte(user) {
		plain := c >= 0x80 || 'a' <= c|0x20 && c|0x20 <= 'z' || '0' <= c && c <= '9' || c == '_' || c == '-' || c == '@' || c == '.' && i > 0
		if plain {
			name.WriteByte(c)
		} else {
			fmt.Fprintf(&name, "%%%02X", c)
		}
	}
	return name.String()
}

func appPath(user string, app id.App) string {
	return filepath.Join(userCache, userFolder(user), appCache, app.String())
}

func logPath(container id.Container) string {
	return filepath.Join(container.App().String(), container.String())
}

func under(roots []string, path string) []string {
	paths := make([]string, len(roots))
	for i, root := range roots {
		paths[i] = filepath.Join(root, path)
	}
	return paths
}

// pick spreads containers over the folders.
func pick(paths []string, container id.Container) string {
	return paths[uint64(container.Seq)%uint64(len(paths))]
}

// UserDirs returns a user's folder in each local folder.
func (l Layout) UserDirs(user string) []string {
	return under(l.Local, filepath.Join(userCache, userFolder(user)))
}

// AppDirs returns an application's folder in each local folder.
func (l Layout) AppDirs(user string, app id.App) []string { return under(l.Local, appPath(user, app)) }

// WorkDir returns the working folder for a new container.
func (l Layout) WorkDir(user string, container id.Container) string {
	return filepath.Join(pick(l.AppDirs(user, container.App()), container), container.String())
}

// LogDir returns the log folder for a new container.
func (l Layout) LogDir(container id.Container) string {
	return filepath.Join(pick(l.Logs, container), logPath(container))
}

// Apps yields each application that has a folder, with its user, once for each local folder.
func (l Layout) Apps() iter.Seq2[id.App, string] {
	return func(yield func(id.App, string) bool) {
		for _, users := range under(l.Local, userCache) {
			folders, _ := os.ReadDir(users)
			for _, folder := range folders {
				user, _ := url.PathUnescape(folder.Name())
				apps, _ := os.ReadDir(filepath.Join(users, folder.Name(), appCache))
				for _, entry := range apps {
					if app, err := id.ParseApp(entry.Name()); err == nil && !yield(app, user) {
						return
					}
				}
			}
		}
	}
}
