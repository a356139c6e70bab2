package storage

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"sync"
	"time"

	"github.com/colinmarc/hdfs/v2"

	"github.com/bobbin-cluster/bobbin/internal/hadoop/conf"
)

// cleanupTimeout bounds the removal of a file that was given up.
const cleanupTimeout = 30 * time.Second

// hdfsFS is one HDFS namespace, as one user sees it.
type hdfsFS struct {
	hdfsSettings
	root, user string
	nameNodes  []nameNode
	locator    *locator

	life context.Context
	end  context.CancelFunc

	mu     sync.Mutex
	client *hdfs.Client // nil until it is needed
}

func newHDFS(r *conf.Reader, authority, user string) (*hdfsFS, error) {
	nameNodes, err := findNameNodes(r, authority)
	h := &hdfsFS{hdfsSettings: readHDFSSettings(r), root: "hdfs://" + authority, user: user, nameNodes: nameNodes}
	if err = errors.Join(err, r.Err()); err != nil {
		return nil, err
	}
	h.life, h.end = context.WithCancel(context.Background())
	h.locator = newLocator(h.life, nameNodes, user)
	return h, nil
}

func (h *hdfsFS) Stat(ctx context.Context, path string) (Info, error) {
	return call(ctx, h, "stat", path, func(c *hdfs.Client) (Info, error) {
		info, err := statHDFS(c, path)
		if err != nil {
			return Info{}, err
		}
		return hdfsInfo(path, info), nil
	})
}

func statHDFS(c *hdfs.Client, name string) (fs.FileInfo, error) {
	info, err := c.Stat(name)
	if errors.Is(err, fs.ErrPermission) && belowFile(c, name) {
		return nil, fs.ErrNotExist
	}
	return info, err
}

// belowFile reports whether a path leads through a file, of which the NameNode
// says only that permission is denied.
func belowFile(c *hdfs.Client, name string) bool {
	for name != "/" {
		name = path.Dir(name)
		if info, err := c.Stat(name); !errors.Is(err, fs.ErrPermission) {
			return err == nil && !info.IsDir()
		}
	}
	return false
}

func hdfsInfo(path string, info fs.FileInfo) Info {
	return Info{
		Path: path, Dir: info.IsDir(), SizeBytes: info.Size(), Modified: info.ModTime(),
		BlockBytes: int64(hdfsStatus(info).GetBlocksize()),
	}
}

func hdfsStatus(info fs.FileInfo) *hdfs.FileStatus { return info.Sys().(*hdfs.FileStatus) }

func (h *hdfsFS) List(ctx context.Context, dir string) ([]Info, error) {
	return call(ctx, h, "list", dir, func(c *hdfs.Client) ([]Info, error) {
		if info, err := statHDFS(c, dir); err != nil {
			return nil, err
		} else if !info.IsDir() {
			return nil, errNotDir
		}
		entries, err := c.ReadDir(dir)
		infos := make([]Info, len(entries))
		for i, entry := range entries {
			infos[i] = hdfsInfo(path.Join(dir, entry.Name()), entry)
		}
		return infos, err
	})
}

func (h *hdfsFS) Open(ctx context.Context, path string, offset int64) (io.ReadCloser, error) {
	return call(ctx, h, "open", path, func(c *hdfs.Client) (io.ReadCloser, error) {
		f, err := c.Open(path)
		if err != nil {
			return nil, err
		}
		if f.Stat().IsDir() {
			return nil, errIsDir
		}
		if hdfsStatus(f.Stat()).GetEcPolicy() != nil {
			return nil, erasureCoded("copy it with `hdfs dfs -cp` to a folder that is replicated")
		}
		// An empty read asks the NameNode for the blocks, while a failover is still waited for.
		if _, err := f.Read(nil); err != nil && err != io.EOF { //nolint:errorlint // any other EOF is a broken connection
			return nil, err
		}
		if _, err := f.Seek(min(offset, f.Stat().Size()), io.SeekStart); err != nil {
			return nil, err
		}
		return &hdfsReader{ctx: ctx, fs: h, path: path, file: f}, nil
	})
}

func erasureCoded(remedy string) error {
	return fmt.Errorf("it is erasure-coded, and Bobbin reads and writes only replicated files: %s", remedy)
}

type hdfsReader struct {
	ctx  context.Context
	fs   *hdfsFS
	path string
	file *hdfs.FileReader
}

func (r *hdfsReader) Read(p []byte) (n int, err error) {
	if err = context.Cause(r.ctx); err == nil {
		n, err = r.file.Read(p)
	}
	switch {
	case err == nil || errors.Is(err, io.EOF):
		return n, err
	case r.ctx.Err() == nil:
		err = fmt.Errorf("no DataNode gave a good copy of a block (%w): see `hdfs fsck` of it", err)
	}
	return n, r.fs.explain("read", r.path, err)
}

func (r *hdfsReader) Close() error { return r.file.Close() }

func (h *hdfsFS) Create(ctx context.Context, name string) (io.WriteCloser, error) {
	if err := h.MkdirAll(ctx, path.Dir(name)); err != nil {
		return nil, err
	}
	// A call that was left to end by itself would leave a file behind.
	f, err := call(context.WithoutCancel(ctx), h, "create", name, func(c *hdfs.Client) (*hdfs.FileWriter, error) {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		return h.create(c, name)
	})
	if err != nil {
		return nil, err
	}
	file := &hdfsWriter{ctx: ctx, fs: h, path: name, file: f}
	return &writer{ctx: ctx, to: file, finish: file.finish, discard: file.discard}, nil
}

func (h *hdfsFS) create(c *hdfs.Client, name string) (*hdfs.FileWriter, error) {
	if old, err := c.Stat(name); err == nil && old.IsDir() {
		return nil, errIsDir
	} else if err == nil {
		if err := c.Remove(name); err != nil {
			return nil, err
		}
	}
	f, err := c.CreateFile(name, h.replication, h.blockBytes, 0o666&^h.umask)
	if err != nil {
		return nil, err
	}
	// Only the new file tells which policy it has inherited.
	info, err := c.Stat(name)
	if err == nil && hdfsStatus(info).GetEcPolicy() != nil {
		err = erasureCoded("write elsewhere, or run `hdfs ec -setPolicy -replicate -path` on its folder")
		_ = c.Remove(name) // at worst an empty file stays
	}
	return f, err
}

func (h *hdfsFS) MkdirAll(ctx context.Context, dir string) error {
	return h.do(ctx, "mkdir", dir, func(c *hdfs.Client) error {
		err := c.MkdirAll(dir, 0o777&^h.umask)
		if errors.Is(err, fs.ErrExist) || errors.Is(err, fs.ErrPermission) && belowFile(c, dir) {
			return errNotDir
		}
		return err
	})
}

// Rename looks before it moves, since the library always asks to overwrite. Of
// two that race for one name, the later can replace a file or an empty folder.
func (h *hdfsFS) Rename(ctx context.Context, from, to string) error {
	sent := false
	return h.do(ctx, "rename "+h.root+from+" to", to, func(c *hdfs.Client) error {
		_, err := c.Stat(to)
		switch {
		case errors.Is(err, fs.ErrNotExist):
			sent = true
			return c.Rename(from, to)
		case err != nil:
			return err
		case sent: // and only its answer may have been lost
			if _, err := c.Stat(from); errors.Is(err, fs.ErrNotExist) {
				return nil
			} else if err != nil {
				return err
			}
		}
		return fs.ErrExist
	})
}

func (h *hdfsFS) RemoveAll(ctx context.Context, path string) error {
	return h.do(ctx, "remove", path, func(c *hdfs.Client) error { return c.RemoveAll(path) })
}

func (h *hdfsFS) Blocks(ctx context.Context, file Info) ([]Block, error) {
	if file.SizeBytes == 0 {
		return nil, nil
	}
	return h.locator.blocks(ctx, file), context.Cause(ctx)
}

func (*hdfsFS) Sync(context.Context, string) error { return nil }

func (*hdfsFS) AtomicRename() bool { return true }
