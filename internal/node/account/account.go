// Package account says who a user's containers run as, and lends that account's
// rights to the daemon, so that a root node never opens a user's path as root.
package account

import (
	"io/fs"
	"os"
	"syscall"
)

// Account is a user of the machine other than the daemon's. A nil Account stands
// for the daemon's own.
type Account struct {
	UID    uint32   `json:"uid"`
	GID    uint32   `json:"gid"`
	Groups []uint32 `json:"groups,omitempty"`
}

// OwnerOf returns the account that owns a file, without its further groups. It
// is nil unless the daemon is root and the file is somebody else's.
func OwnerOf(info fs.FileInfo) *Account {
	stat, ok := info.Sys().(*syscall.Stat_t)
	if !ok || stat.Uid == 0 || os.Geteuid() != 0 {
		return nil
	}
	return &Account{UID: stat.Uid, GID: stat.Gid}
}

// Do calls f with the account's rights to files, and none of root's powers.
// Goroutines and processes that f starts do not get them. A file that f opens
// stays usable afterwards. Calls may nest.
func (a *Account) Do(f func() error) error {
	if a == nil {
		return f()
	}
	return a.impersonate(f)
}
