package health

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/bobbin-cluster/bobbin/internal/node/disk"
	"github.com/bobbin-cluster/bobbin/internal/text"
)

// Errors of a folder's check. Any other means that it has failed.
var (
	ErrFull = errors.New("is full")
	ErrHung = errors.New("does not answer")
)

// minFreeInodes leaves room for a container or two. It never exceeds a hundredth of a disk's.
const minFreeInodes = 1000

// CheckFolder says why a folder should not be given containers, in words that
// begin with its path. It makes the folder if need be. It returns within the
// timeout, even if the disk never does.
func CheckFolder(dir string, limits Limits, timeout time.Duration) error {
	verdict := make(chan error, 1)
	go func() { verdict <- inspect(dir, limits) }()
	select {
	case err := <-verdict:
		return err
	case <-time.After(timeout):
		return hung(dir, timeout)
	}
}

func hung(dir string, timeout time.Duration) error {
	return fmt.Errorf("%s %w after %v", dir, ErrHung, timeout)
}

// inspect takes as long as the disk does.
func inspect(dir string, limits Limits) error {
	var stat syscall.Statfs_t
	wrote := tryWriting(dir)
	if err := syscall.Statfs(dir, &stat); err != nil && wrote == nil {
		wrote = err
	}
	if cause, ok := errors.AsType[*fs.PathError](wrote); ok {
		wrote = cause.Err // without the name of the trial file, which would make each report differ
	}
	if wrote != nil && !errors.Is(wrote, syscall.ENOSPC) && !errors.Is(wrote, syscall.EDQUOT) {
		return fmt.Errorf("%s has failed: %w", dir, wrote)
	}
	switch reason := limits.judge(spaceOf(&stat)); {
	case reason != "":
		return fmt.Errorf("%s %w: %s", dir, ErrFull, reason)
	case wrote != nil:
		return fmt.Errorf("%s %w: %w", dir, ErrFull, wrote)
	case stat.Ffree < min(minFreeInodes, stat.Files/100):
		return fmt.Errorf("%s %w: its disk has %d inodes left", dir, ErrFull, stat.Ffree)
	}
	return nil
}

// tryWriting does not sync, which takes minutes on a disk that is only busy.
func tryWriting(dir string) error {
	if err := disk.MakeRoot(dir); err != nil {
		return err
	}
	trial := filepath.Join(dir, ".check-"+rand.Text())
	defer os.Remove(trial)
	return os.WriteFile(trial, make([]byte, 4<<10), 0o600)
}

// space is as df counts it, without the blocks that are reserved for root.
type space struct{ usedBytes, freeBytes int64 }

func spaceOf(stat *syscall.Statfs_t) space {
	blockBytes := int64(stat.Bsize) //nolint:unconvert // it is narrower on other systems
	return space{usedBytes: int64(stat.Blocks-stat.Bfree) * blockBytes, freeBytes: int64(stat.Bavail) * blockBytes}
}

// Shortfall returns how much must be freed for a folder's disk to keep the limits.
// It is 0 where that is unknown, as for a quota.
func Shortfall(dir string, limits Limits) (neededBytes int64) {
	var stat syscall.Statfs_t
	if syscall.Statfs(dir, &stat) != nil {
		return 0
	}
	return limits.shortfall(spaceOf(&stat))
}

func (l Limits) shortfall(s space) (neededBytes int64) {
	wantedBytes := int64(math.Ceil(float64(s.usedBytes+s.freeBytes) * l.MinFreePercent / 100))
	if l.AmpleMB > 0 {
		wantedBytes = min(wantedBytes, l.AmpleMB<<20)
	}
	return max(max(wantedBytes, l.MinFreeMB<<20)-s.freeBytes, 0)
}

// judge returns the limit that is broken, if any.
func (l Limits) judge(s space) string {
	totalBytes, free := s.usedBytes+s.freeBytes, text.Bytes(s.freeBytes)
	if totalBytes == 0 { // its file system does not say
		return ""
	}
	freePercent := 100 * float64(s.freeBytes) / float64(totalBytes)
	switch {
	case freePercent < l.MinFreePercent && (l.AmpleMB == 0 || s.freeBytes>>20 < l.AmpleMB):
		return fmt.Sprintf("%.0f%% of its disk is used and %s is free, against a limit of %.4g%%", 100-freePercent, free, 100-l.MinFreePercent)
	case s.freeBytes>>20 < l.MinFreeMB:
		return fmt.Sprintf("%s is free, and it needs %s", free, text.Bytes(l.MinFreeMB<<20))
	}
	return ""
}
