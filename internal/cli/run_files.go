package cli

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/bobbin-cluster/bobbin/client"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/conf"
	"github.com/bobbin-cluster/bobbin/internal/launch"
	"github.com/bobbin-cluster/bobbin/internal/remote"
	"github.com/bobbin-cluster/bobbin/internal/storage"
)

// taskFile is a --file or an --archive.
type taskFile struct {
	client.File
	location string // as typed
}

// parseTaskFile checks all that can be checked without the cluster's configuration.
func parseTaskFile(entry string, archive bool) (f taskFile, err error) {
	location, name := launch.CutName(entry)
	f.location = location
	if launch.IsURL(location) {
		f.Name, f.URL = path.Base(location), "unresolved:"
	} else if f.File, err = client.LocalFile(location); err != nil {
		return f, fmt.Errorf("cannot ship %q: %w", location, err)
	}
	hasSuffix := func(suffix string) bool { return strings.HasSuffix(strings.ToLower(location), suffix) }
	if archive && !slices.ContainsFunc([]string{".zip", ".jar", ".tar", ".tar.gz", ".tgz"}, hasSuffix) {
		return f, fmt.Errorf("cannot unpack %q: an archive's name ends in .zip, .jar, .tar, .tar.gz or .tgz; ship anything else with --file", location)
	}
	f.Name, f.Unpack = cmp.Or(name, f.Name), archive
	return f, nil
}

// shipTaskFiles returns the files as nodes will fetch them: a path from the
// shipment, and a URL from where it is.
func shipTaskFiles(ctx context.Context, cluster *client.Client, confDir string, files []taskFile) (shipped []client.File, shipment *client.Shipment, err error) {
	if len(files) == 0 {
		return nil, nil, nil
	}
	if shipment, err = cluster.NewShipment(ctx); err != nil {
		return nil, nil, err
	}
	for _, f := range files {
		if launch.IsURL(f.location) {
			err = f.resolve(ctx, confDir)
		} else {
			f.File, err = shipment.Add(f.File)
		}
		if err != nil {
			return nil, nil, fmt.Errorf("cannot ship %q: %w", f.location, err)
		}
		shipped = append(shipped, f.File)
	}
	return shipped, shipment, nil
}

func (f *taskFile) resolve(ctx context.Context, confDir string) error {
	confDir, err := remote.FindConfDir(confDir)
	if err != nil {
		return err
	}
	config, err := conf.Load(confDir)
	if err != nil {
		return err
	}
	mounts := storage.NewMounts(config, remote.UserName())
	defer mounts.Close()
	source, err := mounts.Resolve(ctx, f.location)
	if err != nil {
		return err
	}
	info, err := source.FS.Stat(ctx, source.Path)
	f.URL, f.SizeBytes, f.Modified = new(source.URL()).String(), info.SizeBytes, info.Modified
	return err
}
