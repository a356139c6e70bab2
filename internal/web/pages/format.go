package pages

import (
	"fmt"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/bobbin-cluster/bobbin/internal/protocol"
	"github.com/bobbin-cluster/bobbin/internal/text"
)

// visible gives a face to a character that would otherwise hide, or reorder the text around it.
func visible(r rune) rune {
	const controlPictures = '\u2400'
	switch {
	case r == '\n' || r == '\t':
		return r
	case r == '\r':
		return -1
	case r < ' ':
		return controlPictures + r
	case r >= 0x7f && (unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)):
		return unicode.ReplacementChar
	}
	return r
}

func trimmed(s string) string { return strings.TrimSpace(strings.TrimPrefix(s, "\ufeff")) }

// count writes a number of any integer type with its thousands apart.
func count(n any) string {
	digits := fmt.Sprint(n)
	for i := len(digits) - 3; i > 0 && digits[i-1] != '-'; i -= 3 {
		digits = digits[:i] + "," + digits[i:]
	}
	return digits
}

func plural(n any, noun string) string {
	if count(n) == "1" {
		return "1 " + noun
	}
	return count(n) + " " + noun + "s"
}

// memory writes an amount in YARN's units, which are binary.
func memory(mb int64) string {
	size, unit := float64(mb), "MB"
	for _, larger := range []string{"GB", "TB", "PB"} {
		if size >= 1024 {
			size, unit = size/1024, larger
		}
	}
	return strings.TrimSuffix(strconv.FormatFloat(size, 'f', 1, 64), ".0") + "\u00a0" + unit
}

func megabytes(bytes int64) int64 { return (bytes + 1<<20 - 1) >> 20 }

func fileSize(bytes int64) string { return text.Bytes(bytes) }

// span writes a length of time in its two largest units.
func span(d time.Duration) string {
	const day = 24 * time.Hour
	two := func(large, small time.Duration, format string) string {
		whole, _, _ := strings.Cut(fmt.Sprintf(format, d/large, d%large/small), "\u00a00")
		return whole
	}
	switch {
	case d < time.Second:
		return fmt.Sprintf("%dms", max(d.Milliseconds(), 0))
	case d < time.Minute:
		return fmt.Sprintf("%ds", d/time.Second)
	case d < time.Hour:
		return two(time.Minute, time.Second, "%dm\u00a0%ds")
	case d < day:
		return two(time.Hour, time.Minute, "%dh\u00a0%dm")
	}
	return two(day, time.Hour, "%dd\u00a0%dh")
}

// elapsed is the time from a start to its end, or to now if it has none.
func elapsed(from, to time.Time) string {
	switch {
	case from.IsZero():
		return "–"
	case to.IsZero():
		to = time.Now()
	}
	return span(to.Sub(from))
}

func ago(t time.Time) string {
	largest, _, _ := strings.Cut(span(max(time.Since(t), time.Second)), "\u00a0")
	return largest + " ago"
}

// share is part as a fraction of whole, from 0 to 1.
func share[N int64 | time.Duration](part, whole N) float32 {
	if whole <= 0 {
		return 0
	}
	return min(max(float32(part)/float32(whole), 0), 1)
}

func percent(fraction float32) string { return fmt.Sprintf("%.0f%%", 100*fraction) }

// length is a fraction as SVG takes it. The policy allows no inline style, so bars are drawn in SVG.
type length float32

func (l length) String() string { return fmt.Sprintf("%.2f%%", 100*float32(l)) }

func newBar(part, whole int64) length { return length(share(part, whole)) }

// words turns a state such as NEW_SAVING into "New saving".
func words(state fmt.Stringer) string {
	name := state.String()
	return name[:1] + strings.ToLower(strings.ReplaceAll(name[1:], "_", " "))
}

// appState is how an application stands in one word. YARN calls it finished even if its master said that it failed.
func appState(state protocol.AppState, outcome protocol.Outcome) string {
	switch {
	case state == protocol.AppFinished && outcome != protocol.Undefined:
		return words(outcome)
	case state < protocol.AppRunning:
		return "Waiting"
	}
	return words(state)
}

func nodeState(state protocol.NodeState) string {
	switch state {
	case protocol.NodeDecommissioning:
		return "Draining"
	case protocol.NodeDecommissioned:
		return "Drained"
	case protocol.NodeShutdown:
		return "Shut down"
	default:
		return words(state)
	}
}

// tone is the class that colours a state.
func tone(state string) string {
	switch state {
	case "Running", "Finishing":
		return "busy"
	case "Succeeded":
		return "good"
	case "Waiting", "Draining", "New", "Scheduled":
		return "warn"
	case "Failed", "Unhealthy", "Lost":
		return "bad"
	}
	return "idle"
}
