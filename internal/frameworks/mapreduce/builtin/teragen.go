package builtin

import (
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"math/bits"
	"strconv"
	"strings"

	"github.com/bobbin-cluster/bobbin/internal/frameworks/mapreduce/input"
	"github.com/bobbin-cluster/bobbin/internal/frameworks/mapreduce/task"
)

const (
	rowBytes = 100
	keyBytes = 10

	rowsKey = "mapreduce.terasort.num-rows"
	maxRows = 1e16
	// reportRows is how often a map that reads nothing tells of its progress.
	reportRows = 1 << 16
)

func configureTeraGen(keys map[string]string, operands []string) error {
	rows, err := parseCount("ROWS", operands[0], 0, maxRows)
	if err != nil {
		return err
	}
	keys[rowsKey], keys[task.ReducesKey] = strconv.FormatInt(rows, 10), "0"
	return setOutput(keys, operands[1])
}

// parseCount reads a number that may end, as for Hadoop's teragen, in k, m, b or t.
func parseCount(name, text string, low, high int64) (int64, error) {
	digits := strings.ToLower(text)
	for i, suffix := range []string{"k", "m", "b", "t"} {
		if rest, ok := strings.CutSuffix(digits, suffix); ok && rest != "" {
			digits = rest + strings.Repeat("000", i+1)
			break
		}
	}
	n, err := strconv.ParseInt(digits, 10, 64)
	if err != nil || n < low || n > high {
		return 0, fmt.Errorf("%s is %q, but must be a whole number from %d to %d", name, text, low, high)
	}
	return n, nil
}

func teraGen(c task.Config) (task.Program, error) {
	r := c.Keys.Reader()
	rows, maps := r.Int(rowsKey, 0, 0, maxRows), r.Int(input.MapsKey, 2, 1, input.MaxSplits)
	return task.Program{Plan: planRanges(rows, maps, rowBytes), Map: generateRows, Format: concatenate}, r.Err()
}

func generateRows(t *task.Task, in *task.Records, out task.Emit) error {
	row := make([]byte, rowBytes)
	state := stateAfter(uint64(in.Part.Offset))
	var checksum int64
	for i := range in.Part.SizeBytes {
		state = state.mul(multiplier).add(increment)
		fillRow(row, state, uint64(in.Part.Offset+i))
		checksum += int64(crc32.ChecksumIEEE(row))
		if err := out(row[:keyBytes], row[keyBytes:]); err != nil {
			return err
		}
		if i%reportRows == 0 {
			in.Reach(i)
		}
	}
	t.Count("org.apache.hadoop.examples.terasort.TeraGen$Counters", "CHECKSUM", checksum)
	return nil
}

// fillRow writes a record of the Sort Benchmark: ten random bytes, then the row's
// number and some filler in hexadecimal, between fixed marks.
func fillRow(row []byte, random uint128, number uint64) {
	const hex = "0123456789ABCDEF"
	binary.BigEndian.PutUint64(row, random.high)
	binary.BigEndian.PutUint16(row[8:], uint16(random.low>>48))
	copy(row[10:], "\x00\x110000000000000000")
	for i := range 16 {
		row[28+i] = hex[number>>(60-4*i)&0xf]
	}
	copy(row[44:], "\x88\x99\xaa\xbb")
	for i := range 12 {
		binary.BigEndian.PutUint32(row[48+4*i:], 0x01010101*uint32(hex[random.low>>(44-4*i)&0xf]))
	}
	copy(row[96:], "\xcc\xdd\xee\xff")
}

// uint128 wraps around.
type uint128 struct{ high, low uint64 }

// The Sort Benchmark's generator is linear congruential, and starts from 0.
var (
	multiplier = uint128{0x2360ed051fc65da4, 0x4385df649fccf645}
	increment  = uint128{0x4a696d4772617952, 0x4950202020202001}
)

// stateAfter skips ahead, by squaring the generator's step.
func stateAfter(steps uint64) (state uint128) {
	for a, c := multiplier, increment; steps > 0; steps >>= 1 {
		if steps&1 == 1 {
			state = state.mul(a).add(c)
		}
		a, c = a.mul(a), c.mul(a).add(c)
	}
	return state
}

func (x uint128) add(y uint128) uint128 {
	low, carry := bits.Add64(x.low, y.low, 0)
	return uint128{x.high + y.high + carry, low}
}

func (x uint128) mul(y uint128) uint128 {
	high, low := bits.Mul64(x.low, y.low)
	return uint128{high + x.high*y.low + x.low*y.high, low}
}
