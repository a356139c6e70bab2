package report

import (
	"fmt"
	"math"
	"strconv"
	"strings"
)

func plural(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return strconv.Itoa(n) + " " + noun
}

func percent(fraction float64) string { return fmt.Sprintf("%.0f%%", 100*fraction) }

// tenths writes a number with one decimal at most.
func tenths(x float64) string { return strings.TrimSuffix(strconv.FormatFloat(x, 'f', 1, 64), ".0") }

func memory(mb float64) string {
	switch {
	case mb >= 1<<20:
		return tenths(mb/(1<<20)) + " TB"
	case mb >= 1<<10:
		return tenths(mb/(1<<10)) + " GB"
	}
	return tenths(mb) + " MB"
}

const (
	minute = 60
	hour   = 60 * minute
	day    = 24 * hour
)

// clock writes a time in its two largest units.
func clock(seconds float64) string {
	pair := func(large, small int64, units string) string {
		n := int64(math.Round(seconds/float64(small))) * small
		if n%large == 0 {
			return fmt.Sprintf("%d%c", n/large, units[0])
		}
		return fmt.Sprintf("%d%c%02d%c", n/large, units[0], n%large/small, units[1])
	}
	switch {
	case seconds >= 2*day:
		return pair(day, hour, "dh")
	case seconds >= hour:
		return pair(hour, minute, "hm")
	case seconds >= minute:
		return pair(minute, 1, "ms")
	case seconds > 0 && seconds < 1:
		return fmt.Sprintf("%.0fms", 1000*seconds)
	}
	return tenths(seconds) + "s"
}
