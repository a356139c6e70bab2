package workload

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"go.yaml.in/yaml/v3"

	"github.com/bobbin-cluster/bobbin/internal/hadoop/conf"
)

const (
	maxNameBytes = 256
	maxNames     = 100 // hosts, racks or groups in one list
)

// parser reads a value's text. Its error is the remedy.
type parser[T any] func(text string) (T, error)

// value reads a field.
func value[T any](o *object, key string, def T, parse parser[T]) T {
	if n := o.get(key); n != nil {
		return scalar(o, key, n, def, parse)
	}
	return def
}

func scalar[T any](o *object, key string, n *yaml.Node, def T, parse parser[T]) T {
	v, err := parse(conf.Trim(n.Value))
	if err == nil && n.Kind != yaml.ScalarNode {
		err = errors.New("write a single value")
	}
	if err != nil {
		o.fail(n.Line, "%s is %s: %w", conf.Printable(key), describe(n), err)
		return def
	}
	return v
}

// names reads a list of names, which may also be written with commas in one value.
func (o *object) names(key string, parse parser[string]) []string {
	var names []string
	for _, n := range o.list(key) {
		item := *resolved(n)
		for text := range strings.SplitSeq(item.Value, ",") {
			if len(names) == maxNames {
				o.fail(n.Line, "%s lists more than %d names: use fewer", key, maxNames)
				return nil
			}
			item.Value = text
			if name := scalar(o, key, &item, "", parse); name != "" {
				names = append(names, name)
			}
		}
	}
	return names
}

func name(text string) (string, error) {
	if len(text) > maxNameBytes {
		return "", fmt.Errorf("use at most %d bytes", maxNameBytes)
	}
	return text, nil
}

// queueName refuses what no queue can be called, which placement rules could
// otherwise pass over in silence.
func queueName(text string) (string, error) {
	if slices.Contains(strings.Split(text, "."), "") || strings.ContainsFunc(text, unicode.IsControl) {
		return "", errors.New("write a queue's name or path, such as root.batch, with no stray dots or control characters")
	}
	return name(text)
}

func hostName(text string) (string, error) {
	if !conf.ValidHost(text) {
		return "", errors.New("write a host's name, such as node1")
	}
	return text, nil
}

func rackName(text string) (string, error) {
	if text = strings.Trim(text, "/"); text == "" {
		return "", errors.New("write a rack's name, such as /rack1")
	}
	return name("/" + text)
}

func whole(low, high int64) parser[int64] {
	return func(text string) (int64, error) {
		n, err := conf.ParseInt(text)
		if err != nil || n < low || n > high {
			return 0, fmt.Errorf("write a whole number from %d to %d", low, high)
		}
		return n, nil
	}
}

func boolean(text string) (bool, error) {
	switch strings.ToLower(text) {
	case "true", "yes", "on":
		return true, nil
	case "false", "no", "off":
		return false, nil
	}
	return false, errors.New("write true or false")
}

// squeeze lowers text's case and drops its spaces, so that "2 GB" is "2gb".
func squeeze(text string) string { return strings.ToLower(strings.Join(strings.Fields(text), "")) }

func megabytes(text string) (int64, error) {
	text = squeeze(text)
	number := strings.TrimRightFunc(text, unicode.IsLetter)
	amount, err := strconv.ParseFloat(number, 64)
	switch text[len(number):] {
	case "", "m", "mb", "mi", "mib":
	case "g", "gb", "gi", "gib":
		amount *= 1 << 10
	case "t", "tb", "ti", "tib":
		amount *= 1 << 20
	default:
		amount = 0
	}
	if err != nil || amount < 1 || amount > math.MaxInt32 {
		return 0, errors.New("write an amount such as 512m or 2g, from 1m to 2047t")
	}
	return int64(math.Ceil(amount)), nil
}

// duration reads Go's form, after any whole days.
func duration(text string) (time.Duration, error) {
	text = squeeze(text)
	var days uint64
	var err error
	if before, after, found := strings.Cut(text, "d"); found {
		days, err = strconv.ParseUint(before, 10, 10)
		text = "0s" + after
	}
	d, badRest := time.ParseDuration(text)
	total := d + time.Duration(days)*24*time.Hour
	if err != nil || badRest != nil || d < 0 || d > maxTime || total > maxTime {
		return 0, errors.New("write a time with its unit, such as 500ms, 90s, 1h30m or 2d, of at most 365d")
	}
	return total, nil
}

// durations reads one time, or a range such as 30s..2m.
func durations(text string) (span [2]time.Duration, err error) {
	low, high, isRange := strings.Cut(text, "..")
	if !isRange {
		high = low
	}
	for i, part := range []string{low, high} {
		if span[i], err = duration(part); err != nil {
			return span, fmt.Errorf("%w, or a range such as 30s..2m", err)
		}
	}
	if span[0] < time.Millisecond || span[1] < span[0] {
		return span, errors.New("write at least 1ms, and the shorter time of a range first")
	}
	return span, nil
}
