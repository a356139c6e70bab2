// Package parcel is the vocabulary of files that travel through the cluster: a
// client uploads them for an application, and its nodes fetch them from the manager.
package parcel

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"net/url"
	"strings"

	"github.com/bobbin-cluster/bobbin/internal/id"
)

const (
	// Scheme is that of a parcel's URL.
	Scheme = "bobbin"
	// ChunkBytes is the unit in which a parcel travels and is stored.
	ChunkBytes = 256 << 10
	// MaxCount is how many parcels an application may have.
	MaxCount = 1000

	// MaxSizeKey sets, on the manager, how much they may take together.
	MaxSizeKey = "bobbin.files.max-application-mb"
	// SharedDiskKey says, on the manager, that nodes see the clients' files at the same paths.
	SharedDiskKey = "bobbin.files.shared-disk"
	// Remedy is what to do with files that are too large to travel so.
	Remedy = "put large files on HDFS, S3 or a disk that every node mounts, and give their URLs (hdfs://, s3a:// or file://)"
)

// Digest is the SHA-256 of a parcel's content, and its name.
type Digest [sha256.Size]byte

// DigestOf reads a digest from a message. One of the wrong length names no content.
func DigestOf(b []byte) (d Digest) {
	copy(d[:], b)
	return d
}

// Owner is whose parcels they are. A URL does not say: it means the parcel of
// the application and the user that the container belongs to, and can name no other's.
type Owner struct {
	App  id.App
	User string
}

// Sizes lists an owner's parcels, with the bytes of each.
type Sizes map[Digest]int64

// Ref is what a parcel's URL says.
type Ref struct {
	Digest Digest
	Name   string // the base name of the file that it was made from
	Folder bool   // the content is a tar of that folder's
}

const fileKind, folderKind = "file", "folder"

// URL returns bobbin:///DIGEST/KIND/NAME.
func (r Ref) URL() url.URL {
	kind := fileKind
	if r.Folder {
		kind = folderKind
	}
	return url.URL{Scheme: Scheme, Path: fmt.Sprintf("/%x/%s/%s", r.Digest, kind, r.Name)}
}

// Parse is the inverse of [Ref.URL].
func Parse(u url.URL) (Ref, error) {
	if parts := strings.Split(u.Path, "/"); len(parts) == 4 {
		digest, err := hex.DecodeString(parts[1])
		if kind := parts[2]; err == nil && len(digest) == sha256.Size && (kind == fileKind || kind == folderKind) {
			return Ref{Digest: Digest(digest), Name: parts[3], Folder: kind == folderKind}, nil
		}
	}
	return Ref{}, fmt.Errorf("it is no %s:// URL that this version makes: use the same version on the client and the nodes", Scheme)
}
