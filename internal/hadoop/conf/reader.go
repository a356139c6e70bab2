package conf

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"
)

// Reader gives properties their types. A getter returns its default for a key
// that is unset, blank or wrong, and [Reader.Err] then reports all that were
// wrong. Defaults may hold ${variables}. A Reader is for one goroutine.
type Reader struct {
	config *Config
	errs   []error
}

// Reader returns a new reader of c.
func (c *Config) Reader() *Reader { return &Reader{config: c} }

// Dir returns the folder that the configuration was loaded from, or "".
func (r *Reader) Dir() string { return r.config.Dir() }

// Err returns every failure so far, one to a line, or nil.
func (r *Reader) Err() error { return errors.Join(r.errs...) }

// Fail records that a key's value cannot be used. Say why, and what would do.
func (r *Reader) Fail(key, format string, args ...any) {
	p, set := r.config.Lookup(key)
	subject := Printable(key)
	if set {
		subject += fmt.Sprintf(" = %.200q", Trim(p.Value))
	}
	err := p.Errorf("%s: %w", subject, fmt.Errorf(format, args...))
	if !slices.ContainsFunc(r.errs, func(old error) bool { return old.Error() == err.Error() }) {
		r.errs = append(r.errs, err)
	}
}

// Warn records that a key does not do what its author may expect.
func (r *Reader) Warn(key, format string, args ...any) {
	p, _ := r.config.Lookup(key)
	r.config.Warn(p.Position, key, format, args...)
}

// WarnAt is Warn for a place in a file that a key names.
func (r *Reader) WarnAt(at Position, subject, format string, args ...any) {
	r.config.Warn(at, subject, format, args...)
}

// Class returns the Java class that a key names, without its package.
func (r *Reader) Class(key, def string) string {
	name := r.String(key, def)
	return name[strings.LastIndexByte(name, '.')+1:]
}

// raw returns a key's value, or else its default, expanded and untrimmed.
func (r *Reader) raw(key, def string) (value string, set bool) {
	c := r.config
	c.mu.Lock()
	if def != "" || c.asked[key] == "" {
		c.asked[key] = def
	}
	p, set := c.properties[key]
	if !set {
		p.Value = def
	}
	value, err := c.expand(p.Value)
	c.mu.Unlock()
	if err != nil {
		r.Fail(key, "%w", err)
		return def, false
	}
	return value, set
}

func (r *Reader) expand(text string) string {
	r.config.mu.Lock()
	defer r.config.mu.Unlock()
	text, _ = r.config.expand(text) // a cycle is reported with the key that holds it
	return text
}

// parsed returns what parse makes of a key's trimmed value.
func parsed[T any](r *Reader, key string, def T, parse func(string) (T, error)) T {
	text, set := r.raw(key, fmt.Sprint(def))
	if text = Trim(text); !set || text == "" {
		return def
	}
	value, err := parse(text)
	if err != nil {
		r.Fail(key, "%w", err)
		return def
	}
	return value
}

// Has reports whether a key is set, if only to spaces.
func (r *Reader) Has(key string) bool {
	_, set := r.raw(key, "")
	return set
}

// String returns a value without the spaces around it.
func (r *Reader) String(key, def string) string {
	return parsed(r, key, r.expand(def), func(text string) (string, error) { return text, nil })
}

// ACL returns a value untrimmed, since a space parts its users from its groups.
func (r *Reader) ACL(key, def string) string {
	text, _ := r.raw(key, def)
	if strings.Contains(text, "\n") && Trim(text) != "*" && Trim(text) != "" {
		r.Warn(key, "spans lines, but the first space in an ACL parts users from groups: write it on one line")
	}
	return text
}

// Strings returns the items of a list, parted by commas or newlines. A value of
// spaces is an empty list.
func (r *Reader) Strings(key string, def ...string) []string {
	text, _ := r.raw(key, strings.Join(def, ","))
	var items []string
	for item := range strings.FieldsFuncSeq(text, func(c rune) bool { return c == ',' || c == '\n' }) {
		if item = Trim(item); item != "" {
			items = append(items, item)
		}
	}
	return items
}

// Bool reads true or false. Anything else is the default, as in Hadoop, with a warning.
func (r *Reader) Bool(key string, def bool) bool {
	return parsed(r, key, def, func(text string) (bool, error) {
		if lower := strings.ToLower(text); lower == "true" || lower == "false" {
			return lower == "true", nil
		}
		r.Warn(key, "%.40q is neither true nor false, so the default, %t, holds", text, def)
		return def, nil
	})
}

// Int reads a whole number from low to high.
func (r *Reader) Int(key string, def, low, high int64) int64 {
	return parsed(r, key, def, func(text string) (int64, error) {
		n, err := ParseInt(text)
		if err != nil {
			return 0, err
		}
		return n, within(n, low, high)
	})
}

// Float reads a number from low to high.
func (r *Reader) Float(key string, def, low, high float64) float64 {
	return parsed(r, key, def, func(text string) (float64, error) {
		n, err := ParseFloat(text)
		if err != nil {
			return 0, err
		}
		return n, within(n, low, high)
	})
}

func within[T int64 | float64](n, low, high T) error {
	switch {
	case n < low:
		return fmt.Errorf("must be at least %v", low)
	case n > high:
		return fmt.Errorf("must be at most %v", high)
	}
	return nil
}

// Millis reads a time in milliseconds, or in the unit that it names, as in
// "30s". It may be zero or negative: Hadoop often has -1 for "never".
func (r *Reader) Millis(key string, def time.Duration) time.Duration {
	return r.duration(key, def, time.Millisecond)
}

// Seconds is like [Reader.Millis], for a key whose plain unit is the second.
func (r *Reader) Seconds(key string, def time.Duration) time.Duration {
	return r.duration(key, def, time.Second)
}

// Interval is like [Reader.Millis], for a time that must be above zero.
func (r *Reader) Interval(key string, def time.Duration) time.Duration {
	d := r.Millis(key, def)
	if d <= 0 {
		r.Fail(key, "must be above zero")
		return def
	}
	return d
}

func (r *Reader) duration(key string, def, plain time.Duration) time.Duration {
	const century = float64(100 * 365 * 24 * time.Hour) // so that Long.MAX_VALUE overflows no deadline
	units := map[string]time.Duration{
		"": plain, "ns": time.Nanosecond, "us": time.Microsecond, "ms": time.Millisecond,
		"s": time.Second, "m": time.Minute, "h": time.Hour, "d": 24 * time.Hour,
	}
	return parsed(r, key, def, func(text string) (time.Duration, error) {
		number := strings.TrimRightFunc(text, unicode.IsLetter)
		unit, known := units[strings.ToLower(text[len(number):])]
		n, err := ParseFloat(Trim(number))
		if err != nil || !known {
			return 0, fmt.Errorf("is not a time: write a plain number, where 1 is %v, or one with ms, s, m, h or d", plain)
		}
		return time.Duration(math.Round(max(-century, min(n*float64(unit), century)))), nil
	})
}

// ParseInt reads a whole number as Java would, and also one such as 50.0.
func ParseInt(text string) (int64, error) {
	base := 10
	if strings.HasPrefix(strings.ToLower(strings.TrimPrefix(text, "-")), "0x") {
		base = 0
	}
	whole, fraction, _ := strings.Cut(text, ".")
	n, err := strconv.ParseInt(whole, base, 64)
	switch {
	case errors.Is(err, strconv.ErrRange):
		return 0, errors.New("is too large")
	case err != nil || strings.Trim(fraction, "0") != "":
		return 0, errors.New("is not a whole number: write digits alone, with no unit or separator")
	}
	return n, nil
}

// ParseFloat reads a finite number as Java would, which allows 2.0f.
func ParseFloat(text string) (float64, error) {
	if last := len(text) - 1; last > 0 && strings.ContainsRune("fFdD", rune(text[last])) {
		text = text[:last]
	}
	n, err := strconv.ParseFloat(text, 64)
	if err != nil || math.IsNaN(n) || math.IsInf(n, 0) {
		return 0, errors.New("is not a number: write one such as 0.5, with no unit or separator")
	}
	return n, nil
}
