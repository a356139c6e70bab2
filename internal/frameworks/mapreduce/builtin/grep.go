package builtin

import (
	"encoding/binary"
	"fmt"
	"net/url"
	"regexp"
	"strconv"

	"github.com/bobbin-cluster/bobbin/internal/frameworks/mapreduce/task"
)

const (
	patternKey = "bobbin.mapreduce.grep.pattern" // URL-encoded, to keep its spaces and any ${...}
	groupKey   = "bobbin.mapreduce.grep.group"
)

func configureGrep(keys map[string]string, operands []string) error {
	pattern, err := regexp.Compile(operands[2])
	if err != nil {
		return fmt.Errorf("REGEX: %w", err)
	}
	keys[patternKey], keys[task.ReducesKey] = url.QueryEscape(operands[2]), "1"
	if len(operands) > 3 {
		if n, err := strconv.Atoi(operands[3]); err != nil || n < 0 || n > pattern.NumSubexp() {
			return fmt.Errorf("GROUP is %q, but REGEX has the groups 0 to %d", operands[3], pattern.NumSubexp())
		}
		keys[groupKey] = operands[3]
	}
	return configureFiles(keys, operands[:2])
}

func grep(c task.Config) (task.Program, error) {
	r := c.Keys.Reader()
	text, err := url.QueryUnescape(r.String(patternKey, ""))
	if err != nil {
		return task.Program{}, err
	}
	pattern, err := regexp.Compile(text)
	if err != nil {
		return task.Program{}, err
	}
	group := int(r.Int(groupKey, 0, 0, int64(pattern.NumSubexp())))
	mapMatches := func(_ *task.Task, in *task.Records, out task.Emit) error {
		one := appendCount(nil, 1)
		for line, ok := in.Next(); ok; line, ok = in.Next() {
			for _, match := range pattern.FindAllSubmatchIndex(line, -1) {
				if start, end := match[2*group], match[2*group+1]; start >= 0 {
					if err := out(line[start:end], one); err != nil {
						return err
					}
				}
			}
		}
		return nil
	}
	return task.Program{Map: mapMatches, Fold: addCounts, Reduce: rankCounts}, r.Err()
}

// rankCounts writes each total before its key, the largest first. Hadoop needs a second job for this.
func rankCounts(t *task.Task, in *task.Groups, out task.Emit) error {
	var buf []byte
	return t.Sort(func(rank task.Emit) error {
		return sumCounts(t, in, func(match, total []byte) error {
			buf = binary.BigEndian.AppendUint64(buf[:0], ^countOf(total))
			return rank(buf, match)
		})
	}, func(rank, match []byte) error {
		buf = strconv.AppendUint(buf[:0], ^binary.BigEndian.Uint64(rank), 10)
		return out(buf, match)
	})
}
