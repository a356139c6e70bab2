package pages

import (
	"sync"
	"time"
)

const (
	// An answer is shared for minShared, or for so many times what it cost if that is longer.
	minShared, sharedPerCost = time.Second, 10
	maxShared                = 15 * time.Second
	maxRecent                = 256
	maxQueueing              = 2 * time.Second
)

// recent shares answers between viewers for a moment. Its values must not be changed.
type recent[K comparable, V any] struct {
	mu      sync.Mutex
	answers map[K]func() (V, error)
}

// get returns the answer for a key. Callers that come together wait for one call of ask.
func (c *recent[K, V]) get(key K, ask func() (V, error)) (V, error) {
	c.mu.Lock()
	answer := c.answers[key]
	if answer == nil {
		if c.answers == nil || len(c.answers) == maxRecent {
			c.answers = map[K]func() (V, error){}
		}
		answer = sync.OnceValues(func() (V, error) {
			began := time.Now()
			defer func() {
				time.AfterFunc(min(max(minShared, sharedPerCost*time.Since(began)), maxShared), func() { c.forget(key) })
			}()
			return ask()
		})
		c.answers[key] = answer
	}
	c.mu.Unlock()
	return answer()
}

// forget lets whoever has just changed something see the change.
func (c *recent[K, V]) forget(key K) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.answers, key)
}
