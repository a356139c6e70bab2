package localize

import (
	"context"
	"fmt"
	"os"
	"path"
	"strings"
	"time"

	"github.com/bobbin-cluster/bobbin/internal/hadoop/conf"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
	"github.com/bobbin-cluster/bobbin/internal/storage"
)

// Download fetches a file as a user into the empty folder home, and returns its name there.
type Download func(ctx context.Context, user string, file protocol.File, home string) (string, error)

// From downloads from the file systems that a configuration describes. A URL
// without a scheme is local.
func From(config *conf.Config) Download {
	return func(ctx context.Context, user string, file protocol.File, home string) (string, error) {
		root, err := os.OpenRoot(home)
		if err != nil {
			return "", err
		}
		defer root.Close()
		settle, err := guardWrites(home)
		if err != nil {
			return "", err
		}
		defer settle()

		into, name := folder{ctx, root}, path.Base(path.Clean(file.Source.Path))
		if !path.IsAbs(file.Source.Path) {
			return "", fmt.Errorf("%q is not an absolute path", file.Source.Path)
		}
		if file.Source.Scheme == "" || strings.EqualFold(file.Source.Scheme, "file") {
			return name, into.fetchLocal(name, file)
		}
		// No connection outlasts a fetch, so that an idle node costs a NameNode nothing.
		mounts := storage.NewMounts(config, user)
		defer mounts.Close()
		source, err := mounts.ResolveURL(ctx, file.Source)
		if err != nil {
			return "", err
		}
		return name, into.fetchRemote(name, source, file)
	}
}

// unchanged compares times as a Java client gives them, to the millisecond. A
// folder on S3 has none.
func unchanged(got, want time.Time) error {
	if want.IsZero() || got.IsZero() || got.UnixMilli() == want.UnixMilli() {
		return nil
	}
	const layout = "2006-01-02 15:04:05.000 MST"
	return fmt.Errorf("it changed on its source file system: it was modified at %s, not %s; submit the application again",
		got.UTC().Format(layout), want.UTC().Format(layout))
}
