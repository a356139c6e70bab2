package run

import (
	"bytes"
	"fmt"
	"io"
	"sync"
	"time"
)

const (
	// maxLineBytes is how much of an unfinished line is held back. A task with a
	// longer one takes the floor: it writes as it goes, and the others wait.
	maxLineBytes = 256 << 10
	// floorPatience is how long they wait for a task that has gone quiet in the
	// middle of such a line, since it may itself be waiting for them.
	floorPatience = 5 * time.Second
)

// merger interleaves the output of many tasks in whole lines. It adds nothing
// but prefixes, and a newline where one task's unfinished line would otherwise
// run into another's.
type merger struct {
	out io.Writer

	mu      sync.Mutex
	open    *lines        // whose unfinished line was written last
	spoke   time.Time     // when
	yielded chan struct{} // not nil while open means to go on; closed when it has
}

// lines is one task's way into a merger. It is for one goroutine.
type lines struct {
	merger  *merger
	prefix  string
	partial []byte
	long    bool // it is in the middle of a line longer than maxLineBytes
}

func (m *merger) lines(prefix string) *lines { return &lines{merger: m, prefix: prefix} }

func (l *lines) Write(p []byte) (int, error) {
	whole := bytes.LastIndexByte(p, '\n') + 1
	if whole > 0 {
		text := p[:whole]
		if len(l.partial) > 0 {
			text = append(l.partial, text...)
		}
		l.partial, l.long = nil, false
		if err := l.merger.write(l, text); err != nil {
			return 0, err
		}
	}
	if l.partial = append(l.partial, p[whole:]...); l.long || len(l.partial) > maxLineBytes {
		l.long = true
		return len(p), l.flush()
	}
	return len(p), nil
}

// Close writes a last line that has no newline.
func (l *lines) Close() error {
	if !l.long && len(l.partial) == 0 {
		return nil
	}
	l.long = false
	return l.flush()
}

func (l *lines) flush() error {
	text := l.partial
	l.partial = nil
	return l.merger.write(l, text)
}

func (m *merger) write(from *lines, text []byte) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.awaitFloor(from)
	var err error
	if len(text) > 0 {
		if _, err = m.out.Write(m.decorate(from, text)); err != nil {
			err = fmt.Errorf("%w: %w", ErrOutput, err)
		}
		if m.open, m.spoke = from, time.Now(); text[len(text)-1] == '\n' {
			m.open = nil
		}
	}
	switch {
	case from.long && m.yielded == nil:
		m.yielded = make(chan struct{})
	case !from.long && m.yielded != nil:
		close(m.yielded)
		m.yielded = nil
	}
	return err
}

// awaitFloor waits, without the lock, while another task is in a long line.
func (m *merger) awaitFloor(from *lines) {
	for m.yielded != nil && m.open != from && time.Since(m.spoke) < floorPatience {
		yielded, left := m.yielded, floorPatience-time.Since(m.spoke)
		m.mu.Unlock()
		select {
		case <-yielded:
		case <-time.After(left):
		}
		m.mu.Lock()
	}
}

func (m *merger) decorate(from *lines, text []byte) []byte {
	interrupts := m.open != nil && m.open != from
	if from.prefix == "" && !interrupts {
		return text
	}
	var out []byte
	if interrupts {
		out = append(out, '\n')
	}
	continues := m.open == from
	for line := range bytes.Lines(text) {
		if !continues {
			out = append(out, from.prefix...)
		}
		out, continues = append(out, line...), false
	}
	return out
}
