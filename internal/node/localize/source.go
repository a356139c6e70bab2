package localize

import (
	"context"
	"fmt"
	"os"
	"path"
	"strings"
	"time"

	"github.com/bobbin-cluster/bobbin/internal/hadoop/conf"
	"github.com/bobbin-cluster/bobbin/internal/id"
	"github.com/bobbin-cluster/bobbin/internal/node/account"
	"github.com/bobbin-cluster/bobbin/internal/parcel"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
)

// Order is a file to fetch, and with whose rights.
type Order struct {
	protocol.File
	App     id.App
	User    string           // reads HDFS
	Account *account.Account // reads local files
	// Version, unless empty, is what [Source.Version] returned. Any other is refused.
	Version string
}

// name is what the file is called in its entry.
func (o Order) name() string { return path.Base(path.Clean(o.Source.Path)) }

// Source is where files come from.
type Source interface {
	// Version returns text that differs whenever the content may, or "" if there is
	// none, as for a folder. It refuses a file that is not as the order describes it.
	Version(ctx context.Context, o Order) (string, error)
	// Download writes the file, under its base name, into the empty folder home. It
	// returns the room that it took.
	Download(ctx context.Context, o Order, home string) (sizeBytes int64, err error)
}

// Origins is the [Source] of a node: the local disk, the file systems that a
// configuration describes, and the manager. A URL without a scheme is local.
type Origins struct {
	Storage *conf.Config
	Parcels ReadChunk
	Limits  Limits
}

func isLocal(o Order) bool {
	return o.Source.Scheme == "" || strings.EqualFold(o.Source.Scheme, "file")
}

// Version implements [Source].
func (s Origins) Version(ctx context.Context, o Order) (string, error) {
	switch {
	case o.Source.Scheme == parcel.Scheme || !path.IsAbs(o.Source.Path):
		return "", nil
	case isLocal(o):
		return localVersion(o)
	}
	return remoteVersion(ctx, s.Storage, o)
}

// Download implements [Source].
func (s Origins) Download(ctx context.Context, o Order, home string) (int64, error) {
	if !path.IsAbs(o.Source.Path) {
		return 0, fmt.Errorf("%q is not an absolute path", o.Source.Path)
	}
	root, err := os.OpenRoot(home)
	if err != nil {
		return 0, err
	}
	defer root.Close()
	settle, err := guardWrites(home)
	if err != nil {
		return 0, err
	}
	defer settle()

	into := folder{ctx, root, &allowance{Limits: s.Limits}}
	switch {
	case o.Source.Scheme == parcel.Scheme:
		err = into.fetchParcel(s.Parcels, o)
	case isLocal(o):
		err = into.fetchLocal(o)
	default:
		err = into.fetchRemote(s.Storage, o)
	}
	return into.diskBytes(), err
}

// expect refuses a source other than the one that was ordered. It compares times
// as a Java client gives them, to the millisecond. A folder on S3 has none.
func (o Order) expect(modified time.Time, version string) error {
	const layout = "2006-01-02 15:04:05.000 MST"
	switch {
	case !o.Modified.IsZero() && !modified.IsZero() && modified.UnixMilli() != o.Modified.UnixMilli():
		return errChanged(fmt.Sprintf("it was modified at %s, not %s", modified.UTC().Format(layout), o.Modified.UTC().Format(layout)))
	case o.Version != "" && version != o.Version:
		return errChanged("it was altered or replaced since the node first looked at it")
	}
	return nil
}

func errChanged(how string) error {
	return fmt.Errorf("it changed on its source file system: %s; submit the application again", how)
}
