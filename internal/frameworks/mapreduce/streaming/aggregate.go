package streaming

import (
	"bytes"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/bobbin-cluster/bobbin/internal/frameworks/mapreduce/task"
)

// An aggregator reads the values of one key, of which there is at least one.
type aggregator func(in *task.Groups) ([]byte, error)

// aggregators are those of Hadoop's whose result depends on no order, and takes no memory.
var aggregators = map[string]aggregator{
	"LongValueSum":   overNumbers(func(a, b int64) int64 { return a + b }),
	"LongValueMax":   overNumbers(func(a, b int64) int64 { return max(a, b) }),
	"LongValueMin":   overNumbers(func(a, b int64) int64 { return min(a, b) }),
	"StringValueMax": overText(1),
	"StringValueMin": overText(-1),
}

func overNumbers(fold func(a, b int64) int64) aggregator {
	return func(in *task.Groups) ([]byte, error) {
		var result int64
		for first := true; ; first = false {
			value, ok := in.NextValue()
			if !ok {
				return strconv.AppendInt(nil, result, 10), nil
			}
			n, err := strconv.ParseInt(string(value), 10, 64)
			if err != nil {
				return nil, fmt.Errorf("its value %.100q is not a whole number of 64 bits", value)
			}
			if !first {
				n = fold(result, n)
			}
			result = n
		}
	}
}

// overText keeps the value that compares with all others as sign says.
func overText(sign int) aggregator {
	return func(in *task.Groups) ([]byte, error) {
		first, _ := in.NextValue()
		best := slices.Clone(first)
		for value, ok := in.NextValue(); ok; value, ok = in.NextValue() {
			if bytes.Compare(value, best) == sign {
				best = append(best[:0], value...)
			}
		}
		return best, nil
	}
}

// aggregate is -reducer aggregate, whose keys are FUNCTION:NAME. As a combiner it
// writes them whole, and as the reducer only their names.
func aggregate(combining bool) func(*task.Task, *task.Groups, task.Emit) error {
	return func(_ *task.Task, in *task.Groups, out task.Emit) error {
		for key, ok := in.NextKey(); ok; key, ok = in.NextKey() {
			function, name, cut := bytes.Cut(key, []byte(":"))
			apply := aggregators[string(function)]
			if !cut || apply == nil {
				return fmt.Errorf("-reducer aggregate cannot take the key %.100q: it must be FUNCTION:NAME, and the functions are %s",
					key, strings.Join(slices.Sorted(maps.Keys(aggregators)), ", "))
			}
			if combining {
				name = key
			}
			result, err := apply(in)
			if err != nil {
				return fmt.Errorf("-reducer aggregate cannot take the key %.100q: %w", key, err)
			}
			if err := out(name, result); err != nil {
				return err
			}
		}
		return nil
	}
}
