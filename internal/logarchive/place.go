// Package logarchive keeps applications' logs on a shared file system, in the
// folders and the format of Hadoop's log aggregation, so that each reads the other's.
//
// A node writes an application's logs as one part, or as a series if it rolls.
// Each part holds what the earlier ones do not.
package logarchive

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/bobbin-cluster/bobbin/internal/hadoop/conf"
	"github.com/bobbin-cluster/bobbin/internal/id"
	"github.com/bobbin-cluster/bobbin/internal/storage"
)

// The keys that messages name.
const (
	EnableKey = "yarn.log-aggregation-enable"
	DirKey    = "yarn.nodemanager.remote-app-log-dir"
)

// unfinished ends the name of a part that is being written.
const unfinished = ".tmp"

// Settings say where the archive is.
type Settings struct {
	Enabled bool
	Root    string // a location, for [storage.Mounts.Resolve]
	Shelf   string // the folder in each user's that holds the applications
}

// ReadSettings reads what nodes and clients must agree on.
func ReadSettings(r *conf.Reader) Settings {
	const ofFormat = "yarn.log-aggregation.TFile.remote-app-log-dir"
	return Settings{
		Enabled: r.Bool(EnableKey, false),
		Root:    r.String(ofFormat, r.String(DirKey, "/tmp/logs")),
		Shelf:   "bucket-" + r.String(ofFormat+"-suffix", r.String(DirKey+"-suffix", "logs")+"-tfile"),
	}
}

// Archive is the archive as one user sees it.
type Archive struct {
	root  storage.Path
	shelf string
}

// Open finds the archive among a user's file systems. It connects to none.
func Open(ctx context.Context, mounts *storage.Mounts, settings Settings) (Archive, error) {
	root, err := mounts.Resolve(ctx, settings.Root)
	if err != nil {
		return Archive{}, fmt.Errorf("%s: %w", DirKey, err)
	}
	return Archive{root: root, shelf: settings.Shelf}, nil
}

// Local reports whether the archive is reached with the rights of the calling thread.
func (a Archive) Local() bool { return a.root.FS == storage.Local{} }

// Create makes the archive's top folder if there is none, so that every user can add their own.
func (a Archive) Create(ctx context.Context) error {
	if _, err := a.root.FS.Stat(ctx, a.root.Path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return cmp.Or(a.root.FS.MkdirAll(ctx, a.root.Path), a.root.Chmod(ctx, fs.ModeSticky|0o777))
}

// Users returns the names of those who have a folder.
func (a Archive) Users(ctx context.Context) ([]string, error) {
	infos, err := list(ctx, a.root)
	var users []string
	for _, info := range infos {
		if info.Dir {
			users = append(users, userOf(path.Base(info.Path)))
		}
	}
	return users, err
}

// list takes a folder that is not there as empty.
func list(ctx context.Context, dir storage.Path) ([]storage.Info, error) {
	infos, err := dir.FS.List(ctx, dir.Path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return infos, err
}

// userFolder keeps a user's name from being read as a path. Ordinary names stay as they are.
func userFolder(user string) string {
	name := strings.NewReplacer("%", "%25", "/", "%2F").Replace(user)
	if name == "" || name[0] == '.' {
		return "%00" + name
	}
	return name
}

func userOf(folder string) string {
	return strings.NewReplacer("%25", "%", "%2F", "/", "%00", "").Replace(folder)
}

// Folder is where one application's parts are.
type Folder struct {
	storage.Path
	user string
	home storage.Path // the user's folder
}

// Folder returns an application's folder, which need not exist.
func (a Archive) Folder(user string, app id.App) Folder {
	home := a.root.Join(userFolder(user))
	return Folder{Path: home.Join(a.shelf, fmt.Sprintf("%04d", app.Seq%10000), app.String()), user: user, home: home}
}

// Part is one file of an application's logs.
type Part struct {
	Node     id.Node
	Stamp    int64 // orders the parts of a node that rolls, and is otherwise 0
	Modified time.Time

	path      storage.Path
	sizeBytes int64
}

// Name returns the name of the part's file.
func (p Part) Name() string {
	name := strings.ReplaceAll(p.Node.String(), ":", "_")
	if p.Stamp != 0 {
		name += "_" + strconv.FormatInt(p.Stamp, 10)
	}
	return name
}

// parsePart is the inverse of [Part.Name], but for the colons of an IPv6 host.
func parsePart(name string) (p Part, ok bool) {
	for {
		i := strings.LastIndexByte(name, '_')
		n, err := strconv.ParseInt(name[i+1:], 10, 64)
		switch {
		case i <= 0 || err != nil || n < 0:
			return p, false
		case n < 1<<16:
			p.Node = id.Node{Host: name[:i], Port: int32(n)}
			return p, true
		}
		name, p.Stamp = name[:i], n
	}
}

// Of reports whether a node wrote the part.
func (p Part) Of(node id.Node) bool { return Part{Node: node, Stamp: p.Stamp}.Name() == p.Name() }

// Parts returns the complete parts, by node and then from the oldest.
func (f Folder) Parts(ctx context.Context) ([]Part, error) {
	infos, err := list(ctx, f.Path)
	var parts []Part
	for _, info := range infos {
		if p, ok := parsePart(path.Base(info.Path)); ok && !info.Dir {
			p.Modified, p.path, p.sizeBytes = info.Modified, f.At(info.Path), info.SizeBytes
			parts = append(parts, p)
		}
	}
	slices.SortFunc(parts, func(a, b Part) int { return cmp.Or(a.Node.Compare(b.Node), cmp.Compare(a.Stamp, b.Stamp)) })
	return parts, err
}
