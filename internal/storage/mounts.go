package storage

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/url"
	"os"
	"path"
	"strings"
	"sync"

	"github.com/bobbin-cluster/bobbin/internal/hadoop/conf"
)

// Mounts finds the file systems that locations name, as one user, and keeps
// their connections. It is safe for concurrent use.
type Mounts struct {
	config *conf.Config
	user   string

	mu      sync.Mutex
	mounted map[string]FS // by scheme://authority
}

// NewMounts returns the file systems that a configuration describes. It connects to none.
func NewMounts(config *conf.Config, user string) *Mounts {
	return &Mounts{config: config, user: user, mounted: map[string]FS{}}
}

// Close closes every connection. No [Path] of m may be used afterwards.
func (m *Mounts) Close() error {
	m.mu.Lock()
	defer m.mu.Unlock()
	var errs []error
	for _, fsys := range m.mounted {
		if closer, ok := fsys.(io.Closer); ok {
			errs = append(errs, closer.Close())
		}
	}
	clear(m.mounted)
	return errors.Join(errs...)
}

// Resolve takes a location as a user types it: a URI that is not escaped, or a
// path on fs.defaultFS. A relative path starts from the working folder on the
// local file system, and from /user/NAME on the others.
func (m *Mounts) Resolve(ctx context.Context, location string) (Path, error) {
	if location == "" {
		return Path{}, errors.New("the location is empty: give a path, or a URI such as hdfs://namenode/data")
	}
	return m.ResolveURL(ctx, split(location))
}

// ResolveURL is [Mounts.Resolve] for a location that is in parts already.
func (m *Mounts) ResolveURL(_ context.Context, at url.URL) (Path, error) {
	p := Path{Path: at.Path, scheme: strings.ToLower(at.Scheme), authority: at.Host}
	home := defaultFS(m.config.Reader())
	if p.scheme == "" {
		p.scheme = home.Scheme
	}
	if p.authority == "" && p.scheme == home.Scheme {
		p.authority = home.Host
	}
	if p.scheme == "file" && p.authority == "localhost" {
		p.authority = ""
	}
	// A slash in a secret ends the authority early, with what is no port.
	_, port, _ := net.SplitHostPort(p.authority)
	if at.User != nil || strings.Contains(p.authority, "@") || strings.Trim(port, "0123456789") != "" {
		return Path{}, fmt.Errorf("a %s:// location may not hold a user or a secret, and its port is a number: put credentials in the configuration or the environment", p.scheme)
	}
	var err error
	if p.Path, err = m.absolute(p); err != nil {
		return Path{}, err
	}
	if p.FS, err = m.mount(p.scheme, p.authority); err != nil {
		return Path{}, fmt.Errorf("%s: %w", p, err)
	}
	return p, nil
}

func (m *Mounts) absolute(p Path) (string, error) {
	switch {
	case p.Path == "" || path.IsAbs(p.Path):
		return path.Join("/", p.Path), nil
	case p.scheme == "file":
		dir, err := os.Getwd()
		return path.Join(dir, p.Path), err
	}
	return path.Join("/user", m.user, p.Path), nil
}

func (m *Mounts) mount(scheme, authority string) (fsys FS, err error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	root := scheme + "://" + authority
	if fsys, ok := m.mounted[root]; ok {
		return fsys, nil
	}
	switch scheme {
	case "file":
		if authority != "" {
			return nil, fmt.Errorf("a local path names no host: write file:///%s, with three slashes", authority)
		}
		fsys = Local{}
	case "hdfs":
		fsys, err = newHDFS(m.config.Reader(), authority, m.user)
	case "s3a":
		fsys, err = newS3(m.config.Reader(), authority)
	default:
		return nil, fmt.Errorf("there is no file system for %s://: use file://, hdfs:// or s3a://", scheme)
	}
	if err != nil {
		return nil, err
	}
	m.mounted[root] = fsys
	return fsys, nil
}

func defaultFS(r *conf.Reader) url.URL {
	text := r.String("fs.defaultFS", "file:///")
	at := split(text)
	switch {
	case at.Scheme != "":
		return at
	case text == "local" || path.IsAbs(text):
		return url.URL{Scheme: "file"}
	}
	return url.URL{Scheme: "hdfs", Host: text} // Hadoop's old form, host:port
}

// split parts a location, in which %, ? and # are characters like any other.
func split(location string) url.URL {
	scheme, rest, ok := strings.Cut(location, ":/")
	if !ok || scheme == "" || strings.Trim(strings.ToLower(scheme), "abcdefghijklmnopqrstuvwxyz0123456789+.-") != "" {
		return url.URL{Path: location}
	}
	at := url.URL{Scheme: strings.ToLower(scheme)}
	if after, ok := strings.CutPrefix(rest, "/"); ok {
		at.Host, rest, _ = strings.Cut(after, "/")
	}
	at.Path = "/" + rest
	return at
}
