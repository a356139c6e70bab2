package localize

import (
	"cmp"
	"context"
	"fmt"
	"path"

	"github.com/bobbin-cluster/bobbin/internal/hadoop/conf"
	"github.com/bobbin-cluster/bobbin/internal/storage"
)

// onRemote finds an order's file. No connection outlasts it, so that an idle node costs a NameNode nothing.
func onRemote(ctx context.Context, config *conf.Config, o Order, do func(storage.Path) error) error {
	mounts := storage.NewMounts(config, o.User)
	defer mounts.Close()
	source, err := mounts.ResolveURL(ctx, o.Source)
	if err != nil {
		return err
	}
	return do(source)
}

func statRemote(ctx context.Context, source storage.Path, o Order) (info storage.Info, version string, err error) {
	if info, err = source.FS.Stat(ctx, source.Path); err != nil {
		return info, "", err
	}
	if !info.Dir {
		version = fmt.Sprintf("%d %d", info.SizeBytes, info.Modified.UnixMilli())
	}
	return info, version, o.expect(info.Modified, version)
}

func remoteVersion(ctx context.Context, config *conf.Config, o Order) (version string, err error) {
	err = onRemote(ctx, config, o, func(source storage.Path) (err error) {
		_, version, err = statRemote(ctx, source, o)
		return err
	})
	return version, err
}

func (f folder) fetchRemote(config *conf.Config, o Order) error {
	return onRemote(f.ctx, config, o, func(source storage.Path) error {
		info, version, err := statRemote(f.ctx, source, o)
		if err != nil {
			return err
		}
		err = f.copyRemote(source.FS, info, o.content(nil, 0, info.Modified))
		o.Version = version
		_, _, changed := statRemote(f.ctx, source, o)
		return cmp.Or(changed, err)
	})
}

// copyRemote takes a file or a whole folder, under the name and packing in as.
func (f folder) copyRemote(from storage.FS, info storage.Info, as content) error {
	if !info.Dir {
		in, err := from.Open(f.ctx, info.Path, 0)
		if err != nil {
			return err
		}
		defer in.Close()
		as.Reader, as.sizeBytes, as.modified = in, info.SizeBytes, info.Modified
		return f.receive(as)
	}
	entries, err := from.List(f.ctx, info.Path)
	if err = cmp.Or(err, f.mkdirAll(as.name)); err != nil {
		return err
	}
	for _, entry := range entries {
		if err := f.copyRemote(from, entry, content{name: path.Join(as.name, path.Base(entry.Path))}); err != nil {
			return err
		}
	}
	return nil
}
