package text

import (
	"fmt"
	"time"
)

// Memory writes an amount in the MB that containers are sized in, which are binary.
func Memory(bytes int64) string {
	mb := float64(bytes) / (1 << 20)
	if mb < 10 {
		return fmt.Sprintf("%.1f MB", mb)
	}
	return fmt.Sprintf("%.0f MB", mb)
}

// Time writes a measured time with no more digits than a reader can use.
func Time(d time.Duration) string {
	switch {
	case d < time.Second:
		return d.Round(time.Millisecond).String()
	case d < time.Minute:
		return d.Round(100 * time.Millisecond).String()
	}
	return d.Round(time.Second).String()
}
