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

// ship gives the job its files as nodes will fetch them: a URL from where it is,
// and a path from the shipment, or from the staging folder for Hadoop's nodes.
func (j *job) ship(ctx context.Context, cluster *client.Client, confDir string) (shipment *client.Shipment, err error) {
	if len(j.files) > 0 && j.foreign == nil {
		if shipment, err = cluster.NewShipment(ctx); err != nil {
			return nil, err
		}
	}
	j.spec.Command.Files = nil
	for _, f := range j.files {
		switch {
		case launch.IsURL(f.location):
			err = f.resolve(ctx, confDir)
		case j.foreign != nil:
			f.File, err = j.foreign.Stage(ctx, f.File)
		default:
			f.File, err = shipment.Add(f.File)
		}
		if err != nil {
			return nil, fmt.Errorf("cannot ship %q: %w", f.location, err)
		}
		j.spec.Command.Files = append(j.spec.Command.Files, f.File)
	}
	return shipment, nil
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
