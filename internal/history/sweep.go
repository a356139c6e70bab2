package history

import (
	"context"
	"errors"
	"path"
	"regexp"
	"time"

	"github.com/bobbin-cluster/bobbin/internal/remote"
)

// leftByMasters matches a job's three files, their drafts, and the checksums that
// Hadoop keeps beside them on a local disk. Nothing else is ever removed.
const leftByMasters = `^\.?job_\d+_\d+(-.*\.jhist|\.summary|_conf\.xml)(_tmp)?(\.crc)?$`

func (s *Server) keepSweeping(ctx context.Context, settings Settings) {
	for going := true; going; going = remote.Sleep(ctx, settings.SweepInterval) {
		if err := s.archive.sweep(ctx, time.Now().Add(-settings.MaxAge)); err != nil && ctx.Err() == nil {
			s.log.Warn("old history files could not be removed", "error", err)
		}
	}
}

// sweep removes the files that were written before a time. It goes on after an
// error, and returns the first of each folder.
func (a *archive) sweep(ctx context.Context, before time.Time) error {
	folders, all := a.folders(ctx)
	left := regexp.MustCompile(leftByMasters)
	for _, folder := range folders {
		infos, first := folder.FS.List(ctx, folder.Path)
		for _, info := range infos {
			if ctx.Err() == nil && !info.Dir && info.Modified.Before(before) && left.MatchString(path.Base(info.Path)) {
				if err := folder.FS.RemoveAll(ctx, info.Path); first == nil {
					first = err
				}
			}
		}
		all = errors.Join(all, first)
	}
	return all
}
