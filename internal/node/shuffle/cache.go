package shuffle

import (
	"container/list"
	"strings"
	"sync"

	"github.com/bobbin-cluster/bobbin/internal/hadoop/shuffle"
	"github.com/bobbin-cluster/bobbin/internal/id"
)

const (
	entryBytes = 200 // what an entry costs beside its name and segments
	maxLoads   = 4   // at once, since the largest index is 24 MB
)

type indexKey struct {
	app     id.App
	attempt string
}

type indexEntry struct {
	key   indexKey
	index []shuffle.Segment
}

func (e indexEntry) bytes() int {
	return entryBytes + len(e.key.attempt) + len(e.index)*shuffle.SegmentBytes
}

// indexCache keeps the indexes that were used last. None goes stale, since an
// attempt writes its output once.
type indexCache struct {
	limitBytes int
	loads      chan struct{}

	mu        sync.Mutex
	usedBytes int
	entries   map[indexKey]*list.Element
	byUse     list.List // of indexEntry, the latest first
}

func newIndexCache(limitBytes int) *indexCache {
	return &indexCache{limitBytes: limitBytes, loads: make(chan struct{}, maxLoads), entries: map[indexKey]*list.Element{}}
}

func (c *indexCache) get(key indexKey, load func() ([]shuffle.Segment, error)) ([]shuffle.Segment, error) {
	if index, ok := c.lookup(key); ok {
		return index, nil
	}
	c.loads <- struct{}{}
	defer func() { <-c.loads }()
	index, err := load()
	if err == nil {
		key.attempt = strings.Clone(key.attempt) // or it would keep its whole request
		c.add(indexEntry{key, index})
	}
	return index, err
}

func (c *indexCache) lookup(key indexKey) ([]shuffle.Segment, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	element, ok := c.entries[key]
	if !ok {
		return nil, false
	}
	c.byUse.MoveToFront(element)
	return element.Value.(indexEntry).index, true
}

func (c *indexCache) add(e indexEntry) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.entries[e.key] != nil || e.bytes() > c.limitBytes {
		return
	}
	c.entries[e.key] = c.byUse.PushFront(e)
	for c.usedBytes += e.bytes(); c.usedBytes > c.limitBytes; {
		oldest := c.byUse.Remove(c.byUse.Back()).(indexEntry)
		delete(c.entries, oldest.key)
		c.usedBytes -= oldest.bytes()
	}
}
