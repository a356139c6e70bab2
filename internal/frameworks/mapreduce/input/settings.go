package input

import (
	"math"
	"strings"

	"github.com/bobbin-cluster/bobbin/internal/hadoop/conf"
)

const (
	// PathsKey holds the locations and globs of a job's input, parted by commas.
	PathsKey = "mapreduce.input.fileinputformat.inputdir"
	// MapsKey is how many maps the user would like.
	MapsKey = "mapreduce.job.maps"
	// DelimiterKey holds what ends a record, in place of a line end.
	DelimiterKey = "textinputformat.record.delimiter"

	recursiveKey  = "mapreduce.input.fileinputformat.input.dir.recursive"
	ignoreDirsKey = "mapreduce.input.fileinputformat.input.dir.nonrecursive.ignore.subdirs"
	minSplitKey   = "mapreduce.input.fileinputformat.split.minsize"
	maxSplitKey   = "mapreduce.input.fileinputformat.split.maxsize"
	combineKey    = "bobbin.mapreduce.combine-small-files"
	skipKey       = "mapreduce.input.linerecordreader.line.maxlength"
)

// Settings say which files are input, and how they are divided and read.
type Settings struct {
	Paths                        []string
	Recursive, IgnoreFolders     bool
	MinSplitBytes, MaxSplitBytes int64
	Maps                         int64 // 0 if the user has no wish
	CombineSmallFiles            bool
	Delimiter                    []byte // empty for any line end
	SkipBytes                    int64  // lines that are this long with their end are left out
}

// LoadSettings reads Hadoop's keys, all but DelimiterKey.
func LoadSettings(r *conf.Reader) Settings {
	return Settings{
		Paths:             splitPaths(r.String(PathsKey, "")),
		Recursive:         r.Bool(recursiveKey, false),
		IgnoreFolders:     r.Bool(ignoreDirsKey, false),
		MinSplitBytes:     r.Int(minSplitKey, 0, 0, math.MaxInt64),
		MaxSplitBytes:     r.Int(maxSplitKey, math.MaxInt64, 1, math.MaxInt64),
		Maps:              r.Int(MapsKey, 0, 0, MaxSplits),
		CombineSmallFiles: r.Bool(combineKey, true),
		SkipBytes:         r.Int(skipKey, math.MaxInt64, 1, math.MaxInt64),
	}
}

// splitPaths cuts a list at the commas that are neither escaped nor in a glob's braces.
func splitPaths(list string) (paths []string) {
	add := func(path string) {
		if path = strings.TrimSpace(path); path != "" {
			paths = append(paths, strings.ReplaceAll(path, `\,`, ","))
		}
	}
	start, depth := 0, 0
	for i := 0; i < len(list); i++ {
		switch c := list[i]; {
		case c == '\\':
			i++
		case c == '{':
			depth++
		case c == '}' && depth > 0:
			depth--
		case c == ',' && depth == 0:
			add(list[start:i])
			start = i + 1
		}
	}
	add(list[start:])
	return paths
}
