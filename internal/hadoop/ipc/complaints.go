package ipc

import (
	"log/slog"
	"sync"
	"time"
)

const complaintsPerMinute = 60

// complaints keeps the warnings that any peer can cause from filling the log.
type complaints struct {
	mu      sync.Mutex
	since   time.Time
	made    int
	leftOut int
}

func (c *complaints) warn(log *slog.Logger, message string, attributes ...any) {
	c.mu.Lock()
	if time.Since(c.since) >= time.Minute {
		c.since, c.made = time.Now(), 0
	}
	if c.made >= complaintsPerMinute {
		c.leftOut++
		c.mu.Unlock()
		return
	}
	if c.leftOut > 0 {
		attributes = append(attributes, "earlierLeftOut", c.leftOut)
	}
	c.made, c.leftOut = c.made+1, 0
	c.mu.Unlock()
	log.Warn(message, attributes...)
}
