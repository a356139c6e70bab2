package builtin

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"math/big"
	"path"

	"github.com/bobbin-cluster/bobbin/internal/frameworks/mapreduce/counter"
	"github.com/bobbin-cluster/bobbin/internal/frameworks/mapreduce/task"
)

// Each part of the input reports on itself, under one key. Values keep the order
// of the input, so the reducer sees the reports as the files lie.
//
// A report is the part's first and last keys, the sum of its rows' CRCs, and its
// file's name. The keys of errors sort after that of reports.
const (
	reportKey = "checksum"
	errorKey  = "error"

	maxErrorsEach = 100 // written for one part; all are counted
)

var misorders = counter.ID{Group: "TeraValidate", Name: "Misordered rows"}

func configureTeraValidate(keys map[string]string, operands []string) error {
	keys[task.ReducesKey] = "1"
	return configureFiles(keys, operands)
}

func teraValidate(task.Config) (task.Program, error) {
	return task.Program{RecordBytes: rowBytes, Map: validatePart, Reduce: validateJoints, Conclude: func(counters counter.Values) (string, error) {
		if n := counters[misorders]; n > 0 {
			return "", fmt.Errorf("the input is not sorted: its order breaks in %d places, of which the output names some", n)
		}
		return "", nil
	}}, nil
}

func validatePart(t *task.Task, in *task.Records, out task.Emit) error {
	var first, last []byte
	var sum uint128
	var wrong int64
	name := path.Base(in.Part.Location)
	for row, ok := in.Next(); ok; row, ok = in.Next() {
		key := row[:keyBytes]
		if first == nil {
			first = bytes.Clone(key)
		}
		if bytes.Compare(last, key) > 0 {
			if wrong++; wrong <= maxErrorsEach {
				if err := out([]byte(errorKey), misorder(name, last, key)); err != nil {
					return err
				}
			}
		}
		last = append(last[:0], key...)
		sum = sum.add(uint128{low: uint64(crc32.ChecksumIEEE(row))})
	}
	t.Count(misorders.Group, misorders.Name, wrong)
	if first == nil {
		return nil
	}
	report := binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(append(first, last...), sum.high), sum.low)
	return out([]byte(reportKey), append(report, name...))
}

func misorder(name string, before, after []byte) []byte {
	return fmt.Appendf(nil, "misorder in %s between % x and % x", name, before, after)
}

func validateJoints(t *task.Task, in *task.Groups, out task.Emit) error {
	const sumAt, nameAt = 2 * keyBytes, 2*keyBytes + 16
	var last []byte
	var lastName string
	sum := new(big.Int)
	for key, value, ok := in.Next(); ok; key, value, ok = in.Next() {
		if string(key) == reportKey {
			first, name := value[:keyBytes], string(value[nameAt:])
			sum.Add(sum, new(big.Int).SetBytes(value[sumAt:nameAt]))
			var fault []byte
			if bytes.Compare(last, first) > 0 {
				t.Count(misorders.Group, misorders.Name, 1)
				fault = fmt.Appendf(nil, "bad key partitioning: %s has % x before %s has % x", lastName, last, name, first)
			}
			last, lastName = append(last[:0], value[keyBytes:sumAt]...), name
			if value = fault; fault == nil {
				continue
			}
		}
		if err := out([]byte(errorKey), value); err != nil {
			return err
		}
	}
	return out([]byte(reportKey), sum.Append(nil, 16))
}
