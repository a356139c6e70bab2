// Package wire translates between Hadoop's messages and the plain values of
// package protocol.
//
// Decoding never fails on an absent field: it takes the field's default, and
// the cores refuse what then makes no sense.
package wire

import (
	"time"

	"github.com/bobbin-cluster/bobbin/internal/resource"
)

// Codec translates the messages that hold amounts of resources. The zero value
// knows memory and vcores.
type Codec struct {
	Types resource.Types
}

// Each maps a slice, keeping nil for none.
func Each[From, To any](values []From, convert func(From) To) []To {
	if len(values) == 0 {
		return nil
	}
	out := make([]To, len(values))
	for i, v := range values {
		out[i] = convert(v)
	}
	return out
}

// Millis returns t in Unix milliseconds, or 0 for the zero time.
func Millis(t time.Time) int64 {
	if t.IsZero() {
		return 0
	}
	return t.UnixMilli()
}

// Time is the inverse of [Millis].
func Time(millis int64) time.Time {
	if millis == 0 {
		return time.Time{}
	}
	return time.UnixMilli(millis)
}

// Duration returns n units: 0 if n is not positive, and at most a century, so
// that Java's Long.MAX_VALUE for "never" cannot overflow a deadline.
func Duration(n int64, unit time.Duration) time.Duration {
	const century = 100 * 365 * 24 * time.Hour
	return time.Duration(min(max(n, 0), int64(century/unit))) * unit
}

// unlessEmpty leaves a text field out when it has nothing to say.
func unlessEmpty(s string) *string {
	if s == "" {
		return nil
	}
	return &s
}

// orEmpty reads a text field whose declared default ("N/A") is only a placeholder.
func orEmpty(s *string) string {
	if s == nil {
		return ""
	}
	return *s
}
