package streaming

import (
	"bytes"
	"cmp"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"

	"github.com/bobbin-cluster/bobbin/internal/frameworks/mapreduce/task"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/conf"
)

const (
	keySeparatorKey     = "mapreduce.map.output.key.field.separator"
	compareOptionsKey   = "mapreduce.partition.keycomparator.options"
	partitionOptionsKey = "mapreduce.partition.keypartitioner.options"
	partitionFieldsKey  = "num.key.fields.for.partition"
)

// keyFields picks ranges out of keys, by options like those of sort -k.
type keyFields struct {
	separator []byte
	ranges    []keyRange
}

// keyRange counts fields, and bytes within them, from 1.
type keyRange struct {
	firstField, firstByte int
	lastField, lastByte   int // 0 for the end of the key, or of the field
	numeric, reverse      bool
}

func loadPartitioner(c task.Config, r *conf.Reader) func(*task.Task) (func([]byte) int, error) {
	switch r.Class(partitionerKey, "HashPartitioner") {
	case "HashPartitioner":
		return nil
	case "KeyFieldBasedPartitioner":
	default:
		r.Fail(partitionerKey, "-partitioner may be HashPartitioner or KeyFieldBasedPartitioner")
	}
	k := loadKeyFields(c, r, partitionOptionsKey)
	if r.Has(partitionFieldsKey) {
		k.ranges = nil
		if n := int(r.Int(partitionFieldsKey, 0, 0, math.MaxInt16)); n > 0 {
			k.ranges = []keyRange{{firstField: 1, firstByte: 1, lastField: n}}
		}
	}
	return func(t *task.Task) (func([]byte) int, error) {
		return func(key []byte) int { return task.PartitionOf(k.hash(key), t.Reduces) }, nil
	}
}

func loadComparator(c task.Config, r *conf.Reader) func(a, b []byte) int {
	switch r.Class(comparatorKey, "Text$Comparator") {
	case "Text$Comparator":
	case "KeyFieldBasedComparator":
		if k := loadKeyFields(c, r, compareOptionsKey); len(k.ranges) > 0 {
			return k.compare
		}
	default:
		r.Fail(comparatorKey, "the only comparator that Bobbin has is KeyFieldBasedComparator")
	}
	return nil
}

func loadKeyFields(c task.Config, r *conf.Reader, key string) keyFields {
	ranges, err := parseRanges(r.String(key, ""))
	if err != nil {
		r.Fail(key, "%v", err)
	}
	separator := c.Exact(keySeparatorKey, "\t")
	if len(separator) == 0 {
		r.Fail(keySeparatorKey, "it must not be empty")
	}
	return keyFields{separator, ranges}
}

var rangePattern = regexp.MustCompile(`^(\d{1,6})(?:\.(\d{1,6}))?([nr]*)(?:,(\d{1,6})(?:\.(\d{1,6}))?([nr]*))?$`)

func parseRanges(options string) (ranges []keyRange, err error) {
	whole := keyRange{firstField: 1, firstByte: 1}
	words := strings.Fields(options)
	for i := 0; i < len(words); i++ {
		word := words[i]
		if word == "-k" && i+1 < len(words) {
			i++
			word += words[i]
		}
		if len(word) > 1 && word[0] == '-' && strings.Trim(word[1:], "nr") == "" {
			whole.setFlags(word)
			continue
		}
		text, isRange := strings.CutPrefix(word, "-k")
		m := rangePattern.FindStringSubmatch(text)
		if !isRange || m == nil {
			return nil, fmt.Errorf("%q is not -n, -r or -kF[.C][nr][,F[.C][nr]]", word)
		}
		number := func(digits string) int {
			n, _ := strconv.Atoi(digits)
			return n
		}
		k := keyRange{firstField: number(m[1]), firstByte: number(cmp.Or(m[2], "1")), lastField: number(m[4]), lastByte: number(m[5])}
		if k.firstField == 0 || k.firstByte == 0 {
			return nil, fmt.Errorf("in %q, fields and characters count from 1", word)
		}
		k.setFlags(m[3] + m[6])
		ranges = append(ranges, k)
	}
	for i := range ranges {
		if k := &ranges[i]; !k.numeric && !k.reverse {
			k.numeric, k.reverse = whole.numeric, whole.reverse
		}
	}
	if len(ranges) == 0 && len(words) > 0 {
		ranges = append(ranges, whole)
	}
	return ranges, nil
}

func (k *keyRange) setFlags(letters string) {
	k.numeric = k.numeric || strings.Contains(letters, "n")
	k.reverse = k.reverse || strings.Contains(letters, "r")
}

// pick returns a range of a key, unless the key ends before it starts.
func (f keyFields) pick(key []byte, k *keyRange) ([]byte, bool) {
	first, ok := f.skip(key, 0, k.firstField-1)
	start := first + k.firstByte - 1
	if !ok || start >= len(key) {
		return nil, false
	}
	end := len(key)
	if k.lastField > 0 {
		last, ok := f.skip(key, first, k.lastField-k.firstField)
		switch {
		case k.lastField < k.firstField:
			end = start
		case !ok:
		case k.lastByte > 0:
			end = min(last+k.lastByte, end)
		default:
			if next, ok := f.skip(key, last, 1); ok {
				end = next - len(f.separator)
			}
		}
	}
	return key[start:max(start, end)], true
}

// skip returns where the field starts that is n after the one at pos.
func (f keyFields) skip(key []byte, pos, n int) (int, bool) {
	for range n {
		i := bytes.Index(key[pos:], f.separator)
		if i < 0 {
			return 0, false
		}
		pos += i + len(f.separator)
	}
	return pos, true
}

// hash is that of Hadoop's KeyFieldBasedPartitioner, which sees a key as a Java string.
func (f keyFields) hash(key []byte) (hash int32) {
	if !utf8.Valid(key) {
		key, _ = unicode.UTF8.NewDecoder().Bytes(key) // it replaces what is wrong, and does not fail
	}
	if len(f.ranges) == 0 {
		var units [2]uint16
		for _, c := range string(key) {
			for _, unit := range utf16.AppendRune(units[:0], c) {
				hash = 31*hash + int32(unit)
			}
		}
	}
	for i := range f.ranges {
		part, _ := f.pick(key, &f.ranges[i])
		hash = task.HashBytes(hash, part)
	}
	return hash
}

// compare puts keys that lack a range before those that have it. Among
// themselves, where Hadoop's order is undefined, they go by their bytes.
func (f keyFields) compare(a, b []byte) int {
	for i := range f.ranges {
		k := &f.ranges[i]
		x, inA := f.pick(a, k)
		y, inB := f.pick(b, k)
		var c int
		switch {
		case !inA && !inB:
			return bytes.Compare(a, b)
		case !inA:
			c = -1
		case !inB:
			c = 1
		case k.numeric:
			c = compareNumbers(parseNumber(x), parseNumber(y))
		default:
			c = bytes.Compare(x, y)
		}
		if k.reverse {
			c = -c
		}
		if c != 0 {
			return c
		}
	}
	return 0
}

// number is a decimal of any length, without the zeros that mean nothing.
type number struct {
	sign            int
	whole, fraction []byte
}

// parseNumber reads as much of text as is a number. None at all is zero.
func parseNumber(text []byte) number {
	n := number{sign: 1}
	if len(text) > 0 && text[0] == '-' {
		n.sign, text = -1, text[1:]
	}
	for len(text) > 0 && text[0] == '0' {
		text = text[1:]
	}
	n.whole = leadingDigits(text)
	if text = text[len(n.whole):]; len(text) > 0 && text[0] == '.' {
		n.fraction = bytes.TrimRight(leadingDigits(text[1:]), "0")
	}
	if len(n.whole)+len(n.fraction) == 0 {
		n.sign = 0
	}
	return n
}

func leadingDigits(text []byte) []byte {
	for i, c := range text {
		if c < '0' || c > '9' {
			return text[:i]
		}
	}
	return text
}

func compareNumbers(a, b number) int {
	if a.sign != b.sign {
		return cmp.Compare(a.sign, b.sign)
	}
	return a.sign * cmp.Or(compareDigits(a.whole, b.whole), bytes.Compare(a.fraction, b.fraction))
}

// compareDigits orders whole numbers that have no leading zeros.
func compareDigits(a, b []byte) int {
	if len(a) != len(b) {
		return cmp.Compare(len(a), len(b))
	}
	return bytes.Compare(a, b)
}
