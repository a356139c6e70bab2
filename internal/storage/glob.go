package storage

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"
)

// maxAlternatives bounds what the braces of one glob may multiply out to.
const maxAlternatives = 10_000

// Glob describes what matches a pattern, in the order of the paths. The patterns
// are Hadoop's: * ? [a-c] [^a] [!a] {a,b/c}, and \ before any of those.
//
// If nothing matches, the error matches fs.ErrNotExist.
func Glob(ctx context.Context, pattern Path) ([]Info, error) {
	alternatives, err := expand(nil, pattern.Path)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", pattern, err)
	}
	var found []Info
	for _, alternative := range alternatives {
		matches, err := match(ctx, pattern.FS, "/", strings.Split(path.Clean(alternative), "/"))
		if errors.Is(err, path.ErrBadPattern) {
			return nil, fmt.Errorf(`%s: %w: put \ before a [ or a \ that is part of a name`, pattern, err)
		} else if err != nil {
			return nil, err
		}
		found = append(found, matches...)
	}
	if len(found) == 0 {
		return nil, &fs.PathError{Op: "find", Path: pattern.String(), Err: fs.ErrNotExist}
	}
	slices.SortFunc(found, func(a, b Info) int { return strings.Compare(a.Path, b.Path) })
	return slices.CompactFunc(found, func(a, b Info) bool { return a.Path == b.Path }), nil
}

// expand appends each of the patterns that a pattern's braces stand for.
func expand(patterns []string, pattern string) (_ []string, err error) {
	var marks []int // of the first group: its opening brace, its commas and its closing brace
	depth, inClass := 0, false
	for i := 0; i < len(pattern) && (depth > 0 || marks == nil); i++ {
		switch c := pattern[i]; {
		case c == '\\':
			i++
		case c == '[' || inClass:
			inClass = c != ']'
		case c == '{':
			if depth++; depth == 1 {
				marks = append(marks, i)
			}
		case c == ',' && depth == 1:
			marks = append(marks, i)
		case c == '}' && depth > 0:
			if depth--; depth == 0 {
				marks = append(marks, i)
			}
		}
	}
	switch {
	case depth > 0:
		return nil, errors.New(`a { is not closed: put \ before one that is part of a name`)
	case len(patterns) == maxAlternatives:
		return nil, fmt.Errorf("the braces stand for more than %d paths: use * or ranges instead", maxAlternatives)
	case marks == nil:
		return append(patterns, pattern), nil
	}
	before, after := pattern[:marks[0]], pattern[marks[len(marks)-1]+1:]
	for i := 1; i < len(marks) && err == nil; i++ {
		patterns, err = expand(patterns, before+pattern[marks[i-1]+1:marks[i]]+after)
	}
	return patterns, err
}

// match describes what is at or below dir and matches parts, one for each level.
func match(ctx context.Context, fsys FS, dir string, parts []string) ([]Info, error) {
	for len(parts) > 0 && !strings.ContainsAny(parts[0], `*?[\`) {
		dir, parts = path.Join(dir, parts[0]), parts[1:]
	}
	if len(parts) == 0 {
		info, err := fsys.Stat(ctx, dir)
		if err != nil {
			return nil, unlessAbsent(err)
		}
		return []Info{info}, nil
	}
	entries, err := fsys.List(ctx, dir)
	if err != nil {
		return nil, unlessAbsent(err)
	}
	if entries, err = matchNames(entries, parts[0]); err != nil || len(parts) == 1 {
		return entries, err
	}
	var found []Info
	for _, entry := range entries {
		if !entry.Dir {
			continue
		}
		below, err := match(ctx, fsys, entry.Path, parts[1:])
		if err != nil {
			return nil, err
		}
		found = append(found, below...)
	}
	return found, nil
}

// matchNames returns the entries that match a pattern. As in a shell, one that
// matches nothing stands for itself, so a folder called "data [old]" does no harm.
func matchNames(entries []Info, pattern string) (found []Info, err error) {
	goPattern := strings.NewReplacer(`\\`, `\\`, `\[`, `\[`, "[!", "[^").Replace(pattern)
	var literal []Info
	for _, entry := range entries {
		name := path.Base(entry.Path)
		if ok, bad := path.Match(goPattern, name); ok {
			found = append(found, entry)
		} else if name == pattern {
			literal = []Info{entry}
		} else if bad != nil {
			err = bad
		}
	}
	if found == nil && literal != nil {
		return literal, nil
	}
	return found, err
}

func unlessAbsent(err error) error {
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, errNotDir) {
		return nil
	}
	return err
}
