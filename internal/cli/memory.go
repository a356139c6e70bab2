package cli

import (
	"errors"
	"math"
	"regexp"
	"strconv"
	"strings"
)

// megabytes is a flag's amount of memory, in the binary units that YARN and Java use.
type megabytes int64

var memoryPattern = regexp.MustCompile(`^(\d+(?:\.\d+)?) ?(?:([kmgt])(?:i?b|i)?)?$`)

func (m *megabytes) Set(s string) error {
	match := memoryPattern.FindStringSubmatch(strings.ToLower(strings.TrimSpace(s)))
	if match == nil {
		return errors.New("write an amount such as 512m or 2g")
	}
	amount, err := strconv.ParseFloat(match[1], 64)
	amount = math.Ceil(amount * map[string]float64{"k": 1.0 / 1024, "": 1, "m": 1, "g": 1 << 10, "t": 1 << 20}[match[2]])
	if err != nil || amount < 1 || amount > math.MaxInt32 {
		return errors.New("write an amount from 1m to 2047t")
	}
	*m = megabytes(amount)
	return nil
}

func (m *megabytes) String() string {
	if *m%1024 == 0 {
		return strconv.FormatInt(int64(*m/1024), 10) + "g"
	}
	return strconv.FormatInt(int64(*m), 10) + "m"
}

func (*megabytes) Type() string { return "size" }
