package storage

import (
	"net/url"
	"path"
)

// Path is a place on a file system. [Mounts.Resolve] makes one.
type Path struct {
	FS   FS
	Path string

	scheme, authority string
}

// String returns the full location, which [Mounts.Resolve] takes again. As in
// Hadoop, it is not escaped.
func (p Path) String() string { return p.scheme + "://" + p.authority + p.Path }

// URL returns the location in parts.
func (p Path) URL() url.URL { return url.URL{Scheme: p.scheme, Host: p.authority, Path: p.Path} }

// Join returns a path below p, or above it for "..".
func (p Path) Join(elem ...string) Path {
	return p.At(path.Join(append([]string{p.Path}, elem...)...))
}

// At returns another absolute path of the same file system, such as an [Info]'s.
func (p Path) At(absolute string) Path {
	p.Path = absolute
	return p
}
