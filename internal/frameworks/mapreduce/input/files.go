package input

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"strings"

	"github.com/bobbin-cluster/bobbin/internal/storage"
)

const maxFiles = 1_000_000

type file struct {
	storage.Info
	at     storage.Path
	blocks []storage.Block
}

// checkEmpty refuses a pipe or a device, which has no size either. No task opens an empty file.
func (f file) checkEmpty(ctx context.Context) error {
	if _, local := f.at.FS.(storage.Local); !local || f.SizeBytes > 0 || f.Path == os.DevNull {
		return nil
	}
	r, err := f.at.FS.Open(ctx, f.Path, 0)
	if err != nil {
		return fmt.Errorf("input %s: %w", f.at, err)
	}
	return r.Close()
}

// lister finds the input files: path by path, and under each in the order of their names.
type lister struct {
	Settings
	files []file
}

func (l *lister) addPattern(ctx context.Context, pattern storage.Path) error {
	matches, err := storage.Glob(ctx, pattern)
	if len(matches) == 0 {
		// A name may only look like a pattern, as report[1].txt does.
		info, statErr := pattern.FS.Stat(ctx, pattern.Path)
		switch {
		case statErr == nil:
			matches = []storage.Info{info}
		case err != nil && !errors.Is(err, fs.ErrNotExist):
			return fmt.Errorf("input %s: %w", pattern, err)
		case !strings.ContainsAny(pattern.Path, "*?[{"):
			return fmt.Errorf("input path does not exist: %s", pattern)
		}
	}
	found := false
	for _, info := range matches {
		if hidden(info) && info.Path != pattern.Path {
			continue
		}
		found = true
		if err := l.add(ctx, pattern.At(info.Path), info); err != nil {
			return err
		}
	}
	if !found {
		return fmt.Errorf("input pattern %s matches 0 files (names that start with _ or . do not count)", pattern)
	}
	return nil
}

func (l *lister) add(ctx context.Context, at storage.Path, info storage.Info) error {
	if !info.Dir {
		if len(l.files) == maxFiles {
			return fmt.Errorf("the input has more than %d files; divide it among several jobs", maxFiles)
		}
		l.files = append(l.files, file{Info: info, at: at})
		return nil
	}
	children, err := at.FS.List(ctx, at.Path)
	if err != nil {
		return err
	}
	for _, child := range children {
		switch {
		case hidden(child), child.Dir && !l.Recursive && l.IgnoreFolders:
		case child.Dir && !l.Recursive:
			return fmt.Errorf("not a file: %s; to read folders within the input, add -D %s=true", at.At(child.Path), recursiveKey)
		default:
			if err := l.add(ctx, at.At(child.Path), child); err != nil {
				return err
			}
		}
	}
	return nil
}

func hidden(info storage.Info) bool {
	name := path.Base(info.Path)
	return name[0] == '_' || name[0] == '.'
}
